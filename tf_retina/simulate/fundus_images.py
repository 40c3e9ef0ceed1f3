"""Simulate an autofluorescence image and its labels: retina first, then the camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.measure.touching import separate_flecks
from tf_retina.prepare.filters import blur, resize
from tf_retina.scans import LESION, NO_LESION, NOT_GRADABLE, FundusImage, Sources
from tf_retina.simulate.fields import Rng, chance, log_uniform, ramp
from tf_retina.simulate.fleck_shapes import draw_flecks
from tf_retina.simulate.fundus_retina import (
    FOVEA_UM,
    draw_atrophy,
    draw_disc,
    draw_macula,
    place_vessels,
)
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.vessels import Vessels

# Two flecks are two where the brightness between them dips under this share of their peaks.
_CORE_LEVEL = 0.75
_MIN_DIAMETER_UM = 50.0
_DEEP_SHADOW = 0.27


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
    rng: Rng, vessels: Vessels | None, view: View, pattern: str, *, sensor_um: float = 0.0
) -> SimulatedImage:
    """Simulate one of `fleck_shapes.PATTERNS`, as sharp as a camera with pixels of `sensor_um`."""
    right_eye = chance(rng, 0.5)
    disc_um = rng.normal(-480, 330), rng.normal(4500, 280) * (1 if right_eye else -1)
    diseased = pattern != "none" or chance(rng, 0.5)
    retina, mottling = draw_macula(rng, view, diseased)
    disc = draw_disc(rng, view, disc_um)
    atrophy = draw_atrophy(rng, view) if diseased and chance(rng, 0.65) else None
    inner_um = atrophy.radius_um if atrophy else rng.uniform(100, 900)
    flecks = draw_flecks(rng, view, pattern, inner_um, min_excess=0.1 + 2.2 * mottling)

    # The retina round the disc is spared in Stargardt disease.
    shown = ramp(view.distance_um(disc_um), disc.radius_um + 150, disc.radius_um + 300)
    retina *= 1 + flecks.excess * shown
    for patch in filter(None, (atrophy, disc)):
        retina += (patch.rim - 1) * retina
        retina += (patch.brightness - retina) * patch.cover
        shown *= 1 - patch.cover
    darkness = place_vessels(rng, view, vessels, disc_um)
    retina *= 1 - rng.uniform(0.35, 0.8) * darkness
    # A vessel over a fleck cuts it in two, as it did for the grader in Charng et al.
    profile = flecks.profile * shown * ramp(darkness, 0.65, 0.15)

    light, outside = _illumination(rng, view)
    pixels = _photograph(rng, view, retina, light, max(sensor_um, view.um_per_px))
    pixels[outside] = 0
    if chance(rng, 0.3):
        outside |= _draw_scale_mark(rng, view, pixels)
    ungradable = outside | (light < _DEEP_SHADOW) | (disc.cover > 0.25)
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
        atrophy=(atrophy.cover > 0.6) & ~ungradable if atrophy else np.zeros(view.shape, bool),
        ungradable=ungradable,
    )


def _illumination(rng: Rng, view: View) -> tuple[np.ndarray, np.ndarray]:
    """Light from 0 to about 1, and where the field is black."""
    half_um = view.side_px * view.um_per_px / 2
    brightest_um = np.add(view.centre_um, rng.normal(0, 0.25 * half_um, 2))
    off_centre = view.distance_um(tuple(brightest_um)) / half_um
    light = np.exp(-rng.uniform(0, 1.0 if view.round_field else 0.45) * off_centre**2)
    light *= 1 + 0.06 * view.noise(rng, 4000)
    if chance(rng, 0.2):
        # An eyelid or the pupil's edge: a shadow that comes in from outside the field.
        angle = rng.uniform(0, 2 * np.pi)
        source_um = np.add(view.centre_um, 2 * half_um * np.array([np.sin(angle), np.cos(angle)]))
        distance = view.distance_um(tuple(source_um)) / half_um + 0.06 * view.noise(rng, 3000)
        reach, soft = 1 + 1.4 * rng.random() ** 2, rng.uniform(0.08, 0.4)
        light *= 1 - rng.uniform(0.7, 0.95) * ramp(distance, reach + soft, reach - soft)

    outside = np.zeros(view.shape, bool)
    if view.round_field:
        outside |= view.distance_um(view.centre_um) > half_um * rng.uniform(0.98, 1.03)
    elif chance(rng, 0.25):
        rows, columns = (
            np.arange(view.side_px) < view.side_px * rng.uniform(0, 0.14) for _ in "yx"
        )
        outside |= rows[:: rng.choice([-1, 1]), None] | columns[:: rng.choice([-1, 1])]
    return light, outside


def _photograph(
    rng: Rng, view: View, retina: np.ndarray, light: np.ndarray, sensor_um: float
) -> np.ndarray:
    soft_px = log_uniform(rng, 4, 20) / view.um_per_px
    signal = blur(retina * light, soft_px, soft_px)
    if chance(rng, 0.3):
        # Sharpening leaves bright seams beside vessels, which are not flecks.
        wide_px = rng.uniform(30, 80) / view.um_per_px
        signal += rng.uniform(0.2, 0.9) * (signal - blur(signal, wide_px, wide_px))
    shape = (round(view.side_px * view.um_per_px / sensor_um),) * 2
    signal, light = np.maximum(resize(signal, shape), 0), resize(light, shape)

    # Fewer frames are averaged toward a dark edge, so noise grows there.
    noise = log_uniform(rng, 0.012, 0.11) * min(1.2, (20 / sensor_um) ** 0.5)
    noise = noise * (0.35 + 0.65 * np.sqrt(signal)) * (1 + rng.uniform(0, 1.6) * (1 - light) ** 2)
    grain = rng.standard_normal(shape, np.float32)
    if chance(rng, 0.5):
        grain = 1.7 * blur(grain, 0.55, 0.55)
    signal = np.maximum(signal + noise * grain, 0) ** rng.uniform(0.8, 1.2)
    haze = rng.uniform(0, 0.15)
    grey = rng.uniform(60, 200) * (haze + (1 - haze) * signal)
    grey = np.where(grey > 200, 200 + 55 * np.tanh((grey - 200) / 70), grey)
    return resize(np.clip(grey, 0, 255).astype(np.uint8), view.shape)


def _draw_scale_mark(rng: Rng, view: View, pixels: np.ndarray) -> np.ndarray:
    """Draw the device's scale mark in the lower left corner, and return the box that it covers."""
    unit = view.side_px / rng.choice([768, 1536])
    left, bottom = round(rng.uniform(6, 20) * unit), view.side_px - round(rng.uniform(6, 20) * unit)
    arm, grey = max(2, round(200 / view.um_per_px)), (rng.uniform(200, 255),)
    corner = np.array([[left, bottom - arm], [left, bottom], [left + arm, bottom]])
    ink = np.zeros_like(pixels)
    cv2.polylines(ink, [corner], False, grey, max(1, round(2 * unit)))
    cv2.putText(ink, "200 um", (left + 4, bottom - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.45 * unit, grey)
    np.maximum(pixels, ink, out=pixels)
    x, y, width, height = cv2.boundingRect(ink)
    box = np.zeros(view.shape, bool)
    box[max(0, y - 2) : y + height + 2, max(0, x - 2) : x + width + 2] = True
    return box
