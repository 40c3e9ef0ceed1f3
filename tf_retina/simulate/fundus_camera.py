"""What the camera does to simulated autofluorescence: light, blur, noise, margins and marks."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.prepare.filters import blur, resize
from tf_retina.simulate.fields import Rng, chance, log_uniform, ramp
from tf_retina.simulate.fundus_view import View

_DEEP_SHADOW = 0.24


@dataclass(frozen=True)
class Camera:
    """
    Attributes:
        noise: SD of a well-lit sensor pixel, as a share of its brightness.
        light: (y, x) from 0 to about 1.
        speckled: (y, x) from 0 to 1, where so few frames were averaged that noise takes over.
        outside: (y, x) booleans, True where the field is black.
    """

    sensor_um: float
    noise: float
    light: np.ndarray
    speckled: np.ndarray
    outside: np.ndarray


def draw_camera(rng: Rng, view: View, sensor_um: float) -> Camera:
    half_um = view.side_px * view.um_per_px / 2

    def from_point(distance: float) -> np.ndarray:
        """Distance from a point that far from the middle, both in half fields."""
        angle = rng.uniform(0, 2 * np.pi)
        offset_um = distance * half_um * np.array([np.sin(angle), np.cos(angle)])
        return view.distance_um(tuple(view.centre_um + offset_um)) / half_um

    vignetting = rng.uniform(0, 1.0 if view.round_field else 0.45)
    light = np.exp(-vignetting * from_point(abs(rng.normal(0, 0.35))) ** 2)
    light *= 1 + 0.06 * view.noise(rng, 4000)
    if chance(rng, 0.2):
        # An eyelid or the pupil's edge: a shadow that comes in from outside the field.
        distance = from_point(2) + 0.06 * view.noise(rng, 3000)
        reach, soft = 1 + 1.4 * rng.random() ** 2, rng.uniform(0.08, 0.4)
        light *= 1 - rng.uniform(0.7, 0.95) * ramp(distance, reach + soft, reach - soft)
    rim = 1.08 if view.round_field else 1.3
    speckled = ramp(from_point(0.15), rim - rng.uniform(0.08, 0.25), rim) * chance(rng, 0.3)

    outside = np.zeros(view.shape, bool)
    if view.round_field:
        outside |= from_point(0) > rng.uniform(0.98, 1.03)
    elif chance(rng, 0.25):
        steps = np.arange(view.side_px) / view.side_px
        rows, columns = (steps[:: rng.choice([-1, 1])] < rng.uniform(0, 0.14) for _ in "yx")
        outside |= rows[:, None] | columns
    return Camera(sensor_um, log_uniform(rng, 0.012, 0.2), light, speckled, outside)


def photograph(
    rng: Rng, view: View, camera: Camera, retina: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """8-bit pixels, and booleans for where the retina cannot be seen in them."""
    soft_px = log_uniform(rng, 4, 20) / view.um_per_px
    signal = blur(retina * camera.light, soft_px, soft_px)
    if chance(rng, 0.3):
        # Sharpening leaves bright seams beside vessels, which are not flecks.
        wide_px = rng.uniform(30, 80) / view.um_per_px
        signal += rng.uniform(0.2, 0.9) * (signal - blur(signal, wide_px, wide_px))
    shape = (round(view.side_px * view.um_per_px / camera.sensor_um),) * 2
    signal = np.maximum(resize(signal, shape), 0)

    noise = camera.noise * (1 + rng.uniform(0, 1) * (1 - camera.light) ** 2) + 0.5 * camera.speckled
    noise = resize(noise, shape) * (0.25 + 0.75 * np.sqrt(signal))
    signal = np.maximum(signal + noise * _grain(rng, shape), 0) ** rng.uniform(0.8, 1.2)
    haze = rng.uniform(0, 0.15)
    grey = rng.uniform(55, 190) * (haze + (1 - haze) * signal)
    grey = np.where(grey > 210, 210 + 45 * np.tanh((grey - 210) / 50), grey)
    pixels = resize(np.clip(grey, 0, 255).astype(np.uint8), view.shape)
    pixels[camera.outside] = 0

    unseen = camera.outside | (camera.light < _DEEP_SHADOW) | (camera.speckled > 0.5)
    for in_corner, probability in ((True, 0.4), (False, 0.3)):
        if chance(rng, probability):
            unseen |= _draw_mark(rng, view, pixels, in_corner=in_corner)
    return pixels, unseen


def _grain(rng: Rng, shape: tuple[int, ...]) -> np.ndarray:
    """Noise with SD about 1. It may run along the scan lines, and lean to bright specks."""
    grain = rng.standard_normal(shape, np.float32)
    if chance(rng, 0.6):
        grain = blur(grain, rng.uniform(0.1, 0.65), rng.uniform(0.3, 0.8))
        grain /= grain.std()
    return grain + rng.uniform(0, 0.15) * (grain**2 - 1)


def _draw_mark(rng: Rng, view: View, pixels: np.ndarray, *, in_corner: bool) -> np.ndarray:
    """Draw the scale mark, or a ruler along an edge. Returns the box that it covers."""
    side, unit = view.side_px, rng.choice([5.7, 11.5]) / view.um_per_px
    ink = np.zeros_like(pixels)
    left, inset = (round(rng.uniform(-3, 30) * unit) for _ in "xy")
    bottom = side - 1 - inset
    arm, thickness = max(2, round(200 / view.um_per_px)), max(1, round(2 * unit))
    if in_corner:
        corner = np.array([[left, bottom - arm], [left, bottom], [left + arm, bottom]])
        cv2.polylines(ink, [corner], False, (255,), thickness)
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(ink, "200 um", (left + 4, bottom - 4), font, 0.45 * unit, (255,))
    else:
        ticks = int(rng.integers(side // 2)) + 2 * arm * np.arange(rng.integers(2, 6))
        cv2.line(ink, (int(ticks[0]), bottom), (int(ticks[-1]), bottom), (255,), thickness)
        tick_width = thickness * int(rng.integers(1, 4))
        for tick in ticks.tolist():
            reach = arm // 5
            cv2.line(ink, (tick, bottom - reach), (tick, bottom + reach), (255,), tick_width)
        ink = np.ascontiguousarray(np.rot90(ink, int(rng.integers(4))))
    # An export that has been resized has a soft, grey mark.
    soft_px = rng.uniform(0, 30) * chance(rng, 0.6) / view.um_per_px
    pixels += (np.minimum(blur(ink, soft_px, soft_px) / 160, 1) * (255 - pixels)).astype(np.uint8)
    x, y, width, height = cv2.boundingRect(ink)
    margin = max(2, round(60 / view.um_per_px))
    box = np.zeros(view.shape, bool)
    box[max(0, y - margin) : y + height + margin, max(0, x - margin) : x + width + margin] = True
    return box
