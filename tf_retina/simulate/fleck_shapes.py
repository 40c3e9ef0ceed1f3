"""Draw flecks: dots, fishtails and diffuse speckles, sized as Charng et al. measured them."""

from dataclasses import dataclass

import numpy as np

from tf_retina.simulate.fields import Rng, chance, log_uniform
from tf_retina.simulate.fundus_view import View

PATTERNS = ("none", "dot", "fishtail", "diffuse")


@dataclass(frozen=True)
class Flecks:
    """(y, x) maps.

    Attributes:
        profile: 1 at each fleck's peak and 0.5 on its outline.
        excess: brightness over the background, as a share of it; negative where a fleck has faded.
    """

    profile: np.ndarray
    excess: np.ndarray


def draw_flecks(
    rng: Rng,
    view: View,
    pattern: str,
    inner_um: float,
    min_excess: float,
    lit_um: tuple[float, float],
) -> Flecks:
    """Flecks of one of PATTERNS, from about `inner_um` outward, at least `min_excess` bright.

    Only those between the two radii of `lit_um` are bright. They are the same whatever it is.
    """
    profile, bright, faded = (np.zeros(view.shape, np.float32) for _ in range(3))
    if pattern == "none":
        return Flecks(profile, bright)
    diffuse = pattern == "diffuse"
    outer_um = inner_um + log_uniform(rng, 900, 7000)
    per_mm2 = log_uniform(rng, 2.5, 11) if diffuse else log_uniform(rng, 0.7, 6)
    count = int(per_mm2 * np.pi * (outer_um**2 - inner_um**2) / 1e6)
    size = rng.uniform(0.82, 1.2)
    lumps = np.exp(rng.uniform(0, 0.3) * view.noise(rng, 90))
    usual_excess = rng.uniform(0.25, 0.5) if diffuse else log_uniform(rng, 0.3, 1.0)
    sharpness = rng.uniform(2, 4)
    faded_share = rng.uniform(0, 0.45) * chance(rng, 0.6)
    for _ in range(min(count, 1200)):
        radius_um = np.sqrt(rng.uniform((0.85 * inner_um) ** 2, outer_um**2))
        angle = rng.uniform(0, 2 * np.pi)
        centre_px = view.to_px((0.88 * radius_um * np.sin(angle), radius_um * np.cos(angle)))
        if not all(0 <= at < view.side_px for at in centre_px):
            continue
        if not diffuse and chance(rng, 0.035):
            discs = _fishtail(rng, rng.uniform(90, 170), longest=5)
        elif chance(rng, {"dot": 0.12, "fishtail": 0.6, "diffuse": 0.15}[pattern]):
            discs = _fishtail(rng, size * rng.uniform(36, 52 if diffuse else 72), longest=11)
        else:
            discs = _dot(rng, size * log_uniform(rng, 42, 75 if diffuse else 110))
        box, shape = _stamp(view, centre_px, discs, sharpness, lumps)
        if chance(rng, faded_share):
            np.maximum(faded[box], shape * rng.uniform(0.15, 0.55), out=faded[box])
        else:
            excess = max(usual_excess * log_uniform(rng, 0.65, 1.5), min_excess)
            shape = shape * (lit_um[0] <= radius_um <= lit_um[1])
            np.maximum(profile[box], shape, out=profile[box])
            np.maximum(bright[box], shape * excess, out=bright[box])
    return Flecks(profile, bright - faded * (1 - profile))


def _dot(rng: Rng, radius_um: float) -> np.ndarray:
    """Rows of (y, x, radius) in µm."""
    offset = rng.normal(0, 0.25 * radius_um, 2)
    return np.array([[*(offset * t), radius_um * (1 - 0.15 * abs(t))] for t in (-1, 0, 1)])


def _fishtail(rng: Rng, radius_um: float, *, longest: int) -> np.ndarray:
    """Two or three curved, tapering arms from one point."""
    arms = []
    heading = rng.uniform(0, 2 * np.pi)
    for _ in range(rng.integers(2, 4)):
        steps = rng.integers(3, longest + 1)
        angles = heading + np.cumsum(rng.normal(rng.normal(0, 0.1), 0.15, steps))
        radii = radius_um * np.linspace(1, rng.uniform(0.55, 1.05), steps)
        strides = 0.42 * radii * np.stack([np.sin(angles), np.cos(angles)])
        arms.append(np.column_stack([(np.cumsum(strides, axis=1) - strides).T, radii]))
        heading += rng.uniform(1.7, 3.1)
    return np.concatenate(arms)


def _stamp(
    view: View,
    centre_px: tuple[float, float],
    discs_um: np.ndarray,
    sharpness: float,
    lumps: np.ndarray,
) -> tuple[tuple[slice, ...], np.ndarray]:
    """The box that a fleck covers, and its profile there."""
    discs = (discs_um / view.um_per_px + [*centre_px, 0]).astype(np.float32)
    reach = 2.6 * discs[:, 2].max() + 1
    box = tuple(
        slice(max(0, int(along.min() - reach)), min(view.side_px, int(along.max() + reach) + 1))
        for along in discs.T[:2]
    )
    y_px, x_px = (np.arange(side.start, side.stop, dtype=np.float32) for side in box)
    y0, x0, radius = discs.T[..., None, None]
    nearest = (((y_px[:, None] - y0) ** 2 + (x_px - x0) ** 2) / radius**2).min(axis=0)
    return box, np.exp2(-np.minimum((nearest * lumps[box]) ** (sharpness / 2), 40))
