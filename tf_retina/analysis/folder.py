"""The output folder: each scan's files, and the tables and report that are made from them all."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any

import cv2
from natsort import natsorted

from tf_retina.analysis.result import Result
from tf_retina.errors import RetinaError, naming
from tf_retina.io.discovery import MASK_FILE, RESULT_FILE
from tf_retina.measure.flecks import Fleck
from tf_retina.measure.rows import Measurement
from tf_retina.report.page import write_report
from tf_retina.storage import read_json, replacing, to_json, write_table

SCANS_FOLDER = "scans"
TABLE_FILE = "measurements.csv"
FLECKS_FILE = "flecks.csv"
REPORT_FILE = "report.html"


def claim_folder(out: Path) -> None:
    """Make the folder, unless our files would replace somebody else's of the same name."""
    with naming(out):
        if not (out / SCANS_FOLDER).is_dir():
            for name in (TABLE_FILE, FLECKS_FILE, REPORT_FILE):
                if (out / name).exists():
                    raise RetinaError(f"holds a {name} that is not ours; choose another --out")
        (out / SCANS_FOLDER).mkdir(parents=True, exist_ok=True)


def store_result(out: Path, name: str, result: Result) -> str:
    """Write one scan's files. Returns its name, lengthened if another scan has this one."""
    folder = out / SCANS_FOLDER / name
    digest = result.details["pixels_sha256"]
    if (earlier := _earlier(folder)) and earlier["pixels_sha256"] != digest:
        folder = folder.with_name(f"{name}-{digest[:8]}")
        earlier = _earlier(folder)
    mask_path = folder / MASK_FILE
    if earlier and mask_path.exists() and _sha256(mask_path.read_bytes()) != earlier["mask_sha256"]:
        raise RetinaError(f"{mask_path}: has been edited; move it away, or choose another --out")

    mask = cv2.imencode(".png", result.mask)[1].tobytes()
    layout = vars(result.pictures)
    stored = {
        "task": result.task,
        **result.details,
        "mask_sha256": _sha256(mask),
        "measurements": [vars(row) for row in result.measurements],
        "flecks": [vars(fleck) for fleck in result.flecks],
        "pictures": {**layout, "files": list(layout["files"])},
    }
    files = {RESULT_FILE: to_json(stored), MASK_FILE: mask, **result.pictures.files}
    # Nothing takes its place until all is written, and the first of them takes its place last.
    with naming(folder), ExitStack() as stack:
        for file, content in files.items():
            stack.enter_context(replacing(folder / file)).write_bytes(content)
    return folder.name


def write_summaries(out: Path, failures: Mapping[str, str]) -> None:
    """The tables and the report, over every scan in the folder, from this run or an earlier one."""
    paths = natsorted((out / SCANS_FOLDER).glob(f"*/{RESULT_FILE}"), key=lambda p: p.parent.name)
    results = {path.parent.name: read_json(path) for path in paths}
    if not results:
        return
    failed = [
        {"scan": name, "region": "whole", "status": "failed"}
        for name in failures
        if name not in results
    ]
    _write_table(out / TABLE_FILE, Measurement, [*_rows(results, "measurements"), *failed])
    if any(result["task"] == "flecks" for result in results.values()):
        _write_table(out / FLECKS_FILE, Fleck, _rows(results, "flecks"))
    write_report(out / REPORT_FILE, out / SCANS_FOLDER, results, failures)


def _earlier(folder: Path) -> dict[str, Any] | None:
    return read_json(folder / RESULT_FILE) if (folder / RESULT_FILE).exists() else None


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _rows(results: Mapping[str, dict], key: str) -> Iterable[dict]:
    return ({"scan": name, **row} for name, result in results.items() for row in result[key])


def _write_table(path: Path, row_type: type, rows: Iterable[dict]) -> None:
    write_table(path, ["scan", *(field.name for field in fields(row_type))], rows)
