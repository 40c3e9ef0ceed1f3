"""Vessel trees for simulated autofluorescence: taken from fundus images, or drawn."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tf_retina.errors import RetinaError, naming
from tf_retina.io.images import list_files, read_pixels
from tf_retina.prepare.filters import blur, disk, grow, resize
from tf_retina.simulate.fields import Rng, chance, ramp, smooth_noise

MAP_UM = 11.5
MAP_PX = 1792
DISC_DISTANCE_UM = 4500.0


@dataclass(frozen=True)
class Vessels:
    """A square map at MAP_UM with the fovea at its centre and the disc straight to the right.

    Attributes:
        darkness: 8 bit; 255 under the largest vessels.
        known: 8 bit, at a sixteenth of the size; 0 where the source image did not reach.
    """

    darkness: np.ndarray
    known: np.ndarray


def read_vessels(path: Path) -> Vessels | None:
    """The vessels of `images/NAME`, placed by its mask `disc/NAME`.

    Anything marked in `exudates/NAME` is left out. None if no fovea is found beside the disc.
    """
    with naming(path):
        pixels = read_pixels(path)
        disc = _mask_of(path, "disc")
        if disc is None or not disc.any():
            raise RetinaError("needs a mask of its optic disc, of the same name, in ../disc")
    # A disc is about 1.8 mm across, which is scale enough for finding vessels.
    zoom = 1800 / MAP_UM / (2 * np.sqrt(np.count_nonzero(disc) / np.pi))
    shape = tuple(round(n * zoom) for n in disc.shape)
    green = blur(resize(pixels[..., 1] if pixels.ndim == 3 else pixels, shape), 0.9, 0.9)
    known = ~grow(green < 0.2 * np.median(green[green > green.mean()]), 16)
    disc_px = np.argwhere(resize(disc, shape) > 127).mean(axis=0)

    closed = cv2.morphologyEx(green, cv2.MORPH_CLOSE, disk(10))
    darkness = (closed - green) / np.maximum(closed, 1) * known
    if (exudates := _mask_of(path, "exudates")) is not None:
        darkness *= 1 - blur(grow(resize(exudates, shape) > 0, 7), 2, 2)
    floor, peak = np.percentile(darkness[known], [78, 99])
    darkness = np.clip((darkness - floor) / (peak - floor), 0, 1) ** 0.8
    # Vessels are long; haemorrhages and noise are not.
    _, parts, stats, _ = cv2.connectedComponentsWithStats((darkness > 0.1).astype(np.uint8))
    darkness *= np.append(False, stats[1:, 2:4].max(axis=1) > 30)[parts]

    fovea_px = _darkest_beside_disc(green, known, disc_px)
    if fovea_px is None:
        return None
    middle = MAP_PX / 2
    target = np.array([[middle, middle], [middle + DISC_DISTANCE_UM / MAP_UM, middle]])
    move, _ = cv2.estimateAffinePartial2D(np.array([fovea_px[::-1], disc_px[::-1]]), target)
    darkness, known = (
        cv2.warpAffine(np.asarray(255 * layer, np.uint8), move, (MAP_PX, MAP_PX))
        for layer in (darkness, known)
    )
    return Vessels(darkness, resize(known, (MAP_PX // 16,) * 2))


def draw_vessels(rng: Rng) -> Vessels:
    """Arcades round the macula and radial vessels on the nasal side, each with branches."""
    darkness = np.zeros((MAP_PX, MAP_PX), np.uint8)
    disc_um = complex(DISC_DISTANCE_UM, 0)
    for side in (-1, 1):
        for _ in range(2):
            along = np.linspace(0, 1, 70)
            reach_um = rng.uniform(2600, 5200)
            arc = (
                reach_um * np.sin(np.pi / 2 * np.minimum(along * rng.uniform(1.7, 2.6), 1.5)) ** 0.8
            )
            path = disc_um - 14000 * along**1.6 + 1j * side * arc
            _draw_vessel(rng, darkness, path, rng.uniform(85, 150), depth=0)
        for angle in (*rng.uniform(0.1, 1.99, 5), rng.uniform(2.6, 3)):
            length_um, width_um = (9000, 80) if angle < 2 else (3200, 35)
            path = _wander(rng, disc_um, side * angle, length_um)
            _draw_vessel(rng, darkness, path, width_um * rng.uniform(0.7, 1.3), depth=1)
    return Vessels(darkness, np.full((MAP_PX // 16,) * 2, 255, np.uint8))


def _wander(rng: Rng, start_um: complex, angle: float, length_um: float) -> np.ndarray:
    steps = max(4, int(length_um / 150))
    headings = angle + np.cumsum(rng.normal(0, 0.09, steps))
    return start_um + np.concatenate([[0], np.cumsum(150 * np.exp(1j * headings))])


def _draw_vessel(
    rng: Rng, darkness: np.ndarray, path_um: np.ndarray, width_um: float, depth: int
) -> None:
    """Points are complex: x + iy from the fovea."""
    wiggle = smooth_noise(rng, (2, len(path_um)), (1, 4)) * rng.uniform(20, 85)
    path_um = path_um + (wiggle[0] + 1j * wiggle[1]) * ramp(np.arange(len(path_um)), 0, 3)
    widths_um = width_um * np.linspace(1, 0.35, len(path_um))
    points = np.round(16 * (np.stack([path_um.real, path_um.imag], 1) / MAP_UM + MAP_PX / 2))
    for index, width in enumerate(widths_um[:-1]):
        if abs(path_um[index]) < 400:
            break
        if depth < 3 and width > 24 and index > 3 and chance(rng, 0.13 if depth else 0.2):
            heading = np.angle(path_um[index + 1] - path_um[index])
            branch = _wander(
                rng,
                path_um[index],
                heading + rng.choice([-1, 1]) * rng.uniform(0.5, 1.3),
                50 * width,
            )
            _draw_vessel(rng, darkness, branch, width * rng.uniform(0.4, 0.7), depth + 1)
        start, end = points[index : index + 2].astype(int).tolist()
        grey = min(255.0, 50 + 2.4 * width)
        cv2.line(darkness, start, end, (grey,), max(1, round(width / MAP_UM) - 1), cv2.LINE_AA, 4)


def _mask_of(path: Path, folder: str) -> np.ndarray | None:
    masks = path.parent.parent / folder
    for mask in list_files(masks) if masks.is_dir() else []:
        if mask.stem == path.stem:
            marked = np.atleast_3d(read_pixels(mask)).any(axis=2)
            return np.where(marked, 255, 0).astype(np.uint8)
    return None


def _darkest_beside_disc(
    green: np.ndarray, known: np.ndarray, disc_px: np.ndarray
) -> np.ndarray | None:
    """The fovea: the darkest broad spot about 4.5 mm to one side of the disc."""
    step = 8
    small, inside = green[::step, ::step], known[::step, ::step].astype(np.float32)
    local, wide = (
        blur(small * inside, s, s) / np.maximum(blur(inside, s, s), 1e-3) for s in (4, 16)
    )
    down_um, across_um = (np.indices(small.shape) * step - disc_px[:, None, None]) * MAP_UM
    plausible = (np.abs(np.abs(across_um) - DISC_DISTANCE_UM) < 800) & (
        np.abs(down_um - 500) < 1100
    )
    plausible &= blur(inside, 8, 8) > 0.95
    if not plausible.any():
        return None
    darkest = np.where(plausible, local / np.maximum(wide, 1), np.inf).argmin()
    return np.array(np.unravel_index(darkest, small.shape), float) * step
