"""Random fields and shapes that both simulators draw with."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

Rng = np.random.Generator
Item = TypeVar("Item")


def smooth_noise(
    rng: Rng, shape: tuple[int, ...], size_px: float | tuple[float, float]
) -> np.ndarray:
    """A smooth (y, x) field with mean 0 and SD about 1, whose blobs are about `size_px` across."""
    sizes = np.maximum(np.broadcast_to(size_px, 2), 1)
    knots = rng.standard_normal(np.ceil(shape / sizes).astype(int) + 3, np.float32)
    field = cv2.resize(knots, None, fx=sizes[1], fy=sizes[0], interpolation=cv2.INTER_CUBIC)
    top, left = (int(rng.integers(int(size) + 1)) for size in sizes)
    return 1.15 * field[top : top + shape[0], left : left + shape[1]]


def ramp(value: np.ndarray, start: float | np.ndarray, end: float | np.ndarray) -> np.ndarray:
    """0 up to `start`, 1 from `end`, smooth between. `end` may be the smaller."""
    share = np.clip((value - start) / (end - start), 0, 1).astype(np.float32)
    return share * share * (3 - 2 * share)


def bell(value: np.ndarray, centre: float | np.ndarray, sigma: float | np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(((value - centre) / sigma) ** 2, 60), dtype=np.float32)


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def chance(rng: Rng, probability: float) -> bool:
    return bool(rng.random() < probability)


def pick(rng: Rng, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]
