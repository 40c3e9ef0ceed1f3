"""A dry run: read every row and scan of a study, and list every problem at once."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from tf_retina.card import ModelCard, Task
from tf_retina.errors import RetinaError
from tf_retina.options import StudyOptions
from tf_retina.predict.model import BUNDLED, load_card
from tf_retina.scans import fingerprint
from tf_retina.study.intake import Visit, read_visits
from tf_retina.study.run import open_models
from tf_retina.workers import in_threads


def check_study(manifest: Path | str, options: StudyOptions | None = None) -> list[str]:
    """What `tf-retina study --dry_run` does. A line for each problem or doubt."""
    options = options or StudyOptions()
    visits = read_visits(Path(manifest), options)
    cards = {t: load_card(place or BUNDLED / t) for t, (place, _) in open_models(options).items()}
    opened = in_threads(partial(_open, cards), visits, options.workers)
    lines, firsts = [], dict[str, int]()
    for visit, (pixels, found) in zip(visits, opened, strict=True):
        found = [*map(str, visit.problems), *found, *visit.doubts]
        if pixels and (first := firsts.setdefault(pixels, visit.row)) != visit.row:
            found.append(f"the same scan as in row {first}")
        lines += [f"row {visit.row}: {text}" for text in dict.fromkeys(found)]
    return lines


def _open(cards: Mapping[Task, ModelCard], visit: Visit) -> tuple[str | None, list[str]]:
    """The scan's fingerprint, and what is wrong with it."""
    if visit.task is None:
        return None, []
    try:
        scan, _, eye_in_file = visit.read(cards[visit.task])
    except RetinaError as error:
        return None, [str(error)]
    differs = visit.eye and eye_in_file not in (None, visit.eye)
    problem = f"{visit.entry.path()}: the manifest says {visit.eye}, and the file {eye_in_file}"
    return fingerprint(scan), [problem] if differs else []
