"""Reshape a healthy, flattened B-scan to a simulated anatomy, keeping its own speckle."""

from typing import Any

import numpy as np

from tf_retina.prepare.filters import blur, sample_rows
from tf_retina.simulate.ez_anatomy import Anatomy
from tf_retina.simulate.fields import Rng, bell, ramp, smooth_noise
from tf_retina.simulate.oct_backgrounds import HEIGHTS, ROWS_ABOVE, OctBackground

# Heights and thicknesses in rows, as seen in healthy Spectralis scans.
_RPE_TOP = 5.5
_EZ_HALF = 2.5
_INNER_SEGMENTS = 6.5
_OUTER = slice(ROWS_ABOVE - 40, ROWS_ABOVE + 4)


def render_tissue(rng: Rng, background: OctBackground, eye: Anatomy) -> np.ndarray:
    """One flattened B-scan before noise. `eye` holds that B-scan's row of each map."""
    pixels, surface = _move_layers(_fade_layers(background, eye), background, eye)
    grain = 1 + 0.09 * smooth_noise(rng, pixels.shape, (2, 1))
    retina = ramp(HEIGHTS - eye.drusen_rows, 3, 8) * ramp(HEIGHTS - surface, 0, -3)
    pixels += eye.haze * retina * np.maximum(155 - _level(pixels), 0)
    pixels = _reshape_choroid(rng, pixels, eye)
    level = _level(pixels)
    under_rpe = ramp(HEIGHTS, 3, 0) * ramp(HEIGHTS, -rng.uniform(7, 22), -rng.uniform(1, 6))
    pixels += eye.capillaris * under_rpe * np.maximum(rng.uniform(150, 190) - level, 0)
    softened = blur(level, rng.uniform(1.2, 2.6), 0) - level
    pixels += eye.rpe_softened * softened * ramp(HEIGHTS, 18, 13) * ramp(HEIGHTS, 1, 5)
    if eye.plexiform_line.any():
        height = rng.uniform(9.5, 16) + 1.5 * smooth_noise(rng, (1, len(surface)), (1, 70))
        line = bell(HEIGHTS[_OUTER], height + eye.drusen_rows, rng.uniform(1, 2.6))
        pixels[_OUTER] += eye.plexiform_line * line * (1 + rng.uniform(0, 4) * (grain[_OUTER] - 1))
    if eye.granules.any():
        outer, heights = pixels[_OUTER], HEIGHTS[_OUTER]
        specks = smooth_noise(rng, outer.shape, (rng.uniform(1.5, 3), rng.uniform(1, 2.5)))
        specks = ramp(specks + 1.5 * eye.granules - np.abs(heights - 7) / 9, 1.9, 3)
        outer += np.maximum(195 - outer, 0) * specks * ramp(eye.granules, 0, 0.1)
    if eye.drusen_rows.any():
        druse = ramp(HEIGHTS, -1, 1) * ramp(HEIGHTS - eye.drusen_rows, 1, -1)
        pixels += (rng.uniform(105, 160) * grain - pixels) * druse * ramp(eye.drusen_rows, 0, 2)
    if eye.nerve_fibre_rows.any():
        top = surface + eye.nerve_fibre_rows
        fibres = ramp(HEIGHTS - surface, -4, -1) * ramp(HEIGHTS - top, 1, -2)
        pixels += (rng.uniform(160, 205) * grain - pixels) * fibres * ramp(top - surface, 0, 3)
        surface = top
    if eye.disc_um.max() > -30:
        pixels += (_disc(rng, eye, surface) * grain - pixels) * ramp(eye.disc_um, -30, 30)
    return _cast_shadows(rng, pixels, eye, surface, grain)


def _cast_shadows(
    rng: Rng, pixels: np.ndarray, eye: Anatomy, surface: np.ndarray, grain: np.ndarray
) -> np.ndarray:
    """A vessel is bright, trails scattered light, and shades the EZ more than what lies deeper."""
    shade = (1 - eye.transmission) * ramp(HEIGHTS - surface, -8, -25)
    shade -= (
        eye.vessel * rng.uniform(0, 0.45) * ramp(HEIGHTS, 16, 0) * ramp(eye.transmission, 0, 0.15)
    )
    pixels = pixels * (1 - np.maximum(shade, 0))
    bottom = np.maximum(surface - rng.uniform(20, 50), 24)
    body = ramp(HEIGHTS - surface, 0, -4) * ramp(HEIGHTS - bottom, -10, 10)
    return pixels + np.maximum(rng.uniform(110, 170) * grain - pixels, 0) * body * eye.vessel


def _reshape_choroid(rng: Rng, pixels: np.ndarray, eye: Anatomy) -> np.ndarray:
    """More light brightens the choroid's stroma, up to the RPE's grey, but not its vessels."""
    choroid, heights = pixels[ROWS_ABOVE - 1 :], HEIGHTS[ROWS_ABOVE - 1 :]
    level = _level(choroid)
    size_px = rng.uniform(4, 12), rng.uniform(2, 8)
    stroma = ramp(smooth_noise(rng, choroid.shape, size_px) - heights / 25, 1.6, -0.2)
    gain = (eye.choroid_gain - 1) * ramp(heights, 1, -rng.uniform(2, 6)) * (1.5 * stroma - 0.2)
    choroid += np.minimum(gain * level, np.maximum(195 - level, 0))
    return pixels


def _fade_layers(background: OctBackground, eye: Anatomy) -> np.ndarray:
    """Blend the outer bands toward the same A-scan's nuclear layer, so that no smoothness tells."""
    pixels = background.pixels.copy()
    heights = HEIGHTS[_OUTER]
    over_ez = heights - background.ez
    nuclear_heights = np.round(background.ez) + 10 + np.abs(heights % 12 - 6)
    filler = sample_rows(pixels, ROWS_ABOVE - nuclear_heights)
    filler *= 1 + (eye.debris - 1) * ramp(over_ez, 9, 0)

    # An EZ that is dim already is dimmed less, so that whatever is labelled present can be seen.
    contrast = sample_rows(pixels, ROWS_ABOVE - background.ez[None]).mean() - filler.mean()
    ez_faded = np.clip(eye.ez_faded, 0, 1) ** float(np.clip(115 / max(contrast, 1), 0.9, 2) ** 2)
    in_ez, in_elm = ramp(over_ez, -4, -2), ramp(over_ez, 3.5, 5)
    faded = eye.tips_faded + (ez_faded - eye.tips_faded) * in_ez
    faded += (eye.elm_faded - faded) * in_elm
    faded *= ramp(heights, _RPE_TOP - 1.5, _RPE_TOP + 3) * ramp(over_ez, 11, 9)
    outer = pixels[_OUTER]
    # Averaging two speckle patterns would be smoother than either; the weights keep the variance.
    kept, added = _level(outer), _level(filler)
    speckle = (outer - kept) * np.sqrt(1 - faded) + (filler - added) * np.sqrt(faded)
    outer[:] = kept + (added - kept) * faded + speckle
    outer *= 1 - eye.rpe_faded * bell(heights, 3, 3)
    return pixels


def _level(pixels: np.ndarray) -> np.ndarray:
    return blur(pixels, 0, 3)


def line_heights(background: OctBackground, eye: Anatomy) -> np.ndarray:
    """(line, ascan): where `render_tissue` puts each of LAYER_LINES, lost or not."""
    thicknesses = [np.maximum(rows * scale, 0.05) for rows, scale in _layers(background, eye)]
    rpe, _, ez, elm, opl, _, _, surface = eye.drusen_rows + np.cumsum(thicknesses, axis=0)
    return np.stack([surface + eye.nerve_fibre_rows, opl, elm, ez, rpe, np.zeros_like(rpe)])


def _layers(background: OctBackground, eye: Anatomy) -> tuple[tuple[Any, np.ndarray], ...]:
    """From the RPE inward, each layer's healthy thickness in rows and the share that is left."""
    segments = np.maximum(background.ez - _EZ_HALF - _RPE_TOP, 0.5)
    elm_top = _RPE_TOP + segments + 2 * _EZ_HALF + _INNER_SEGMENTS
    inner = background.ilm - background.opl
    return (
        (_RPE_TOP, eye.rpe_scale),
        (segments, 1 - eye.ez_sunk),
        (2 * _EZ_HALF, eye.ez_scale),
        (_INNER_SEGMENTS, eye.inner_segment_scale),
        (background.opl - elm_top, eye.nuclear_scale),
        (0.15 * inner, eye.plexiform_scale),
        (0.2 * inner, eye.inner_nuclear_scale),
        (0.65 * inner, eye.inner_retina_scale),
    )


def _move_layers(
    pixels: np.ndarray, background: OctBackground, eye: Anatomy
) -> tuple[np.ndarray, np.ndarray]:
    """Give each layer its new thickness. Returns the pixels and the height of the surface."""
    bottom = eye.drusen_rows.copy()
    source = np.minimum(HEIGHTS, 0) + np.zeros_like(bottom)
    for thickness, scale in _layers(background, eye):
        new_thickness = np.maximum(thickness * scale, 0.05)
        source += thickness * np.clip((HEIGHTS - bottom) / new_thickness, 0, 1)
        bottom += new_thickness
    source += np.maximum(HEIGHTS - bottom, 0)
    return sample_rows(pixels, np.abs(ROWS_ABOVE - source)), bottom


def _disc(rng: Rng, eye: Anatomy, surface: np.ndarray) -> np.ndarray:
    """Tissue with no layers, fading with depth under a cup."""
    cup = rng.uniform(20, 130) * ramp(eye.disc_um, rng.uniform(0, 200), rng.uniform(350, 800))
    under = surface - cup - HEIGHTS
    shape = under.shape
    tissue = rng.uniform(140, 200) * np.exp(-np.maximum(under, 0) / rng.uniform(55, 160))
    tissue *= 1 + 0.12 * smooth_noise(rng, shape, (25, 4)) + 0.08 * smooth_noise(rng, shape, 5)
    return 15 + tissue * ramp(under, -2, 2)
