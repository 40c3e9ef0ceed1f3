"""Split background scans by person, so that nobody is on two sides."""

import re
from collections.abc import Sequence
from pathlib import Path

from natsort import natsorted

from tf_retina.errors import RetinaError


def person_of(path: Path) -> str:
    """A file's name up to the end of its first number: `NORMAL-107-2` is `NORMAL-107`."""
    match = re.match(r"\D*\d+", path.stem)
    return match.group() if match else path.stem


def people_in(paths: Sequence[Path]) -> list[str]:
    return natsorted({person_of(path) for path in paths})


def split_by_person(paths: Sequence[Path], held_out: Sequence[int]) -> list[tuple[Path, ...]]:
    """The files left for training, then those of each held-out group: the last people by name."""
    people = people_in(paths)
    training = len(people) - sum(held_out)
    if paths and training < 1:
        raise RetinaError(
            f"--backgrounds has {len(people)} people, and {sum(held_out)} are to be held out; "
            "lower --held_out_people"
        )
    groups = []
    for size in (training, *held_out):
        group, people = set(people[:size]), people[size:]
        groups.append(tuple(path for path in paths if person_of(path) in group))
    return groups
