"""The parts of simulated autofluorescence that are not flecks, each as a factor on brightness."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.prepare.filters import blur, resize
from tf_retina.scans import Point
from tf_retina.simulate.fields import Rng, bell, chance, log_uniform, ramp
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.vessels import DISC_DISTANCE_UM, MAP_PX, MAP_UM, Vessels, draw_vessels

FOVEA_UM = (0.0, 0.0)


@dataclass(frozen=True)
class DarkPatch:
    """Atrophy or the disc: `brightness` replaces the retina's by the share `cover`."""

    cover: np.ndarray
    brightness: np.ndarray
    rim: np.ndarray  # A factor on the retina round it.
    radius_um: float


def place_vessels(rng: Rng, view: View, real: Vessels | None, disc_um: Point) -> np.ndarray:
    """Vessel darkness from 0 to 1. Drawn vessels fill whatever a real tree does not reach."""
    along = np.array(disc_um[::-1]) / DISC_DISTANCE_UM
    across = np.array([-along[1], along[0]]) * rng.choice([-1, 1]) * rng.uniform(0.9, 1.1)
    # Warp at the map's own scale and then shrink, so that thin vessels fade and do not alias.
    side_px = round(view.side_px * view.um_per_px / max(MAP_UM, view.um_per_px / 2))
    to_view = side_px / view.side_px
    linear = np.column_stack([along, across]) * MAP_UM / view.um_per_px * to_view
    shift = (np.array(view.to_px(FOVEA_UM)[::-1]) + 0.5) * to_view - linear @ np.full(2, MAP_PX / 2)

    def warp(layer: np.ndarray) -> np.ndarray:
        move = np.column_stack([linear * MAP_PX / len(layer), shift])
        warped = cv2.warpAffine(layer, move, (side_px, side_px))
        return resize(warped, view.shape).astype(np.float32) / 255

    darkness = warp(real.darkness) if real else np.zeros(view.shape, np.float32)
    unknown = 1 - warp(real.known) if real else np.ones(view.shape, np.float32)
    if unknown.mean() > 0.03:
        soft_px = rng.uniform(6, 16) / view.um_per_px
        darkness += unknown * blur(warp(draw_vessels(rng).darkness), soft_px, soft_px)
    return np.minimum(darkness, 1) * ramp(view.distance_um(FOVEA_UM), 300, 800)


def draw_macula(rng: Rng, view: View, diseased: bool) -> tuple[np.ndarray, np.ndarray, float]:
    """Broad brightness; grain and mottling, as a share of it; and their SD."""
    # Broad pigment and disease are only roughly centred; the small foveal spot is exactly so.
    radius_um = view.distance_um(tuple(rng.normal(0, 170, 2)), squash=rng.uniform(1, 1.25))
    factor = 1 - rng.uniform(0.03, 0.6) * bell(radius_um, 0, rng.uniform(400, 1100))
    factor *= 1 - rng.uniform(-0.25, 0.6) * bell(
        view.distance_um(FOVEA_UM), 0, rng.uniform(80, 300)
    )
    if chance(rng, 0.3):
        # Pigment with an edge to it, and not quite centred.
        edge_um = rng.uniform(700, 1700)
        pigment = ramp(view.distance_um(tuple(rng.normal(0, 200, 2))), 1.3 * edge_um, 0.6 * edge_um)
        factor *= 1 - rng.uniform(0.1, 0.4) * pigment
    grain = rng.uniform(0.005, 0.035)
    texture = grain * view.noise(rng, log_uniform(rng, 35, 120))
    texture += rng.uniform(0, 0.035) * view.noise(rng, log_uniform(rng, 350, 1200))
    # Faint spots, too dim to be flecks.
    texture += rng.uniform(0, 0.1) * ramp(view.noise(rng, log_uniform(rng, 70, 200)), 1, 2.5)
    if not diseased:
        return factor, texture, grain

    extent_um = log_uniform(rng, 700, 7000)
    zone = ramp(
        radius_um + 0.12 * extent_um * view.noise(rng, 1500), 1.3 * extent_um, 0.6 * extent_um
    )
    factor *= 1 + rng.uniform(-0.2, 0.45) * zone
    if chance(rng, 0.35):
        ring_um = rng.uniform(500, 2000)
        factor *= 1 + rng.uniform(0.1, 0.5) * bell(
            radius_um, ring_um, rng.uniform(0.15, 0.4) * ring_um
        )
    mottling = rng.uniform(0, 0.065)
    mottle = view.noise(rng, log_uniform(rng, 70, 200))
    # Mottling is mostly dark: pigment that has gone, between patches of ordinary brightness.
    dark = rng.uniform(0, 0.3) * ramp(-mottle, 0.3, 1.8) * zone
    return factor, texture + mottling * mottle * zone - dark, float(np.hypot(grain, mottling))


def draw_atrophy(rng: Rng, view: View) -> DarkPatch:
    """A lobed central patch, with satellites, choroid showing through and often a bright rim."""
    radius_um = rng.uniform(2000, 4200) if chance(rng, 0.12) else log_uniform(rng, 250, 2600)
    centre_um = rng.normal(0, 25 + 0.05 * radius_um, 2)
    inside_um = radius_um - view.distance_um(tuple(centre_um), squash=rng.uniform(0.95, 1.35))
    inside_um += rng.uniform(0.02, 0.13) * radius_um * view.noise(rng, 0.7 * radius_um)
    inside_um += rng.uniform(5, 45) * view.noise(rng, 200)
    edge_um = (
        log_uniform(rng, 15, 70)
        if chance(rng, 0.65)
        else min(rng.uniform(0.2, 0.7) * radius_um, 700)
    )
    rim = bell(inside_um, -edge_um, rng.uniform(90, 300)) * rng.uniform(0, 0.25) * chance(rng, 0.6)
    if chance(rng, 0.3):
        spots = view.noise(rng, rng.uniform(400, 900)) - 1.5 + np.minimum(inside_um / 1500, 0)
        inside_um = np.maximum(inside_um, 350 * spots)
    cover = ramp(inside_um, -edge_um, edge_um)

    level = log_uniform(rng, 0.07, 0.62)
    streaks = bell(view.noise(rng, rng.uniform(350, 800)), 0, 0.25)
    texture = rng.uniform(0, 0.35) * streaks + rng.uniform(0, 0.2) * view.noise(rng, 450)
    texture += rng.uniform(0.02, 0.2) * view.noise(rng, log_uniform(rng, 50, 150))
    pigment = 1 - rng.uniform(0, 0.5) * bell(view.distance_um(FOVEA_UM), 0, 400)
    return DarkPatch(cover, np.clip(level * (1 + texture) * pigment, 0, 0.85), 1 + rim, radius_um)


def draw_disc(rng: Rng, view: View, disc_um: Point) -> DarkPatch:
    """The disc, with the atrophy, bright crescent and bright spots that it may have."""
    radius_um = rng.uniform(680, 1020)
    inside_um = radius_um - view.distance_um(disc_um, squash=rng.uniform(0.8, 1.02))
    inside_um += 25 * view.noise(rng, 700)
    if chance(rng, 0.25):
        inside_um += rng.uniform(100, 450) * ramp(view.noise(rng, 1600), -0.8, 1.2)
    edge_um = log_uniform(rng, 25, 200)
    texture = 0.12 * view.noise(rng, 300) + rng.uniform(0, 0.8) * ramp(
        view.noise(rng, 200), 1.5, 2.5
    )
    crescent = bell(inside_um, -edge_um - rng.uniform(0, 180), rng.uniform(35, 100))
    crescent *= ramp(view.noise(rng, log_uniform(rng, 250, 900)), -0.5, 1)
    rim = 1 + rng.uniform(0.1, 0.7) * chance(rng, 0.45) * crescent
    rim *= 1 - rng.uniform(0, 0.4) * ramp(inside_um, -1500, 0)
    brightness = log_uniform(rng, 0.1, 0.55) * (1 + texture)
    return DarkPatch(ramp(inside_um, -edge_um, edge_um), brightness, rim, radius_um)
