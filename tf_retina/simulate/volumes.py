"""Simulate an OCT volume and its en face mask: tissue first, then what the scanner does to it."""

from dataclasses import dataclass

import numpy as np

from tf_retina.prepare.filters import blur, sample_rows
from tf_retina.prepare.layers import DEPTH_UM
from tf_retina.scans import LESION, NOT_GRADABLE, Sources, Volume
from tf_retina.simulate.ez_anatomy import Anatomy, draw_anatomy
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.ez_tissue import line_heights, render_tissue
from tf_retina.simulate.fields import Rng, chance, log_uniform, ramp, smooth_noise
from tf_retina.simulate.oct_backgrounds import HEIGHTS, ROWS_ABOVE, OctBackground


@dataclass(frozen=True)
class SimulatedVolume:
    """A right eye, with (bscan, ascan) maps: `rpe` is its row, before drusen lift it.

    `lines` is (bscan, line, ascan): the rows of LAYER_LINES.
    """

    volume: Volume
    mask: np.ndarray
    rpe: np.ndarray
    drusen_rows: np.ndarray
    lines: np.ndarray


@dataclass(frozen=True)
class _Scanner:
    blur_px: tuple[float, float]
    gamma: float
    speckle: float
    noise_grey: float
    depth_scale: float


def simulate_volume(
    rng: Rng,
    background: OctBackground,
    raster: Raster,
    pattern: str,
    *,
    depth: int = 496,
    faults: bool = True,
) -> SimulatedVolume:
    """Simulate one of `ez_maps.PATTERNS`. `faults` adds failed B-scans and blank margins."""
    anatomy = draw_anatomy(rng, raster, pattern)
    return scan_anatomy(rng, background, raster, anatomy, depth=depth, faults=faults)


def scan_anatomy(
    rng: Rng,
    background: OctBackground,
    raster: Raster,
    anatomy: Anatomy,
    *,
    depth: int,
    faults: bool,
) -> SimulatedVolume:
    scanner = _Scanner(
        blur_px=(rng.uniform(0, 1.1), rng.uniform(0, 1.1)),
        gamma=log_uniform(rng, 0.55, 1.25),
        speckle=rng.uniform(0.05, 0.4),
        noise_grey=log_uniform(rng, 15, 75),
        depth_scale=rng.uniform(0.86, 1.12),
    )
    rpe = _curve(rng, raster, depth)
    gain = np.clip(
        1 + 0.07 * raster.noise(rng, 2000) + rng.normal(0, 0.03, (raster.bscans, 1)), 0.7, 1.2
    )

    mask = np.where(anatomy.loss_um > 0, LESION, 0).astype(np.uint8)
    signal_grey = 200 * (anatomy.transmission * gain) ** scanner.gamma
    drowned = (anatomy.transmission < 0.3) | (signal_grey < 1.3 * scanner.noise_grey)
    out_of_frame = (rpe < 30) | (rpe > depth - 3)
    mask[drowned | out_of_frame | (anatomy.peripapillary_um > 0)] = NOT_GRADABLE

    # Sliding along the background gives each B-scan its own speckle over similar tissue.
    starts = rng.integers(len(background.ez)) + np.cumsum(rng.integers(2, 14, raster.bscans))
    fault_rate = rng.choice([0, 0.03, 0.3], p=[0.6, 0.34, 0.06]) * faults
    margin = int(log_uniform(rng, 1, 60)) * chance(rng, 0.3) * faults
    bscans = np.empty((raster.bscans, depth, raster.ascans), np.uint8)
    lines = []
    for index, start in enumerate(starts):
        healthy, eye = background.columns(start + np.arange(raster.ascans)), anatomy.bscan(index)
        tissue = render_tissue(rng, healthy, eye) * gain[index].astype(np.float32)
        lines.append(rpe[index] - line_heights(healthy, eye) * scanner.depth_scale)
        if chance(rng, fault_rate):
            tissue = tissue[::-1] if chance(rng, 0.5) else tissue * float(rng.uniform(0, 0.08))
            mask[index] = NOT_GRADABLE
        bscans[index] = _scan(rng, tissue, rpe[index], depth, scanner)
        if margin:
            # Averaged frames overlap less and less toward the margin, so its edge may be soft.
            edge = raster.ascans - 1 - int(rng.integers(margin // 2, margin + 1))
            kept = ramp(np.arange(raster.ascans), edge, edge - log_uniform(rng, 1, 12))
            bscans[index] = bscans[index] * kept
            mask[index, kept < 0.4] = NOT_GRADABLE

    fovea_px = (
        float(-raster.y_um[0, 0] / raster.bscan_um),
        float(-raster.x_um[0, 0] / raster.ascan_um),
    )
    volume = Volume(
        bscans,
        raster.ascan_um,
        DEPTH_UM,
        np.arange(raster.bscans) * raster.bscan_um,
        order_known=True,
        eye="OD",
        fovea_px=fovea_px,
        sources=Sources("simulated", "simulated", "simulated", "simulated"),
    )
    return SimulatedVolume(volume, mask, rpe, anatomy.drusen_rows, np.stack(lines))


def _curve(rng: Rng, raster: Raster, depth: int) -> np.ndarray:
    """The RPE's row: tilted and bowed, with eye movement between B-scans."""
    along = np.linspace(-1, 1, raster.ascans, dtype=np.float32)
    steepness = 0.2 if chance(rng, 0.15) else 0.06
    shape = depth * steepness * (rng.normal() * along - abs(rng.normal()) * (along**2 - 0.33))
    movement = rng.normal(0, 3, (raster.bscans, 1))
    return (0.56 * depth + shape + movement + raster.noise(rng, 700)).astype(np.float32)


def _scan(
    rng: Rng, tissue: np.ndarray, rpe: np.ndarray, depth: int, scanner: _Scanner
) -> np.ndarray:
    """Bend the tissue to the eye's curve and add noise, which is linear before the fourth root."""
    fading = ramp(HEIGHTS, HEIGHTS[-1], HEIGHTS[-30]) * ramp(HEIGHTS, HEIGHTS[0], HEIGHTS[10])
    rows = (np.arange(depth, dtype=np.float32)[:, None] - rpe) / scanner.depth_scale + ROWS_ABOVE
    bent = blur(sample_rows(np.maximum(tissue, 0) * fading, rows), *scanner.blur_px)
    linear = (bent / 200) ** (4 * scanner.gamma)
    grain = smooth_noise(rng, linear.shape, (2, 1))
    linear += grain * np.hypot(scanner.speckle * linear, (scanner.noise_grey / 200) ** 4)
    return np.minimum(200 * np.sqrt(np.sqrt(np.maximum(linear, 0))), 255)
