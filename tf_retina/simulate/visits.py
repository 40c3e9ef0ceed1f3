"""One eye at several visits, with known growth. It lies differently at each."""

from dataclasses import dataclass

import numpy as np

from tf_retina.scans import LESION, Volume
from tf_retina.simulate.ez_anatomy import draw_anatomy
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_images import SimulatedImage, simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.oct_backgrounds import draw_oct_background
from tf_retina.simulate.sittings import Sitting, sample
from tf_retina.simulate.volumes import scan_anatomy

# The eye itself is drawn on this, and each sitting's B-scans are cut from it.
_EYE = Raster(400, 400, 23.0, 23.0)


@dataclass(frozen=True)
class OctVisit:
    """`loss` is the eye's true mask, on `eye`, wherever the scan happened to lie."""

    volume: Volume
    sitting: Sitting
    loss: np.ndarray
    eye: Raster = _EYE


def sitting_of(seed: int, visit: int) -> Sitting:
    return Sitting.draw(np.random.default_rng([seed, visit + 1]))


def fundus_visit(
    seed: int, visit: int, view: View, pattern: str, lit_um: tuple[float, float]
) -> SimulatedImage:
    """Flecks are bright between the two radii. The labels are the eye's, and do not move."""
    rng, sitting = np.random.default_rng(seed), sitting_of(seed, visit)
    return simulate_image(rng, None, view, pattern, lit_um=lit_um, sitting=sitting)


def oct_visit(
    seed: int, visit: int, raster: Raster, pattern: str, grown_um: float, *, depth: int = 320
) -> OctVisit:
    rng, sitting = np.random.default_rng(seed), sitting_of(seed, visit)
    background, eye = draw_oct_background(rng), draw_anatomy(rng, _EYE, pattern, grown_um)
    y_um, x_um = sitting.on_eye_um(raster.y_um, raster.x_um)
    rows, columns = (y_um - _EYE.y_um[0]) / _EYE.bscan_um, (x_um - _EYE.x_um[:, 0]) / _EYE.ascan_um
    cut = eye.changed(lambda layer: sample(layer, rows, columns))
    volume = scan_anatomy(sitting.rng, background, raster, cut, depth=depth, faults=False).volume
    return OctVisit(volume, sitting, np.uint8(LESION) * (eye.loss_um > 0))
