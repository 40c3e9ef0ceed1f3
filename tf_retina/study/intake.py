"""From a manifest's rows to visits: who, which eye, when, and what kind of scan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from tf_retina.analysis.corrections import Label
from tf_retina.analysis.names import numbered, safe_name
from tf_retina.analysis.tasks import PIPELINES
from tf_retina.card import ModelCard, Task
from tf_retina.errors import Problems, RetinaError, naming
from tf_retina.io.dates import read_date, shared_orders
from tf_retina.io.discovery import holds_volume
from tf_retina.io.manifest import EYES, Entry, read_manifest
from tf_retina.labels import ez, flecks
from tf_retina.labels.splits import same_patient_key
from tf_retina.options import EzOptions, FleckOptions, StudyOptions
from tf_retina.scans import AnyScan, Eye

COLUMNS = ("path", "patient", "eye", "date")
LABEL_COLUMNS = tuple(c for c in dict.fromkeys(flecks.COLUMNS + ez.COLUMNS) if c != "result")
_TASKS = dict.fromkeys(("flecks", "faf"), "flecks") | dict.fromkeys(("ez", "oct"), "ez")
_MAX_NAME = 40


@dataclass(frozen=True)
class Visit:
    """One row. With `problems` it is not measured, and what could not be read of it is None.

    Attributes:
        doubts: what looks like a slip, and does not stop it.
    """

    entry: Entry
    patient: str | None
    eye: Eye | None
    date: date | None
    task: Task | None
    name: str = ""
    problems: tuple[RetinaError, ...] = ()
    doubts: tuple[str, ...] = ()

    @property
    def row(self) -> int:
        return self.entry.row.number

    @property
    def series(self) -> str:
        """Scans are compared only within one; it parts, say, 30° from 55°."""
        return self.entry.row.cells.get("series", "")

    @property
    def identity(self) -> dict[str, Any]:
        """The columns that every table of a study starts with."""
        known = {"patient": self.patient, "eye": self.eye, "date": self.date and str(self.date)}
        return {"scan": self.name, **known, "task": self.task, "series": self.series}

    @property
    def label_column(self) -> str | None:
        filled = self.entry.row.cells.keys() & LABEL_COLUMNS
        return self.entry.one_of(LABEL_COLUMNS) if filled else None

    @property
    def by_fovea(self) -> bool:
        return self.entry.row.choice("align", {"vessels": "", "fovea": "yes"}) == "yes"

    def options(self) -> FleckOptions | EzOptions:
        return self.entry.ez_options() if self.task == "ez" else self.entry.fleck_options()

    def read(self, card: ModelCard) -> tuple[AnyScan, Label | None, Eye | None]:
        """The scan as the row describes it, its label, and the eye that the file states."""
        scan: AnyScan
        entry, label = self.entry, None
        if (column := self.label_column) and card.task == "ez":
            volume = ez.read_graded_volume(entry)
            scan, label = volume.scan, Label(column, volume.mask, volume.graded)
        elif column:
            image = flecks.read_graded_image(entry, channels=card.channels)
            scan, label = image.scan, Label(column, image.mask, slice(None))
        else:
            with naming(path := entry.path()):
                scan = PIPELINES[card.task].read(path, self.options(), card)
        sources = replace(scan.sources, eye="file" if scan.eye == self.eye else "flag")
        if entry.says_yes("simulated"):
            sources = replace(sources, scale="simulated")
        return replace(scan, eye=self.eye, sources=sources), label, scan.eye


def read_visits(manifest: Path, options: StudyOptions) -> list[Visit]:
    """Every row, in order. No scan is opened."""
    entries = read_manifest(manifest, COLUMNS)
    texts = [entry.row.cells.get("date", "") for entry in entries]
    orders = shared_orders(texts, options.date_order)
    visits = _with_repeats([_visit(entry, orders, options) for entry in entries])
    names = numbered(
        name_of(v.patient, v.eye, v.date, v.task, v.series)
        if v.patient and v.eye and v.date
        else f"row_{v.row}"
        for v in visits
    )
    return [replace(visit, name=name) for visit, name in zip(visits, names, strict=True)]


def name_of(*parts: object) -> str:
    return safe_name("_".join(str(part)[:_MAX_NAME] for part in parts if part))


def _visit(entry: Entry, orders: Sequence[str], options: StudyOptions) -> Visit:
    problems = Problems()
    attempt = problems.attempt
    row, path = entry.row, attempt(entry.path)
    patient = attempt(lambda: entry.patient)
    eye = attempt(lambda: row.text("eye") and row.choice("eye", EYES))
    day = attempt(lambda: read_date(row.text("date"), orders))
    task = attempt(lambda: row.choice("task", _TASKS) or _task_of(entry, path, options))
    # The eye is set once the file is read, so that the two can be compared.
    cells = {column: cell for column, cell in row.cells.items() if column != "eye"}
    visit = Visit(entry.with_cells(_defaults(cells, options) | cells), patient, eye, day, task)
    attempt(visit.options)
    attempt(lambda: (visit.by_fovea, entry.says_yes("simulated")))
    for column in (attempt(lambda: visit.label_column), "landmarks"):
        if column in cells and column != "ez_line":
            attempt(entry.path, column)
    return replace(visit, problems=tuple(problems))


def _task_of(entry: Entry, path: Path | None, options: StudyOptions) -> Task | None:
    cells = entry.row.cells
    if path is None or holds_volume(path):
        return "ez" if path else None
    says_ez, says_flecks = "spacing_um" in cells, bool(cells.keys() & {"um_per_px", "field_deg"})
    if not (says_ez or says_flecks):
        says_ez, says_flecks = (
            bool(options.spacing_um),
            bool(options.um_per_px or options.field_deg),
        )
    return "ez" if says_ez and not says_flecks else "flecks"


def _defaults(cells: dict[str, str], options: StudyOptions) -> dict[str, str]:
    given = {"spacing_um": " ".join(map(str, options.spacing_um or ()))}
    given["first_bscan"] = options.first_bscan or ""
    if not cells.keys() & {"um_per_px", "field_deg"}:
        given |= {name: str(getattr(options, name) or "") for name in ("um_per_px", "field_deg")}
    return {column: cell for column, cell in given.items() if cell}


def _with_repeats(visits: list[Visit]) -> list[Visit]:
    """A row typed twice fails. A second scan of one visit, or a second spelling, is a doubt."""
    sittings: dict[tuple, Visit] = {}
    rows: dict[tuple, Visit] = {}
    spellings: dict[str, Visit] = {}
    checked = []
    for visit in visits:
        if not visit.problems:
            sitting = visit.patient, visit.eye, visit.date, visit.task, visit.series
            number = visit.entry.row.cells.get("series_number")
            same = rows.setdefault((*sitting, visit.entry.path().resolve(), number), visit)
            twin = sittings.setdefault(sitting, visit)
            spelt = spellings.setdefault(same_patient_key(visit.entry.patient), visit)
            doubts = [f"a second scan of the visit in row {twin.row}"] * (twin is not visit)
            if spelt.patient != visit.patient:
                doubts.append(f"patient {visit.patient} may be {spelt.patient} of row {spelt.row}")
            problems = (RetinaError(f"a duplicate of row {same.row}"),) * (same is not visit)
            visit = replace(visit, problems=problems, doubts=() if problems else tuple(doubts))
        checked.append(visit)
    return checked
