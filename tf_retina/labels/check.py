"""Check every row of a manifest before any work starts, and list every problem at once."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from tf_retina.errors import Problems, RetinaError
from tf_retina.io.manifest import Entry, read_manifest
from tf_retina.labels import ez, flecks
from tf_retina.labels.splits import same_patient_key, stated_split
from tf_retina.scans import fingerprint
from tf_retina.workers import in_threads

# Reads a row as a GradedImage or a GradedVolume.
Reader = Callable[[Entry], Any]
_PATH_COLUMNS = {"path", *flecks.COLUMNS, *ez.COLUMNS} - {"ez_line"}


def check_manifest(manifest: Path, read: Reader) -> list[Entry]:
    """Its rows, if every scan and label can be read and nobody could land on two sides."""
    entries = read_manifest(manifest)
    check_entries(manifest, entries, read)
    return entries


def check_entries(manifest: Path, entries: Sequence[Entry], read: Reader) -> None:
    checked = in_threads(partial(_check, read=read), entries)
    problems = []
    scans: dict[str, int] = {}
    patients: dict[str, Entry] = {}
    for entry, (digest, found) in zip(
        entries, tqdm(checked, "checking", len(entries), unit="scan", disable=None), strict=True
    ):
        number = entry.row.number
        if digest and scans.setdefault(digest, number) != number:
            found.append(f"the same scan as in row {scans[digest]}")
        if "patient" in entry.row.cells:
            found += _conflicts(entry, patients.setdefault(same_patient_key(entry.patient), entry))
        problems += [f"\n  row {number}: {problem}" for problem in found]
    if problems:
        raise RetinaError(f"{manifest}: {len(problems)} problem(s){''.join(problems)}")


def _check(entry: Entry, read: Reader) -> tuple[str | None, list[str]]:
    """The scan's fingerprint, and the row's own problems."""
    problems = Problems()
    problems.attempt(lambda: entry.patient)
    problems.attempt(stated_split, entry)
    digest = problems.attempt(lambda: fingerprint(read(entry).scan))
    for column in sorted(entry.row.cells.keys() & _PATH_COLUMNS):
        problems.attempt(entry.path, column)
    return digest, list(dict.fromkeys(map(str, problems)))


def _conflicts(entry: Entry, first: Entry) -> list[str]:
    if entry.patient != first.patient:
        return [
            f"patient {entry.patient} may be {first.patient} of row {first.row.number}; "
            "spell one person one way, and two people plainly apart"
        ]
    splits = [each.row.cells.get("split", "").lower() for each in (entry, first)]
    if splits[0] != splits[1]:
        return [f"patient {entry.patient} has another split in row {first.row.number}"]
    return []
