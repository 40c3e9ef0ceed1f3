"""Compare two masks of one scan: overlap, lesion by lesion, and each region's numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from tf_retina.agreement.sides import Reading
from tf_retina.errors import RetinaError
from tf_retina.measure.common_area import Placed, measure_within
from tf_retina.measure.lesions import Lesions
from tf_retina.measure.overlaps import families, overlaps
from tf_retina.measure.scores import overlap_ratios
from tf_retina.scans import NOT_GRADABLE, AnyScan, Volume
from tf_retina.stats.intervals import finite

# Two outlines of a small fleck that are one pixel apart already have an IoU near a half.
MATCH_IOU = 0.25
# Of the circle with a lesion's area.
DIAMETERS_UM = (0, 100, 200, 400, 1000)
TALLIES = ("lesions_a", "lesions_b", "matched", "size_a", "size_b", "size_both")

Row = dict[str, Any]


@dataclass(frozen=True)
class Pair:
    """
    Attributes:
        row, values: for pairs.csv and values.csv.
        by_size: (class of DIAMETERS_UM, TALLIES).
    """

    row: Row
    values: list[Row]
    by_size: np.ndarray


def compare_pair(a: Reading, b: Reading) -> Pair:
    """On A's scale and round A's fovea, and only where both are gradable."""
    scans = [reading.geometry() for reading in (a, b) if reading.geometry]
    scan, apart_um = _settled(scans), None
    if len(scans) == 2 and scans[0].fovea_px and scans[1].fovea_px:
        gap_um = np.subtract(scan.to_um(scans[0].fovea_px), scan.to_um(scans[1].fovea_px))
        apart_um = round(float(np.hypot(*gap_um)), 1)
    masks = a.mask(scan.shape), b.mask(scan.shape)
    gradable = [mask != NOT_GRADABLE for mask in masks]
    if not np.any(shared := gradable[0] & gradable[1]):
        raise RetinaError("nothing is gradable in both")
    first, second = (Placed.on(scan, np.where(shared, m, np.uint8(NOT_GRADABLE))) for m in masks)
    by_size = _by_size(first.lesions, second.lesions)
    totals = dict(zip(TALLIES, by_size.sum(axis=0).tolist(), strict=True))
    task = "ez" if isinstance(scan, Volume) else "flecks"
    is_line = isinstance(scan, Volume) and scan.is_line
    row = {"scan": a.name, **b.who, **a.who, "task": task, **tally_columns(totals)}
    row |= {"area_a_mm2": None, "area_b_mm2": None} if is_line else {}
    row |= {f"coverage_{s}": finite(g.mean()) for s, g in zip("ab", gradable, strict=True)}
    values = [
        {"region": x.region, "metric": x.metric, "a": x.value, "b": y.value, "coverage": x.coverage}
        for x, y in zip(*(measure_within(p, shared, scan) for p in (first, second)), strict=True)
        if x.value is not None and y.value is not None
    ]
    return Pair(row | {"foveas_apart_um": apart_um}, values, by_size * (not is_line))


def tally_columns(totals: dict[str, float]) -> Row:
    counts = {name: round(totals[name]) for name in TALLIES[:3]}
    scores = overlap_ratios(totals["size_both"], totals["size_b"], totals["size_a"])
    matching = overlap_ratios(counts["matched"], counts["lesions_b"], counts["lesions_a"])
    scores |= {f"lesion_{name}": matching[name] for name in ("precision", "recall")}
    scores |= {f"area_{side}_mm2": totals[f"size_{side}"] for side in "ab"}
    return counts | {name: value and finite(value) for name, value in scores.items()}


def _settled(scans: list[AnyScan]) -> AnyScan:
    """The first, with what only the other knows."""
    scan, other = scans[0], scans[-1]
    return replace(scan, fovea_px=scan.fovea_px or other.fovea_px, eye=scan.eye or other.eye)


def _by_size(first: Lesions, second: Lesions) -> np.ndarray:
    """Lesions that overlap go in one class: that of A's largest, or of B's if A has none."""
    shared, tallies = overlaps(first, second), np.zeros((len(DIAMETERS_UM), len(TALLIES)))
    class_of = np.zeros(len(first), int)
    lookup = shared.todok()
    for ours, theirs in families(first, second):
        sizes = first.sizes[ours], second.sizes[theirs]
        diameter_um = 2000 * np.sqrt((sizes[0] if ours else sizes[1])[0] / np.pi)
        class_of[ours] = kind = np.searchsorted(DIAMETERS_UM, diameter_um, "right") - 1
        both = np.reshape(
            [lookup.get((i, j), 0.0) for i in ours for j in theirs], (len(ours), len(theirs))
        )
        close = both / (sizes[0][:, None] + sizes[1] - both) >= MATCH_IOU
        matched = close[linear_sum_assignment(close, maximize=True)].sum()
        tallies[kind] += len(ours), len(theirs), matched, sizes[0].sum(), sizes[1].sum(), 0
    np.add.at(tallies[:, -1], class_of[shared.row], shared.data)
    return tallies
