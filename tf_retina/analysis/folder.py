"""The output folder of `flecks` and `ez`: the tables and report over every scan in it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

from natsort import natsorted

from tf_retina.analysis.stored import SCANS_FOLDER, Stored
from tf_retina.errors import RetinaError
from tf_retina.formats import write_table
from tf_retina.io.discovery import RESULT_FILE
from tf_retina.measure.flecks import Fleck
from tf_retina.measure.rows import Measurement
from tf_retina.report.page import write_report
from tf_retina.scans import AnyScan, fingerprint
from tf_retina.storage import holding

TABLE_FILE = "measurements.csv"
FLECKS_FILE = "flecks.csv"
REPORT_FILE = "report.html"
STUDY_FILE = "study.json"

MEASUREMENT_COLUMNS = ("scan", *(field.name for field in fields(Measurement)), "corrected")
FLECK_COLUMNS = ("scan", *(field.name for field in fields(Fleck)))


@contextmanager
def claim_folder(out: Path) -> Iterator[None]:
    """Hold the folder, unless our files would replace somebody else's of the same name."""
    if (out / STUDY_FILE).exists():
        raise RetinaError(f"{out}: holds a study; choose another --out")
    if not (out / SCANS_FOLDER).is_dir():
        require_free(out, (TABLE_FILE, FLECKS_FILE, REPORT_FILE))
    with holding(out):
        (out / SCANS_FOLDER).mkdir(exist_ok=True)
        yield


def require_free(out: Path, names: Iterable[str]) -> None:
    for name in names:
        if (out / name).exists():
            raise RetinaError(f"{out}: holds a {name} that is not ours; choose another --out")


def folder_for(out: Path, name: str, scan: AnyScan) -> Path:
    """The name is lengthened if another scan has it."""
    folder = out / SCANS_FOLDER / name
    if (earlier := Stored.find(folder)) and earlier.content["pixels_sha256"] != fingerprint(scan):
        return folder.with_name(f"{name}-{fingerprint(scan)[:8]}")
    return folder


def result_folders(out: Path) -> list[Path]:
    found = (path.parent for path in (out / SCANS_FOLDER).glob(f"*/{RESULT_FILE}"))
    return natsorted(found, key=lambda folder: folder.name)


def measurement_rows(stored: Stored) -> Iterator[dict[str, Any]]:
    marks = {"scan": stored.name, "corrected": ";".join(stored.corrected)}
    return (row | marks for row in stored.content["measurements"])


def fleck_rows(stored: Stored) -> Iterator[dict[str, Any]]:
    return (row | {"scan": stored.name} for row in stored.content["flecks"])


def failed_row(name: str) -> dict[str, Any]:
    return {"scan": name, "region": "whole", "status": "failed"}


def write_summaries(out: Path, failures: Mapping[str, str]) -> None:
    """The tables and the report, over every scan in the folder, from this run or an earlier one."""
    results: dict[str, Stored] = {}

    def flecks() -> Iterator[dict[str, Any]]:
        """They are most of a result, so each scan's are dropped once they are written."""
        for folder in folders:
            stored = Stored.read(folder)
            results[stored.name] = Stored(folder, stored.content | {"flecks": []})
            yield from fleck_rows(stored)

    if not (folders := result_folders(out)):
        return
    write_table(out / FLECKS_FILE, FLECK_COLUMNS, flecks())
    if all(stored.content["task"] != "flecks" for stored in results.values()):
        (out / FLECKS_FILE).unlink()
    failed = (failed_row(name) for name in failures if name not in results)
    rows = chain(*map(measurement_rows, results.values()), failed)
    write_table(out / TABLE_FILE, MEASUREMENT_COLUMNS, rows)
    contents = {name: stored.content for name, stored in results.items()}
    write_report(out / REPORT_FILE, out / SCANS_FOLDER, contents, failures)
