"""Measure an en face mask of EZ loss."""

from dataclasses import replace

import numpy as np

from tf_retina.measure.grids import (
    DAMAGE_ZONES,
    ETDRS,
    ETDRS_CIRCLE,
    WHOLE,
    Cells,
    region_areas,
    region_names,
)
from tf_retina.measure.rows import Measurement, measured, percent, unknown
from tf_retina.scans import LESION, NO_LESION, NOT_GRADABLE, Volume

_PERCENTS = ("ez_loss_percent", "ez_preserved_percent")
AREA_METRICS = ("ez_loss_area_mm2", "ez_preserved_area_mm2", *_PERCENTS)
WIDTH_METRICS = ("ez_loss_width_um", "ez_preserved_width_um", *_PERCENTS)
DISTANCE_METRIC = "ez_loss_distance_to_fovea_um"

# Strips are sliced this thin, so that a ring's border can pass through one.
_SLICE_UM = 10


def measure_ez(mask: np.ndarray, volume: Volume) -> list[Measurement]:
    """Areas by region for a volume; widths alone for a line scan."""
    rows = _widths("whole", mask[0], volume) if volume.is_line else _areas(mask, volume)
    if volume.fovea_px is None:
        rows += unknown("whole", [DISTANCE_METRIC], "fovea_unknown")
        return rows + unknown("foveal_bscan", WIDTH_METRICS, "fovea_unknown")
    fovea_um = volume.to_um(volume.fovea_px)
    foveal = int(np.abs(volume.bscan_y_um - fovea_um[0]).argmin())
    rows += _distance(mask, volume, fovea_um, rows[0].coverage or 0.0)
    return rows + _widths("foveal_bscan", mask[foveal], volume)


def slice_strips(volume: Volume) -> tuple[np.ndarray, Cells]:
    """Thin slices of the B-scans' strips: each slice's B-scan, and where the slices lie."""
    edges_um = volume.strip_edges_um
    parts = np.ceil(np.diff(edges_um) / _SLICE_UM).astype(int)
    heights_um = np.repeat(np.diff(edges_um) / parts, parts)
    y_um, x_um = volume.to_um(volume.fovea_px or (0, 0))
    return np.repeat(np.arange(len(parts)), parts), Cells(
        y_um=edges_um[0] + np.cumsum(heights_um) - heights_um / 2 - y_um,
        x_um=np.arange(volume.shape[1]) * volume.ascan_um - x_um,
        height_um=heights_um,
        width_um=volume.ascan_um,
        angle_rad=volume.angle_rad,
    )


def _areas(mask: np.ndarray, volume: Volume) -> list[Measurement]:
    bscans, cells = slice_strips(volume)
    sliced = mask[bscans]
    rows = {}
    for grid in (WHOLE, ETDRS_CIRCLE, ETDRS, DAMAGE_ZONES):
        areas = region_areas(sliced, cells, grid, eye=volume.eye)
        for region in region_names(grid):
            if reason := _why_unknown(region, volume):
                rows[region] = unknown(region, AREA_METRICS, reason)
            else:
                area = areas[region]
                values = _values(AREA_METRICS, area.lesion_mm2, area.clear_mm2)
                rows[region] = measured(region, values, area.coverage)
    return [row for region in rows.values() for row in region]


def _why_unknown(region: str, volume: Volume) -> str | None:
    if region != "whole" and volume.fovea_px is None:
        return "fovea_unknown"
    if region.endswith(("nasal", "temporal")) and volume.eye is None:
        return "eye_unknown"
    if region.endswith(("superior", "inferior")) and not volume.order_known:
        return "order_unknown"
    return None


def _widths(region: str, row: np.ndarray, volume: Volume) -> list[Measurement]:
    lost_um, kept_um = (int(np.sum(row == v)) * volume.ascan_um for v in (LESION, NO_LESION))
    coverage = float(np.mean(row != NOT_GRADABLE))
    return measured(region, _values(WIDTH_METRICS, lost_um, kept_um), coverage)


def _values(metrics: tuple[str, ...], lost: float, kept: float) -> dict[str, float]:
    return dict(zip(metrics, (lost, kept, percent(lost, kept), percent(kept, lost)), strict=True))


def _distance(
    mask: np.ndarray, volume: Volume, fovea_um: tuple[float, float], coverage: float
) -> list[Measurement]:
    """To the nearest edge of a lost cell; 0 if the fovea lies in one."""
    bscans, ascans = np.nonzero(mask == LESION)
    if not len(bscans):
        [row] = measured("whole", {DISTANCE_METRIC: 0}, coverage, ["no_loss_found"])
        return [replace(row, value=None)]
    edges_um = volume.strip_edges_um - fovea_um[0]
    down_um = np.maximum(np.maximum(edges_um[:-1], -edges_um[1:]), 0)[bscans]
    across_um = np.maximum(np.abs(ascans * volume.ascan_um - fovea_um[1]) - volume.ascan_um / 2, 0)
    return measured("whole", {DISTANCE_METRIC: float(np.hypot(down_um, across_um).min())}, coverage)
