"""Simulate an autofluorescence image and its labels: retina first, then the camera."""

from dataclasses import dataclass

import numpy as np

from tf_retina.measure.touching import separate_flecks
from tf_retina.scans import LESION, NO_LESION, NOT_GRADABLE, FundusImage, Sources
from tf_retina.simulate.fields import Rng, chance, ramp
from tf_retina.simulate.fleck_shapes import draw_flecks
from tf_retina.simulate.fundus_camera import draw_camera, photograph
from tf_retina.simulate.fundus_retina import (
    FOVEA_UM,
    draw_atrophy,
    draw_disc,
    draw_macula,
    place_vessels,
)
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.sittings import Sitting
from tf_retina.simulate.vessels import Vessels

# Two flecks are two where the brightness between them dips under this share of their peaks.
_CORE_LEVEL = 0.75
_MIN_DIAMETER_UM = 60.0
_MIN_EXCESS = 0.15


@dataclass(frozen=True)
class SimulatedImage:
    """An image with (y, x) booleans. `flecks` are not yet cut apart at their `cores`."""

    image: FundusImage
    flecks: np.ndarray
    cores: np.ndarray
    atrophy: np.ndarray
    ungradable: np.ndarray

    def mask(self) -> np.ndarray:
        flecks = separate_flecks(
            self.flecks,
            self.cores,
            um_per_px=self.image.um_per_px,
            min_diameter_um=_MIN_DIAMETER_UM,
        )
        values = np.select([self.ungradable, flecks], [NOT_GRADABLE, LESION], NO_LESION)
        return values.astype(np.uint8)


def simulate_image(
    rng: Rng,
    vessels: Vessels | None,
    view: View,
    pattern: str,
    *,
    sensor_um: float = 0.0,
    lit_um: tuple[float, float] = (0.0, np.inf),
    sitting: Sitting | None = None,
) -> SimulatedImage:
    """Simulate one of `fleck_shapes.PATTERNS`, as sharp as a camera with pixels of `sensor_um`.

    One state of `rng` gives one eye, whatever `lit_um` (see `draw_flecks`) and `sitting` are.
    A sitting moves the pixels alone: the labels and the fovea stay where they are on the eye.
    """
    right_eye = chance(rng, 0.5)
    disc_um = rng.normal(-480, 330), rng.normal(4500, 280) * (1 if right_eye else -1)
    diseased = pattern != "none" or chance(rng, 0.5)
    retina, texture, mottling = draw_macula(rng, view, diseased)
    disc = draw_disc(rng, view, disc_um)
    atrophy = draw_atrophy(rng, view) if diseased and chance(rng, 0.65) else None
    inner_um = atrophy.radius_um if atrophy else rng.uniform(100, 900)
    camera = draw_camera(rng, view, max(sensor_um, view.um_per_px))
    # Only what stands clear of the mottling and the noise is a fleck that a grader could outline.
    min_excess = _MIN_EXCESS + 2.2 * mottling + camera.noise * camera.sensor_um / 22
    flecks = draw_flecks(rng, view, pattern, inner_um, min_excess, lit_um)

    # The retina round the disc is spared in Stargardt disease.
    shown = ramp(view.distance_um(disc_um), disc.radius_um + 400, disc.radius_um + 430)
    if atrophy:
        shown *= ramp(atrophy.cover, 0.4, 0.3)
    retina *= 1 + flecks.excess * shown + texture * (1 - ramp(flecks.profile * shown, 0.1, 0.7))
    for patch in filter(None, (atrophy, disc)):
        retina += (patch.rim - 1) * retina
        retina += (patch.brightness - retina) * patch.cover
    darkness = place_vessels(rng, view, vessels, disc_um)
    if atrophy and chance(rng, 0.5):
        darkness *= 1 - atrophy.cover
    retina *= 1 - rng.uniform(0.5, 0.8) * darkness
    # A vessel over a fleck cuts it in two, as it did for the grader in Charng et al.
    profile = flecks.profile * shown * ramp(darkness, 0.65, 0.15)

    if sitting:
        rng, retina = sitting.rng, sitting.see(retina, view)
    pixels, unseen = photograph(rng, view, camera, retina)
    ungradable = unseen | (disc.cover > 0.25)
    image = FundusImage(
        pixels,
        view.um_per_px,
        eye="OD" if right_eye else "OS",
        fovea_px=view.to_px(FOVEA_UM),
        sources=Sources("simulated", "simulated", "simulated"),
    )
    return SimulatedImage(
        image,
        flecks=(profile > 0.5) & ~ungradable,
        cores=(profile > _CORE_LEVEL) & ~ungradable,
        atrophy=(atrophy.cover > 0.55) & ~ungradable if atrophy else np.zeros(view.shape, bool),
        ungradable=ungradable,
    )
