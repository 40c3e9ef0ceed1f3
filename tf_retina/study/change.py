"""Change in one eye, measured on the baseline's cells and only where the visits are gradable."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from tf_retina.analysis.stored import Stored
from tf_retina.measure.common_area import Placed, measure_for_change
from tf_retina.measure.flecks import place_fleck
from tf_retina.measure.lesions import number_lesions
from tf_retina.measure.rows import Measurement
from tf_retina.measure.tracks import follow_flecks
from tf_retina.register.visits import Alignment, take
from tf_retina.scans import LESION, NO_LESION, NOT_GRADABLE, AnyScan, FundusImage, Volume
from tf_retina.stats.intervals import finite, slope

_DAYS_A_YEAR = 365.25
_SHORT_YEARS = 0.4
# A visit that shares less with the baseline than this share of the best one would, if it were
# kept, shrink the area of every other.
_MIN_SHARED = 0.5

Row = dict[str, Any]


@dataclass(frozen=True)
class Aligned:
    """A visit on its baseline's cells."""

    stored: Stored
    years: float
    placed: Placed

    @classmethod
    def of(cls, stored: Stored, baseline: Stored) -> "Aligned":
        mask, scan = stored.mask(), baseline.geometry
        if stored is baseline:
            return cls(stored, 0.0, Placed.on(scan, mask))
        alignment = Alignment.from_stored(stored.content["alignment"])
        cells = alignment.in_visit(stored.geometry, *scan.axes_um)
        numbers = take(number_lesions(mask == LESION).astype(np.float32), cells, 0)
        moved = take(mask, cells, NOT_GRADABLE)
        return cls(stored, years_between(baseline, stored), Placed.on(scan, moved, numbers))


def years_between(first: Stored, later: Stored) -> float:
    start, end = (date.fromisoformat(each.content["visit"]["date"]) for each in (first, later))
    return (end - start).days / _DAYS_A_YEAR


def change_rows(baseline: Aligned, visit: Aligned) -> Iterator[Row]:
    scan, shared = baseline.stored.geometry, baseline.placed.gradable & visit.placed.gradable
    before, after = (measure_for_change(v.placed, shared, scan) for v in (baseline, visit))
    for then, now in zip(before, after, strict=True):
        change = None if then.value is None or now.value is None else now.value - then.value
        yield _about([then, now], visit.years) | {
            "baseline_value": then.value,
            "value": now.value,
            "change": change and round(change, 6),
            "per_year": finite(change / visit.years)
            if change is not None and visit.years
            else None,
        }


def new_and_gone_mm2(baseline: Aligned, visit: Aligned) -> dict[str, float]:
    """Of lesion, cell by cell. In an eye that has not changed the two are about equal."""
    then, now, scan = baseline.placed.mask, visit.placed.mask, baseline.stored.geometry
    if isinstance(scan, Volume) and scan.is_line:
        return {}
    parts = {"new_mm2": (NO_LESION, LESION), "gone_mm2": (LESION, NO_LESION)}
    return {
        name: round(float(np.count_nonzero((then == a) & (now == b), axis=1) @ scan.cells_mm2), 6)
        for name, (a, b) in parts.items()
    }


def fit_for_rates(visits: Sequence[Aligned]) -> list[Aligned]:
    shared = [np.count_nonzero(visits[0].placed.gradable & v.placed.gradable) for v in visits]
    least = max(_MIN_SHARED * max(shared[1:], default=0), 1)
    return [visit for visit, cells in zip(visits, shared, strict=True) if cells >= least]


def rate_rows(visits: Sequence[Aligned]) -> Iterator[Row]:
    """Slopes over the retina that is gradable at every visit. Each is fitted to its `values`."""
    years = [visit.years for visit in visits]
    if not max(years):
        return
    scan = visits[0].stored.geometry
    shared = np.logical_and.reduce([visit.placed.gradable for visit in visits])
    for rows in zip(*(measure_for_change(v.placed, shared, scan) for v in visits), strict=True):
        known = [
            (at, row.value) for at, row in zip(years, rows, strict=True) if row.value is not None
        ]
        rate = slope([at for at, _ in known], [value for _, value in known])
        counted = [row for row in rows if row.value is not None] if rate.value is not None else rows
        yield (
            _about(counted, max(years))
            | rate.columns("per_year")
            | {
                "visits": len(known),
                "values": known,
            }
        )


def track_rows(visits: Sequence[Aligned]) -> Iterator[Row]:
    scan: AnyScan = visits[0].stored.geometry
    if not isinstance(scan, FundusImage):
        return
    for step in follow_flecks([visit.placed for visit in visits]):
        eccentricity_um, _, region = place_fleck(step.y_px, step.x_px, scan)
        yield (
            visits[step.visit].stored.content["visit"]
            | vars(step)
            | {
                "parents": ";".join(map(str, step.parents)),
                "eccentricity_um": eccentricity_um,
                "region": region,
            }
        )


def _about(rows: Sequence[Measurement], years: float) -> Row:
    """With the status of a row that is blank, if there is one."""
    row = next((row for row in rows if row.value is None), rows[0])
    notes = [note for note in row.status.split(";") if note != "ok"]
    notes += ["short_follow_up"] * (years < _SHORT_YEARS and row.value is not None)
    return vars(row) | {"years": round(years, 4), "status": ";".join(notes) or "ok"}
