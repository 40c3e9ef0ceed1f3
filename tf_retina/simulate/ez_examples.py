"""Simulated training examples for the EZ networks: small cubes with their masks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tf_retina.prepare.bands import PREPARATION, prepare_bands
from tf_retina.prepare.cubes import cube_example
from tf_retina.prepare.filters import stretch
from tf_retina.prepare.layers import ASCAN_UM
from tf_retina.scans import NOT_GRADABLE
from tf_retina.simulate.ez_anatomy import DISC_UM
from tf_retina.simulate.ez_maps import PATTERNS, Raster
from tf_retina.simulate.fields import Rng, chance, log_uniform, pick
from tf_retina.simulate.oct_backgrounds import OctBackground, draw_oct_background
from tf_retina.simulate.volumes import simulate_volume

_PATTERN_SHARES = (0.16, 0.13, 0.07, 0.32, 0.12, 0.2)
_DRAWN_SHARE = 0.12
# How far the found RPE may be from the true one. Any higher, and the EZ passes for a bare RPE.
_TOO_HIGH_ROWS, _TOO_LOW_ROWS = 9, 16


def simulate_cubes(
    rng: Rng,
    backgrounds: Sequence[OctBackground],
    *,
    preparation: str = PREPARATION,
    bscans: int = 12,
) -> Iterator[dict[str, np.ndarray]]:
    """A 3 mm wide window on one eye, prepared exactly as a real volume is."""
    real = backgrounds and not chance(rng, _DRAWN_SHARE)
    background = pick(rng, backgrounds) if real else draw_oct_background(rng)
    if chance(rng, 0.1):
        centre_um = DISC_UM[0] + rng.normal(0, 600), DISC_UM[1] - rng.uniform(300, 1900)
    else:
        centre_um = rng.normal(0, 1000), rng.uniform(-2800, 1200)
    raster = Raster(bscans, 256, log_uniform(rng, 28, 260), ASCAN_UM, centre_um)
    pattern = str(rng.choice(PATTERNS, p=_PATTERN_SHARES))
    depth = 256 if preparation == PREPARATION else 496
    simulated = simulate_volume(rng, background, raster, pattern, depth=depth)
    volume = simulated.volume
    if chance(rng, 0.25):
        coarse = stretch(volume.bscans, int(rng.integers(110, 200)))
        volume = replace(volume, bscans=stretch(coarse, raster.ascans))
    bands = prepare_bands(volume)
    too_high = simulated.rpe - bands.rpe > _TOO_HIGH_ROWS + 1.2 * simulated.drusen_rows
    off_track = too_high | (bands.rpe - simulated.rpe > _TOO_LOW_ROWS)
    mask = np.where(off_track, np.uint8(NOT_GRADABLE), simulated.mask)
    yield cube_example(bands, preparation, mask, simulated.lines, raster.bscan_um)
