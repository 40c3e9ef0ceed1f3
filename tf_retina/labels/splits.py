"""Split patients, so that nobody is on two sides. A split maps each patient to a side."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from natsort import natsorted

from tf_retina.errors import RetinaError, naming
from tf_retina.formats import write_table
from tf_retina.io.manifest import Entry
from tf_retina.io.tables import read_table

SPLITS_FILE = "splits.csv"
# Only EZ loss has `combine`: eyes for the CPN, which stage one does not train on.
TRAIN, COMBINE, VALIDATION, TEST = SIDES = "train", "combine", "validation", "test"


def stated_split(entry: Entry) -> str | None:
    return entry.row.choice("split", {side: side for side in SIDES})


def same_patient_key(patient: str) -> str:
    """Without what a spreadsheet or a typist changes: case, spaces, quotes and leading zeros."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"[\s']", "", patient.casefold()))


def split_patients(
    stated: Mapping[str, str | None], shares: Mapping[str, float], *, seed: int
) -> dict[str, str]:
    """Fill each side in `shares` that nobody is stated to be on, from those left for training.

    Validation always gets somebody, and `combine` does if anybody can be spared. Nobody is drawn
    for testing who is stated to be for training.
    """
    from sklearn.model_selection import train_test_split

    sides = {patient: side or TRAIN for patient, side in stated.items()}
    if COMBINE not in shares:
        sides = {patient: TRAIN if side == COMBINE else side for patient, side in sides.items()}
    for side in (TEST, VALIDATION, COMBINE):
        if side in sides.values() or side not in shares:
            continue
        left = [patient for patient in natsorted(sides) if sides[patient] == TRAIN]
        if side == TEST:
            left = [patient for patient in left if stated[patient] is None]
        count = min(max(int(shares[side] * len(left)), int(side != TEST)), len(left) - 1)
        if count > 0:
            drawn = train_test_split(left, test_size=count, random_state=seed)[1]
            sides |= dict.fromkeys(drawn, side)
    if not {TRAIN, VALIDATION} <= set(sides.values()):
        raise RetinaError("needs at least two patients besides the test ones: train and validation")
    return sides


def folds(
    patients: Sequence[str], count: int, shares: Mapping[str, float], *, seed: int
) -> Iterator[dict[str, str]]:
    """Splits in which each patient is tested once."""
    from sklearn.model_selection import KFold

    if count > len(patients):
        raise RetinaError(f"--folds={count} is more than the {len(patients)} patients")
    ordered = natsorted(patients)
    for _, tested in KFold(count, shuffle=True, random_state=seed).split(ordered):
        stated = dict.fromkeys(ordered) | {ordered[index]: TEST for index in tested}
        yield split_patients(stated, shares, seed=seed)


def write_splits(folder: Path, sides: Mapping[str, str], start: Path | None = None) -> None:
    """Those whom the model in `start` learnt from are no test for its successor either."""
    earlier = patients_learnt_from(start) if start else set()
    sides = {
        patient: "init" if side == TEST and same_patient_key(patient) in earlier else side
        for patient, side in sides.items()
    } | dict.fromkeys(earlier - set(map(same_patient_key, sides)), "init")
    rows = ({"patient": patient, "split": sides[patient]} for patient in natsorted(sides))
    write_table(folder / SPLITS_FILE, ("patient", "split"), rows)


def patients_learnt_from(run: Path) -> set[str]:
    """By `same_patient_key`. A model with no splits file names nobody."""
    if not (run / SPLITS_FILE).exists():
        return set()
    with naming(run / SPLITS_FILE):
        rows = read_table(run / SPLITS_FILE, ("patient", "split"))
        return {same_patient_key(row.text("patient")) for row in rows if row.text("split") != TEST}
