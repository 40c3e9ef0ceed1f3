"""Healthy B-scans with known layers, real or drawn, in which loss is simulated."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tf_retina.errors import naming
from tf_retina.io.images import read_pixels, to_grey
from tf_retina.prepare.bands import to_working_scale
from tf_retina.prepare.filters import blur, flatten, mean_of_rows
from tf_retina.prepare.layers import DEPTH_UM, best_paths, find_rpe, find_thickness
from tf_retina.simulate.fields import Rng, bell, ramp, smooth_noise

ROWS_ABOVE, ROWS_BELOW = 140, 84
# Each row's height over the lower edge of the RPE, as a column vector.
HEIGHTS = np.arange(ROWS_ABOVE, -ROWS_BELOW, -1, dtype=np.float32)[:, None]


@dataclass(frozen=True)
class OctBackground:
    """A flattened B-scan at the working scale, with its layers' heights in rows over the RPE.

    Attributes:
        pixels: (len(HEIGHTS), ascan) float32, with the RPE near 200.
        ez, opl, ilm: (ascan,) the EZ's peak, the top of the outer nuclear layer, the surface.
    """

    pixels: np.ndarray
    ez: np.ndarray
    opl: np.ndarray
    ilm: np.ndarray

    def columns(self, indices: np.ndarray) -> "OctBackground":
        """These columns, mirrored at both ends so that any index is valid."""
        width = len(self.ez)
        folded = np.abs((indices + width - 1) % (2 * width - 2) - (width - 1))
        pixels = self.pixels.take(folded, axis=1)
        return OctBackground(pixels, self.ez[folded], self.opl[folded], self.ilm[folded])


def assumed_ascan_um(ascans: int) -> float:
    """Of a Spectralis B-scan that states no spacing: high resolution, or high speed."""
    return 5.7 if ascans >= 1024 else 11.4


def read_oct_background(path: Path) -> OctBackground | None:
    """The longest stretch of a healthy Spectralis B-scan with a clear EZ, if that is over 3 mm."""
    with naming(path):
        grey = to_grey(read_pixels(path))
    bscans = to_working_scale(grey[None], assumed_ascan_um(grey.shape[1]), DEPTH_UM)
    rpe = find_rpe(bscans)
    flat = flatten(bscans[0], rpe[0], ROWS_ABOVE, ROWS_BELOW).astype(np.float32)
    flat *= 200 / max(float(np.median(flat[ROWS_ABOVE - 6 : ROWS_ABOVE - 1].max(axis=0))), 1)
    smooth = blur(flat, 0.5, 2.5)

    peak = smooth - mean_of_rows(smooth, -6, -3) + 0.3 * (smooth - mean_of_rows(smooth, 2, 3))
    ez = _trace(peak, 11, 26)
    outer_plexiform = mean_of_rows(smooth, -4, -1) - mean_of_rows(smooth, 1, 6)
    ilm = np.maximum(find_thickness(bscans, rpe)[0], ez + 22)
    opl = np.clip(_trace(outer_plexiform, 34, 58), ez + 17, ilm - 3)

    contrast = blur(flatten(peak, ROWS_ABOVE - ez, 0, 1), 0, 4)[0]
    filled = flat[ROWS_ABOVE - 60 : ROWS_ABOVE + 20].mean(axis=0) > 20
    usable = _longest_run((contrast > 25) & filled)[6:-6]
    if len(usable) < 260 or np.median(contrast[usable]) < 70:
        return None
    return OctBackground(flat, ez, opl, ilm).columns(usable)


def draw_oct_background(rng: Rng, width: int = 768) -> OctBackground:
    """A healthy retina, drawn layer by layer."""

    def wander(mean: float, spread: float, size_px: float = 120) -> np.ndarray:
        return mean + spread * smooth_noise(rng, (1, width), (1, size_px))[0]

    ez = wander(rng.uniform(13, 18), 0.6)
    opl = ez + wander(rng.uniform(20, 28), 1)
    inner_nuclear = opl + rng.uniform(5, 8)
    inner_plexiform = inner_nuclear + wander(rng.uniform(6, 9), 0.6)
    nerve_fibres = inner_plexiform + wander(rng.uniform(14, 22), 1.5)
    ilm = nerve_fibres + np.abs(wander(rng.uniform(4, 12), 2, 200)) + 1
    dark, plexiform = rng.uniform(55, 95), rng.uniform(115, 150)

    shape = len(HEIGHTS), width
    lumens = ramp(smooth_noise(rng, shape, (rng.uniform(6, 14), rng.uniform(4, 9))), -0.3, 0.9)
    lumens *= ramp(HEIGHTS, -2, -12) * ramp(HEIGHTS, -70, -40)
    pixels = 20 + rng.uniform(85, 130) * np.exp(np.minimum(HEIGHTS, 0) / 70) * (1 - 0.5 * lumens)
    for bottom, grey in (
        (0.0, wander(200, 5, 20)),
        (rng.uniform(6, 7.5), rng.uniform(105, 165)),
        (ez, dark),
        (opl, plexiform),
        (inner_nuclear, dark + 15),
        (inner_plexiform, plexiform),
        (nerve_fibres, rng.uniform(160, 215)),
        (ilm, rng.uniform(10, 30)),
    ):
        pixels += (grey - pixels) * ramp(HEIGHTS, bottom - 1.5, bottom + 1.5)
    for centre, sigma, grey in (
        (ez * 0.58, 1.2, rng.uniform(140, 205)),
        (ez, rng.uniform(1.4, 2.0), wander(rng.uniform(175, 225), 8, 12)),
        (ez + rng.uniform(6, 7.5), 0.9, dark + rng.uniform(25, 55)),
    ):
        pixels += (grey - pixels) * bell(HEIGHTS, centre, sigma)
    pixels += rng.uniform(12, 24) * blur(rng.standard_normal(shape, np.float32), 0.7, 0.5)
    return OctBackground(np.maximum(pixels, 0).astype(np.float32), ez, opl, ilm)


def _trace(score: np.ndarray, lowest: int, highest: int) -> np.ndarray:
    """The smooth line of highest score between two heights."""
    window = score[ROWS_ABOVE - highest : ROWS_ABOVE - lowest + 1]
    return highest - blur(best_paths(window[None], max_step=1, step_cost=25), 0, 3)[0]


def _longest_run(flags: np.ndarray) -> np.ndarray:
    indices = np.flatnonzero(flags)
    return max(np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1), key=len)
