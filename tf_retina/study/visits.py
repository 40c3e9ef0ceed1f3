"""Bring one visit's result up to date: its mask, its alignment, and the baseline's fovea."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tf_retina import __version__
from tf_retina.analysis.corrections import Draft
from tf_retina.analysis.registration import read_landmarks
from tf_retina.analysis.result import describe_model
from tf_retina.analysis.stored import INTERVALS_FILE, SCANS_FOLDER, Stored
from tf_retina.analysis.tasks import PIPELINES
from tf_retina.errors import RetinaError, naming
from tf_retina.formats import digest
from tf_retina.io.volumes import files_of
from tf_retina.options import FleckOptions
from tf_retina.predict.model import Model
from tf_retina.register.visits import Alignment, Anchor, align_by_fovea, align_by_vessels
from tf_retina.report.page import write_scan_page
from tf_retina.scans import AnyScan, Volume, fingerprint, with_fovea
from tf_retina.storage import write_bytes
from tf_retina.study.intake import LABEL_COLUMNS, Visit

# Beside a result: a digest of all that it was made from. It is written last.
_INPUTS_FILE = ".inputs"
_SETTINGS = {"um_per_px", "field_deg", "spacing_um", "first_bscan", "fovea", "fully_graded"}
_SETTINGS |= {"align", "simulated", "ez_line", "series_number"}


@dataclass(frozen=True)
class Bench:
    """What measuring a visit needs.

    Attributes:
        unlisted: names of results that the manifest no longer lists, by their pixels' digest.
    """

    out: Path
    model: Model
    paper_tiles: bool
    unlisted: Mapping[str, str]


@dataclass
class Baseline:
    """Its scan is read again only if a later visit needs it."""

    visit: Visit
    stored: Stored
    scan: AnyScan | None
    bench: Bench

    @cached_property
    def anchor(self) -> Anchor | None:
        return Anchor.of(self.scan or self.visit.read(self.bench.model.card)[0])

    @property
    def key(self) -> list[Any]:
        content = self.stored.content
        return [self.stored.name, *(content[key] for key in ("pixels_sha256", "scale", "fovea"))]


def update_visit(
    visit: Visit, baseline: Baseline | None, bench: Bench
) -> tuple[Stored, AnyScan | None]:
    """Returns the scan too, if it had to be read."""
    folder = bench.out / SCANS_FOLDER / visit.name
    inputs = _inputs(visit, baseline, bench, folder)
    with naming(folder):
        marked = folder / _INPUTS_FILE
        is_current = marked.exists() and marked.read_bytes() == inputs
        if is_current and (stored := Stored.find(folder)) and stored.is_as_measured:
            return stored, None
        marked.unlink(missing_ok=True)

    scan, label, eye_in_file = visit.read(bench.model.card)
    _take_over(folder, scan, bench)
    options = FleckOptions(paper_tiles=bench.paper_tiles)
    with naming(visit.entry.path()):
        analysis = PIPELINES[bench.model.card.task].prepare(scan, bench.model, options)
    draft = Draft(folder, scan, analysis, label)
    details: dict[str, Any] = {"visit": visit.identity | {"eye_in_file": eye_in_file}}
    fovea_px = None
    if baseline:
        details["baseline"] = baseline.stored.name
        try:
            own = with_fovea(scan, draft.finding.fovea_px, "estimated")  # type: ignore[type-var]
            alignment = _align(visit, own, baseline)
        except RetinaError as error:
            details["not_aligned"] = error.cause
        else:
            details["alignment"] = alignment.as_stored()
            if alignment.method != "fovea":
                fovea_px = alignment.carry_fovea(baseline.stored.geometry, scan)
    stored = draft.store(fovea_px, **details)
    write_scan_page(folder, stored.content)
    write_bytes(marked, _inputs(visit, baseline, bench, folder))
    return stored, scan


def _align(visit: Visit, scan: AnyScan, baseline: Baseline) -> Alignment:
    first = baseline.stored.geometry
    if isinstance(scan, Volume) and isinstance(first, Volume) and scan.is_line != first.is_line:
        raise RetinaError("a line scan and a volume are not compared; give each its own series")
    if visit.by_fovea or not baseline.anchor or not (anchor := Anchor.of(scan)):
        return align_by_fovea(first, scan)
    landmarks = None
    if "landmarks" in visit.entry.row.cells:
        landmarks = read_landmarks(visit.entry.path("landmarks"), baseline.anchor.view, anchor.view)
    return align_by_vessels(baseline.anchor, anchor, landmarks)


def _take_over(folder: Path, scan: AnyScan, bench: Bench) -> None:
    """Putting a date or a patient right renames a result, and must not leave its correction."""
    name = bench.unlisted.get(fingerprint(scan)) if bench.unlisted else None
    if name and not folder.exists() and folder.with_name(name).exists():
        with naming(folder):
            folder.with_name(name).rename(folder)


def _inputs(visit: Visit, baseline: Baseline | None, bench: Bench, folder: Path) -> bytes:
    """Files count by size and time. One that was only touched is read, and the model is spared."""
    entry, cells = visit.entry, visit.entry.row.cells
    columns = cells.keys() & {"path", "landmarks", *LABEL_COLUMNS} - {"ez_line"}
    with naming(entry.path()):
        stamps = {c: [_stamp(file) for file in files_of(entry.path(c))] for c in columns}
        intervals = folder / INTERVALS_FILE
        made_from = [
            __version__,
            visit.identity,
            {column: cell for column, cell in cells.items() if column in _SETTINGS},
            stamps,
            intervals.exists() and digest(intervals.read_bytes()),
            describe_model(bench.model),
            bench.paper_tiles,
            baseline and baseline.key,
        ]
    return digest(made_from).encode()


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
