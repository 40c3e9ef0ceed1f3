"""Simulated training examples for the fleck and landmark networks, prepared as real images are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from tf_retina.prepare.filters import resize
from tf_retina.prepare.fundus import CANVAS_PX, FLECK_UM, LANDMARK_UM, on_canvas, prepare_fundus
from tf_retina.scans import UM_PER_DEGREE
from tf_retina.simulate.fields import Rng, bell, chance, log_uniform, pick
from tf_retina.simulate.fleck_shapes import PATTERNS
from tf_retina.simulate.fundus_images import SimulatedImage, simulate_image
from tf_retina.simulate.fundus_retina import FOVEA_UM
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.vessels import Vessels

_PATCH_PX = 160
FOVEA_SIGMA_UM = 300


def simulate_patches(rng: Rng, backgrounds: Sequence[Vessels]) -> Iterator[dict[str, np.ndarray]]:
    """Tiles of one image, with labels for flecks and their cores."""
    view = View(
        4 * _PATCH_PX, FLECK_UM, (rng.normal(0, 1200), rng.normal(0, 1800)), chance(rng, 0.2)
    )
    pattern = str(rng.choice(PATTERNS, p=(0.16, 0.24, 0.34, 0.26)))
    sensor_um = FLECK_UM if chance(rng, 0.55) else rng.uniform(FLECK_UM, 34)
    simulated = simulate_image(
        rng, _vessels(rng, backgrounds, 0.7), view, pattern, sensor_um=sensor_um
    )
    image = simulated.image
    if chance(rng, 0.25):
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))]
        saved = cv2.imdecode(cv2.imencode(".jpg", image.pixels, quality)[1], cv2.IMREAD_GRAYSCALE)
        image = replace(image, pixels=np.asarray(saved))
    pixels = prepare_fundus(image).fine
    labels = np.stack([simulated.flecks, simulated.cores], axis=-1).astype(np.uint8) * 255
    for index, (row, column) in enumerate(rng.permutation(list(np.ndindex(4, 4))) * _PATCH_PX):
        tile = slice(row, row + _PATCH_PX), slice(column, column + _PATCH_PX)
        if index < 5 or labels[tile].any() or 0 < simulated.ungradable[tile].mean() < 0.5:
            yield {"pixels": pixels[tile], "labels": labels[tile]}


def simulate_overviews(rng: Rng, backgrounds: Sequence[Vessels]) -> Iterator[dict[str, np.ndarray]]:
    """One whole field, with labels for the fovea, what is gradable, and atrophy."""
    wide = chance(rng, 0.5)
    field_deg = rng.uniform(50, 56) if wide else rng.uniform(20, 36)
    um_per_px = LANDMARK_UM / 2
    side_px = min(2 * round(field_deg * UM_PER_DEGREE / LANDMARK_UM), 2 * CANVAS_PX)
    spread_um = (1500 if wide else 550) * (3.5 if chance(rng, 0.12) else 1)
    view = View(
        side_px, um_per_px, (rng.normal(0, 0.6 * spread_um), rng.normal(0, spread_um)), wide
    )
    pattern = str(rng.choice(PATTERNS, p=(0.4, 0.2, 0.2, 0.2)))
    simulated = simulate_image(rng, _vessels(rng, backgrounds, 0.5), view, pattern)
    if chance(rng, 0.03):
        simulated = _without_retina(rng, simulated, view)
    pixels = prepare_fundus(simulated.image).coarse
    fovea = bell(view.distance_um(FOVEA_UM), 0, FOVEA_SIGMA_UM) * ~simulated.ungradable
    maps = np.stack([fovea, ~simulated.ungradable, simulated.atrophy], axis=-1, dtype=np.float32)
    labels = resize(np.round(255 * maps).astype(np.uint8), pixels.shape)
    yield {
        "pixels": on_canvas(pixels[..., None], multiple=CANVAS_PX)[0],
        "labels": on_canvas(labels, multiple=CANVAS_PX)[0],
    }


def _without_retina(rng: Rng, simulated: SimulatedImage, view: View) -> SimulatedImage:
    """The same field with nothing in it but light and noise, none of it gradable."""
    light = 1 + rng.uniform(0, 0.2) * chance(rng, 0.5) * view.noise(rng, 5000)
    light += rng.uniform(0, 0.4) ** 2 * 3 * view.noise(rng, view.um_per_px)
    grey = np.clip(log_uniform(rng, 5, 255) * light, 0, 255) * (simulated.image.pixels > 0)
    nowhere = np.zeros(view.shape, bool)
    image = replace(simulated.image, pixels=grey.astype(np.uint8))
    return SimulatedImage(image, nowhere, nowhere, nowhere, ~nowhere)


def _vessels(rng: Rng, backgrounds: Sequence[Vessels], real_share: float) -> Vessels | None:
    real = backgrounds and chance(rng, real_share)
    return pick(rng, backgrounds) if real else None
