"""Grids of rings and quadrants round the fovea, and the area of a mask in each of their regions."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.scans import LESION, NO_LESION, UM_PER_DEGREE, Eye

QUADRANTS = ("superior", "inferior", "nasal", "temporal")


@dataclass(frozen=True)
class Ring:
    """From the ring before it out to `outer_um`. If `split`, its regions are `NAME_QUADRANT`."""

    name: str
    outer_um: float
    split: bool = False

    @property
    def regions(self) -> list[str]:
        return [f"{self.name}_{side}" for side in QUADRANTS] if self.split else [self.name]


# Each grid ends in an unbounded ring, so that its regions add up to the whole scan.
Grid = tuple[Ring, ...]

ETDRS: Grid = (
    Ring("etdrs_centre", 500),
    Ring("etdrs_inner", 1500, split=True),
    Ring("etdrs_outer", 3000, split=True),
    Ring("outside_etdrs", np.inf),
)
ETDRS_CIRCLE: Grid = (Ring("etdrs_6mm", 3000), ETDRS[-1])
# Where hydroxychloroquine does its damage: 2° to 6° from the fovea, or 8° and beyond.
DAMAGE_ZONES: Grid = (
    Ring("foveal_zone", 2 * UM_PER_DEGREE),
    Ring("parafoveal_zone", 6 * UM_PER_DEGREE),
    Ring("intermediate_zone", 8 * UM_PER_DEGREE),
    Ring("pericentral_zone", np.inf),
)
# Charng et al. name their circles by diameter.
FLECK_RINGS: Grid = (
    Ring("disc_10deg", 5 * UM_PER_DEGREE),
    Ring("ring_10_20deg", 10 * UM_PER_DEGREE),
    Ring("ring_20_30deg", 15 * UM_PER_DEGREE),
    Ring("outside_30deg", np.inf),
)
WHOLE: Grid = (Ring("whole", np.inf),)


@dataclass(frozen=True)
class Cells:
    """Where the rows and columns of a map lie, from the fovea, with y toward inferior.

    Attributes:
        height_um: of each row.
        angle_rad: how far the map's x axis is turned clockwise from horizontal.
    """

    y_um: np.ndarray
    x_um: np.ndarray
    height_um: np.ndarray
    width_um: float
    angle_rad: float = 0.0


@dataclass(frozen=True)
class Areas:
    """One region. `coverage` counts what lies outside the scan as not gradable."""

    lesion_mm2: float
    clear_mm2: float
    coverage: float


def region_names(grid: Grid) -> list[str]:
    return [name for ring in grid for name in ring.regions]


def label_regions(
    grid: Grid,
    y_um: np.ndarray,
    x_um: np.ndarray,
    *,
    eye: Eye | None = None,
    angle_rad: float = 0.0,
) -> np.ndarray:
    """For each point, its index in `region_names`. An unknown eye is drawn as a right eye."""
    if len(grid) == 1:
        return np.zeros(np.broadcast_shapes(np.shape(y_um), np.shape(x_um)), np.uint8)
    squared = np.square(y_um, dtype=np.float32) + np.square(x_um, dtype=np.float32)
    labels = np.zeros(squared.shape, np.uint8)
    for ring in grid[:-1]:
        labels += (squared >= ring.outer_um**2) * np.uint8(len(ring.regions))
    names = region_names(grid)
    starts = [names.index(ring.regions[0]) for ring in grid if ring.split]
    if starts:
        down = y_um * np.cos(angle_rad) + x_um * np.sin(angle_rad)
        right = x_um * np.cos(angle_rad) - y_um * np.sin(angle_rad)
        # The disc, and so the nasal side, is on the right of a right eye's image.
        temporal = right > 0 if eye == "OS" else right < 0
        quadrant = np.where(np.abs(down) > np.abs(right), down > 0, 2 + temporal)
        labels += (np.isin(labels, starts) * quadrant).astype(np.uint8)
    return labels


def region_areas(
    mask: np.ndarray, cells: Cells, grid: Grid, *, eye: Eye | None = None
) -> dict[str, Areas]:
    names = region_names(grid)
    labels = label_regions(
        grid, cells.y_um[:, None], cells.x_um, eye=eye, angle_rad=cells.angle_rad
    )
    kinds = 3 * labels + (mask == LESION) + 2 * (mask == NO_LESION).view(np.uint8)
    # In blocks of rows of one height, each small enough for OpenCV's counts to be exact.
    changes = np.flatnonzero(np.abs(np.diff(cells.height_um)) > 1e-9) + 1
    starts = np.union1d(np.arange(0, len(mask), max(1, 2**24 // mask.shape[1])), changes)
    bins = 3 * len(names)
    counts = [
        cv2.calcHist([b], [0], None, [bins], [0, bins]).ravel() for b in np.split(kinds, starts[1:])
    ]
    areas_mm2 = (cells.height_um[starts] @ np.array(counts, float) * cells.width_um / 1e6).reshape(
        -1, 3
    )
    cut = {names[label] for label in np.union1d(labels[[0, -1]], labels[:, [0, -1]])}
    areas = {}
    for name, full_mm2, (unseen, lesion, clear) in zip(
        names, _full_areas_mm2(grid), areas_mm2.tolist(), strict=True
    ):
        scanned = unseen + lesion + clear
        # Cells do not tile a circle exactly, and a region scanned whole must come to 1.
        extent = max(full_mm2, scanned) if name in cut and np.isfinite(full_mm2) else scanned
        areas[name] = Areas(lesion, clear, (lesion + clear) / extent if extent else 0.0)
    return areas


def _full_areas_mm2(grid: Grid) -> list[float]:
    rings_mm2 = np.diff([0, *(np.pi * (ring.outer_um / 1000) ** 2 for ring in grid)])
    return [
        area / len(ring.regions)
        for ring, area in zip(grid, rings_mm2.tolist(), strict=True)
        for _ in ring.regions
    ]
