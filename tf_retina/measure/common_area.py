"""Measure several masks of one retina alike: on one scan's cells, only where all are gradable."""

from dataclasses import dataclass, replace

import numpy as np

from tf_retina.measure.ez import measure_ez
from tf_retina.measure.flecks import measure_rings, place_fleck
from tf_retina.measure.lesions import Lesions, number_lesions
from tf_retina.measure.rows import Measurement, measured, unknown
from tf_retina.scans import LESION, NOT_GRADABLE, AnyScan, FundusImage, Volume

EDGE_METRIC = "fleck_leading_edge_um"
_EDGE_SHARE = 0.95
_AMOUNTS = ("_count", "_area_mm2", "_width_um")


@dataclass(frozen=True)
class Placed:
    """A mask on some scan's cells, with its lesions as they were before it was moved there."""

    mask: np.ndarray
    lesions: Lesions

    @classmethod
    def on(cls, scan: AnyScan, mask: np.ndarray, numbers: np.ndarray | None = None) -> "Placed":
        """Sizes are in mm², or in mm on a line scan."""
        is_line = isinstance(scan, Volume) and scan.is_line
        weights = scan.axes_um[1][1:2] / 1000 if is_line else scan.cells_mm2
        numbers = number_lesions(mask == LESION) if numbers is None else numbers
        return cls(mask, Lesions.of(numbers, weights))

    @property
    def gradable(self) -> np.ndarray:
        return self.mask != NOT_GRADABLE


def measure_within(placed: Placed, shared: np.ndarray, scan: AnyScan) -> list[Measurement]:
    """Counts, areas and widths by region. A fleck counts if its centroid is in `shared`."""
    mask = np.where(shared, placed.mask, np.uint8(NOT_GRADABLE))
    if isinstance(scan, Volume):
        rows = measure_ez(mask, scan)
    else:
        centres = placed.lesions.centres[placed.lesions.centred_in(shared)].tolist()
        rows = measure_rings(mask, scan, [place_fleck(y, x, scan)[2] for y, x in centres])
    return [row for row in rows if row.metric.endswith(_AMOUNTS)]


def measure_for_change(placed: Placed, shared: np.ndarray, scan: AnyScan) -> list[Measurement]:
    """With the flecks' leading edge, or the square root of each EZ area."""
    rows = measure_within(placed, shared, scan)
    if isinstance(scan, FundusImage):
        return rows + _leading_edge(placed.lesions, shared, scan, rows[0])
    roots = [
        replace(
            row,
            metric=row.metric.replace("area_mm2", "sqrt_mm"),
            value=row.value and round(row.value**0.5, 6),
        )
        for row in rows
        if row.metric.endswith("area_mm2")
    ]
    return rows + roots


def _leading_edge(
    flecks: Lesions, shared: np.ndarray, image: FundusImage, whole: Measurement
) -> list[Measurement]:
    """The radius that holds nearly all of the flecks' area; a stray spot hardly moves it."""
    cells = flecks.cells[shared.ravel()[flecks.cells]]
    if image.fovea_px is None or not len(cells):
        return unknown("whole", [EDGE_METRIC], "no_flecks" if image.fovea_px else "fovea_unknown")
    rows, columns = np.divmod(cells, shared.shape[1])
    radii_um = np.hypot(rows - image.fovea_px[0], columns - image.fovea_px[1]) * image.um_per_px
    edge_um = round(float(np.quantile(radii_um, _EDGE_SHARE)), 1)
    [row] = measured("whole", {EDGE_METRIC: edge_um}, whole.coverage or 0)
    return [replace(row, status=whole.status)]
