"""What each A-scan of a simulated eye looks like: its loss, and what resembles loss and is not."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from tf_retina.simulate.ez_maps import FAR_UM, Raster, draw_loss_map
from tf_retina.simulate.fields import Rng, bell, chance, log_uniform, ramp

DISC_UM = (-300.0, 4400.0)


@dataclass
class Anatomy:
    """(bscan, ascan) maps. Shares run from 0 to 1; scales are 1 in the background's own eye."""

    loss_um: np.ndarray  # Distance into the loss.
    disc_um: np.ndarray  # Distance into the disc.
    peripapillary_um: np.ndarray  # Distance into the disc and the atrophy round it.
    ez_faded: np.ndarray  # Share of the EZ's brightness that is gone.
    tips_faded: np.ndarray  # The same for the outer segments, between EZ and RPE.
    elm_faded: np.ndarray
    debris: np.ndarray  # Brightness of what replaces them, as a multiple of the nuclear layer's.
    ez_sunk: np.ndarray  # Share of the way from the EZ's own height down to the RPE.
    ez_scale: np.ndarray
    inner_segment_scale: np.ndarray
    nuclear_scale: np.ndarray
    plexiform_scale: np.ndarray
    inner_nuclear_scale: np.ndarray
    inner_retina_scale: np.ndarray
    rpe_scale: np.ndarray
    rpe_faded: np.ndarray
    rpe_softened: np.ndarray
    capillaris: np.ndarray  # How nearly the choriocapillaris is as bright as the RPE over it.
    choroid_gain: np.ndarray
    haze: np.ndarray  # Share of the way from the retina's own brightness to a light grey.
    granules: np.ndarray  # How thickly bright specks of debris lie over the RPE.
    plexiform_line: np.ndarray  # Grey levels by which it stands out, just over the RPE.
    drusen_rows: np.ndarray
    nerve_fibre_rows: np.ndarray
    transmission: np.ndarray  # Brightness left under vessels and floaters.
    vessel: np.ndarray  # 1 under the middle of a large vessel.

    def bscan(self, index: int) -> "Anatomy":
        return self.changed(lambda layer: layer[index])

    def changed(self, change: Callable[[np.ndarray], np.ndarray]) -> "Anatomy":
        return Anatomy(*(change(getattr(self, field.name)) for field in fields(self)))


def draw_anatomy(rng: Rng, raster: Raster, pattern: str, grown_um: float = 0.0) -> Anatomy:
    """A right eye with this pattern of loss, whose edge has since advanced by `grown_um`."""
    anatomy = _intact_eye(rng, raster)
    anatomy.loss_um = draw_loss_map(rng, raster, pattern) + grown_um
    if pattern != "none":
        tapers = chance(rng, {"island": 0.8, "breaks": 0.0}.get(pattern, 0.35))
        if not tapers and chance(rng, {"island": 0.0, "breaks": 0.55}.get(pattern, 0.2)):
            _add_early_loss(rng, anatomy)
        else:
            (_add_tapering_loss if tapers else _add_abrupt_loss)(rng, raster, anatomy)
            _add_late_damage(rng, raster, anatomy)
    _add_disc(rng, raster, anatomy)
    return anatomy


def _between(rng: Rng, raster: Raster, low: float, high: float, size_um: float) -> np.ndarray:
    """A map that wanders within a random part of [low, high]."""
    middle = rng.uniform(low, high)
    return np.clip(middle + 0.2 * (high - low) * raster.noise(rng, size_um), low, high)


def _intact_eye(rng: Rng, raster: Raster) -> Anatomy:
    def constant(value: float) -> np.ndarray:
        return np.full(raster.shape, value, np.float32)

    def sometimes(probability: float, low: float, high: float, size_um: float) -> np.ndarray:
        return _between(rng, raster, low, high, size_um) * chance(rng, probability)

    pit = bell(raster.distance_um(0, 0), 0, rng.uniform(330, 480))
    dimmed = sometimes(0.4, 0, 0.6, log_uniform(rng, 120, 1200))
    vessel = _vessels(rng, raster)
    return Anatomy(
        loss_um=constant(-FAR_UM),
        disc_um=constant(-FAR_UM),
        peripapillary_um=constant(-FAR_UM),
        ez_faded=dimmed,
        tips_faded=np.maximum(rng.uniform(0.5, 1.3) * dimmed, sometimes(0.35, 0, 0.7, 900)),
        elm_faded=sometimes(0.2, 0, 1, 900),
        debris=_between(rng, raster, 0.9, 1.55, 400),
        ez_sunk=_between(rng, raster, -0.35, 0.3, 2500) + sometimes(0.25, 0, 0.3, 700),
        ez_scale=constant(1),
        inner_segment_scale=_between(rng, raster, 0.8, 1.1, 2500),
        nuclear_scale=_between(rng, raster, 0.35, 1.1, 2500) + 0.3 * pit,
        plexiform_scale=1 - 0.9 * pit,
        inner_nuclear_scale=1 - 0.9 * pit,
        inner_retina_scale=_between(rng, raster, 0.5, 1.1, 3000) * (1 - 0.93 * pit),
        rpe_scale=_between(rng, raster, 0.85, 1.25, 2500),
        rpe_faded=sometimes(0.3, 0, 0.15, 600),
        rpe_softened=sometimes(0.1, 0, 0.4, 1200),
        capillaris=sometimes(0.12, 0, 0.7, 1200),
        choroid_gain=1 + sometimes(0.4, -0.2, 0.5, 1500),
        haze=sometimes(0.15, 0, 0.2, 1500),
        granules=sometimes(0.1, 0, 0.5, 900),
        plexiform_line=constant(0),
        drusen_rows=_drusen(rng, raster) * chance(rng, 0.2),
        nerve_fibre_rows=sometimes(0.4, 0, 22, 2500) * (1 - pit),
        transmission=(1 - vessel) * _floater(rng, raster),
        vessel=vessel,
    )


def _add_tapering_loss(rng: Rng, raster: Raster, eye: Anatomy) -> None:
    """The outer segments shorten until the EZ meets the RPE, which is where the loss starts."""
    loss_um = eye.loss_um
    if chance(rng, 0.3):
        # What is left of the EZ may be dim and ragged throughout, even at its full height.
        eye.ez_faded = np.maximum(eye.ez_faded, _between(rng, raster, 0.3, 0.62, 150))
        eye.tips_faded = np.maximum(eye.tips_faded, rng.uniform(0.2, 0.8))
    nearness = np.clip(1 + loss_um / log_uniform(rng, 200, 1800), 0, 1) ** rng.uniform(1, 2)
    eye.ez_sunk += (1 - eye.ez_sunk) * nearness
    merge_um = rng.uniform(30, 120)
    gone = ramp(loss_um, -merge_um, merge_um)
    eye.ez_faded = np.maximum(eye.ez_faded, rng.uniform(0, 0.42) * nearness)
    eye.ez_faded += (1 - eye.ez_faded) * gone
    eye.tips_faded = np.maximum(eye.tips_faded, rng.uniform(0, 0.4) * nearness)
    eye.tips_faded += (1 - eye.tips_faded) * gone
    eye.ez_scale = 1 - rng.uniform(0, 0.25) * nearness - 0.7 * ramp(loss_um, 0, 2 * merge_um)

    elm_um = log_uniform(rng, 80, 900)
    eye.inner_segment_scale *= 1 - rng.uniform(0, 0.35) * nearness
    eye.inner_segment_scale *= 1 - 0.9 * ramp(loss_um, -50, elm_um)
    eye.elm_faded = np.maximum(eye.elm_faded, ramp(loss_um, 0.3 * elm_um, elm_um))
    thinned = ramp(loss_um, -rng.uniform(200, 1500), rng.uniform(200, 1500))
    eye.nuclear_scale *= 1 - _between(rng, raster, 0.55, 1.15, 1500).clip(0, 1) * thinned


def _add_early_loss(rng: Rng, eye: Anatomy) -> None:
    """The EZ alone goes, under an intact ELM. The loss starts only where no peak is left of it."""
    gone = ramp(eye.loss_um, -rng.uniform(12, 50), 4)
    eye.ez_faded += (1 - eye.ez_faded) * gone
    eye.tips_faded += (1 - eye.tips_faded) * gone * np.clip(rng.uniform(-0.5, 1.3), 0, 1)
    eye.debris += rng.uniform(-0.15, 0.1) * gone
    eye.elm_faded = eye.elm_faded.clip(max=0.3)


def _add_abrupt_loss(rng: Rng, raster: Raster, eye: Anatomy) -> None:
    """The EZ fades out where it lies. The layers over it stay, or sink into the gap."""
    loss_um = eye.loss_um
    edge_um = rng.uniform(10, 45)
    gone = ramp(loss_um, -edge_um, edge_um)
    nearness = ramp(loss_um, -log_uniform(rng, 60, 700), 0)
    eye.ez_faded = np.maximum(eye.ez_faded, rng.uniform(0, 0.35) * nearness)
    eye.ez_faded += (1 - eye.ez_faded) * gone
    eye.tips_faded = np.maximum(eye.tips_faded, rng.uniform(0, 0.6) * nearness)
    eye.tips_faded += (rng.uniform(0.8, 1) - eye.tips_faded) * gone
    if chance(rng, 0.55):
        eye.elm_faded = np.maximum(eye.elm_faded, ramp(loss_um, 0, log_uniform(rng, 30, 400)))
    if chance(rng, 0.7):
        sunk = ramp(loss_um, -rng.uniform(30, 200), log_uniform(rng, 60, 500))
        sunk *= rng.uniform(0.4, 1)
        eye.ez_sunk += (1 - eye.ez_sunk) * sunk
        eye.ez_scale = 1 - 0.9 * sunk * gone
        eye.inner_segment_scale *= 1 - rng.uniform(0, 0.9) * sunk
        eye.nuclear_scale *= 1 - rng.uniform(0.2, 1) * sunk


def _add_late_damage(rng: Rng, raster: Raster, eye: Anatomy) -> None:
    """Deep in the loss the RPE thins, clumps or goes, and more light reaches the choroid."""
    start_um = rng.uniform(50, 500)
    deep = ramp(eye.loss_um, start_um, start_um + log_uniform(rng, 100, 700))
    eye.rpe_scale *= 1 + deep * _between(rng, raster, -0.35, 0.3, 300)
    eye.choroid_gain += deep * _between(rng, raster, 0, 0.7, 250)
    # A degenerate retina is more reflective, and its dark layers are less dark.
    eye.haze += ramp(eye.loss_um, -300, start_um) * _between(rng, raster, -0.25, 0.35, 700).clip(0)
    eye.granules += deep * _between(rng, raster, -0.3, 1, 700).clip(0)
    eye.rpe_softened = deep * _between(rng, raster, -0.4, 1.3, 1200).clip(0, 1)
    eye.rpe_scale *= 1 + rng.uniform(0, 0.5) * eye.rpe_softened
    if chance(rng, 0.55):
        eye.capillaris += deep * _between(rng, raster, 0.3, 1, 700)
    if chance(rng, 0.6):
        # With the outer nuclear layer gone, a faint plexiform line lies where the EZ was, and
        # the inner nuclear layer over it passes for the outer one.
        eye.plexiform_line = deep * _between(rng, raster, 8, 36, 500)
        eye.nuclear_scale += deep * (_between(rng, raster, 0.7, 1.5, 1500) - eye.nuclear_scale)
        eye.plexiform_scale *= 1 + deep * rng.uniform(0, 1.5)
        eye.inner_nuclear_scale *= 1 - deep * rng.uniform(0.3, 1)
        eye.elm_faded = np.maximum(eye.elm_faded, deep)
        eye.debris += deep * (rng.uniform(0.8, 1.15) - eye.debris)
    elif chance(rng, 0.6):
        eye.plexiform_scale *= 1 - deep * _between(rng, raster, 0.2, 0.75, 900)
        eye.inner_nuclear_scale *= 1 + deep * _between(rng, raster, 0, 0.9, 1200)
        eye.nuclear_scale *= 1 - 0.7 * deep * eye.ez_sunk.clip(0, 1)
    if chance(rng, 0.3):
        eye.rpe_scale *= 1 + 1.2 * deep * ramp(raster.noise(rng, 110), 1.2, 2.2)
    if chance(rng, 0.3):
        atrophy = deep * ramp(raster.noise(rng, 1000), -1, 0)
        eye.rpe_scale *= 1 - 0.55 * atrophy
        eye.rpe_faded += rng.uniform(0, 0.3) * atrophy
        eye.choroid_gain += 0.35 * atrophy


def _add_disc(rng: Rng, raster: Raster, eye: Anatomy) -> None:
    """The disc, the thick nerve fibres round it, and often a crescent of atrophy."""
    radius_um = rng.uniform(700, 950)
    eye.disc_um = radius_um - raster.distance_um(*DISC_UM, squash=0.92)
    crescent_um = rng.uniform(60, 550) if chance(rng, 0.5) else 60
    crescent = radius_um + 0.6 * crescent_um - raster.distance_um(*_shifted(DISC_UM, crescent_um))
    eye.peripapillary_um = np.maximum(crescent, eye.disc_um + 60)
    bare = ramp(eye.peripapillary_um, -10, 50)
    near = ramp(eye.peripapillary_um, -rng.uniform(150, 500), 60)
    eye.ez_faded = np.maximum(eye.ez_faded, bare)
    eye.tips_faded = np.maximum(eye.tips_faded, bare)
    eye.ez_sunk = np.maximum(eye.ez_sunk, np.where(near > 0, 0.7 * near + 0.3 * bare, -1))
    eye.ez_scale *= 1 - 0.9 * bare
    eye.inner_segment_scale *= 1 - 0.9 * bare
    eye.nuclear_scale *= 1 - 0.85 * near
    eye.rpe_scale *= 1 - rng.uniform(0.2, 0.6) * bare
    eye.choroid_gain += rng.uniform(0.1, 0.7) * bare
    eye.inner_retina_scale *= 1 - 0.6 * ramp(eye.disc_um, -1800, 0)
    eye.nerve_fibre_rows += rng.uniform(12, 55) * ramp(eye.disc_um, -2000, 0)


def _shifted(point_um: tuple[float, float], crescent_um: float) -> tuple[float, float]:
    """Toward the fovea, on which side the crescent is widest."""
    return point_um[0], point_um[1] - 0.4 * crescent_um


def _drusen(rng: Rng, raster: Raster) -> np.ndarray:
    size_um = log_uniform(rng, 90, 450)
    bumps = np.maximum(raster.noise(rng, size_um) - rng.uniform(0.3, 1.3), 0)
    return np.sqrt(bumps + 0.04) * size_um / rng.uniform(14, 35) * ramp(bumps, 0, 0.3)


def _vessels(rng: Rng, raster: Raster) -> np.ndarray:
    """The share of brightness that vessels take. Some run in pairs, or nearly along a B-scan."""
    clear = np.ones(raster.shape, np.float32)
    near_disc = raster.centre_um[1] > 2400
    for _ in range(rng.poisson(4 if near_disc else 2.5)):
        y_um, x_um = raster.random_point_um(rng)
        angle = rng.uniform(0, np.pi)
        across_um = (raster.y_um - y_um) * np.cos(angle) + (raster.x_um - x_um) * np.sin(angle)
        across_um += 90 * raster.noise(rng, 900)
        for offset_um in (0, rng.uniform(100, 300))[: 1 + chance(rng, 0.2)]:
            radius_um = log_uniform(rng, 12, 85)
            under = ramp(np.abs(across_um - offset_um), 1.4 * radius_um, radius_um / 2)
            clear *= 1 - min(0.85, rng.uniform(0.1, 0.4) + radius_um / 190) * under
    return 1 - clear


def _floater(rng: Rng, raster: Raster) -> np.ndarray | float:
    if not chance(rng, 0.22):
        return 1.0
    radius_um = log_uniform(rng, 120, 1300)
    distance_um = raster.distance_um(*raster.random_point_um(rng), squash=log_uniform(rng, 0.3, 2))
    return 1 - rng.uniform(0.3, 1) * ramp(distance_um, radius_um, 0.4 * radius_um)
