"""Measure a mask of flecks. A fleck is a 4-connected part of the mask."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tf_retina.measure.grids import (
    FLECK_RINGS,
    WHOLE,
    Cells,
    label_regions,
    region_areas,
    region_names,
)
from tf_retina.measure.lesions import Lesions, number_lesions
from tf_retina.measure.rows import Measurement, measured, percent, unknown
from tf_retina.scans import LESION, NO_LESION, UM_PER_DEGREE, FundusImage

METRICS = ("fleck_count", "fleck_area_mm2", "fleck_area_percent")
_SURROUND_UM = 150


@dataclass(frozen=True)
class Fleck:
    """One fleck, placed by its centroid. The last three need a fovea.

    Attributes:
        mean_grey: from 0 to 1 of the file's range.
        relative_brightness: its mean over the median of the clear retina round it.
    """

    x_px: float
    y_px: float
    area_mm2: float
    mean_grey: float
    relative_brightness: float | None
    eccentricity_um: float | None
    eccentricity_deg: float | None
    region: str | None


def list_flecks(mask: np.ndarray, image: FundusImage) -> list[Fleck]:
    found = Lesions.of(number_lesions(mask == LESION))
    greys = np.atleast_3d(image.pixels)[found.places].mean(axis=1)
    means = np.column_stack([found.centres, found.means(greys)]).tolist()
    boxes, flecks = found.boxes(round(_SURROUND_UM / image.um_per_px)), []
    for (y_px, x_px, grey), pixels, box in zip(means, found.sizes.tolist(), boxes, strict=True):
        surround = image.pixels[box][mask[box] == NO_LESION]
        background = float(np.median(surround)) if surround.size else 0
        flecks.append(
            Fleck(
                round(x_px, 2),
                round(y_px, 2),
                round(pixels * image.um_per_px**2 / 1e6, 6),
                round(grey / np.iinfo(image.pixels.dtype).max, 4),
                round(grey / background, 3) if background else None,
                *place_fleck(y_px, x_px, image),
            )
        )
    return flecks


def measure_flecks(mask: np.ndarray, image: FundusImage, flecks: list[Fleck]) -> list[Measurement]:
    return measure_rings(mask, image, [fleck.region for fleck in flecks])


def measure_rings(
    mask: np.ndarray, image: FundusImage, rings: Sequence[str | None]
) -> list[Measurement]:
    """A fleck counts once, in `rings`, that of its centroid; its area is shared out by pixel."""
    y_um, x_um = (
        (np.arange(side) - at) * image.um_per_px
        for side, at in zip(mask.shape, image.fovea_px or (0, 0), strict=True)
    )
    cells = Cells(y_um, x_um, np.full(len(y_um), image.um_per_px), image.um_per_px)
    notes = ["nominal_scale"] * (image.sources.scale == "nominal")
    rows = []
    for grid in (WHOLE, FLECK_RINGS) if image.fovea_px else (WHOLE,):
        for region, area in region_areas(mask, cells, grid).items():
            count = sum(region in ("whole", ring) for ring in rings)
            values = count, area.lesion_mm2, percent(area.lesion_mm2, area.clear_mm2)
            rows += measured(region, dict(zip(METRICS, values, strict=True)), area.coverage, notes)
    if image.fovea_px is None:
        for region in region_names(FLECK_RINGS):
            rows += unknown(region, METRICS, "fovea_unknown")
    return rows


def place_fleck(
    y_px: float, x_px: float, image: FundusImage
) -> tuple[float | None, float | None, str | None]:
    """Its eccentricity in µm and in degrees, and its ring."""
    if image.fovea_px is None:
        return None, None, None
    y_um, x_um = (np.array([y_px, x_px]) - image.fovea_px) * image.um_per_px
    distance_um = float(np.hypot(y_um, x_um))
    region = region_names(FLECK_RINGS)[int(label_regions(FLECK_RINGS, y_um, x_um))]
    return round(distance_um, 1), round(distance_um / UM_PER_DEGREE, 2), region
