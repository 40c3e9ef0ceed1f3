"""En face shapes of EZ loss, as signed distance in µm: positive inside the loss."""

from dataclasses import dataclass

import numpy as np

from tf_retina.simulate.fields import Rng, chance, log_uniform, smooth_noise

PATTERNS = ("none", "ring", "arc", "island", "patches", "breaks")
FAR_UM = 5000.0


@dataclass(frozen=True)
class Raster:
    """An evenly spaced scan pattern, with its middle at `centre_um` (y, x) from the fovea."""

    bscans: int
    ascans: int
    bscan_um: float
    ascan_um: float
    centre_um: tuple[float, float] = (0.0, 0.0)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bscans, self.ascans

    @property
    def y_um(self) -> np.ndarray:
        rows = np.arange(self.bscans, dtype=np.float32)[:, None] - (self.bscans - 1) / 2
        return rows * self.bscan_um + self.centre_um[0]

    @property
    def x_um(self) -> np.ndarray:
        columns = np.arange(self.ascans, dtype=np.float32)[None] - (self.ascans - 1) / 2
        return columns * self.ascan_um + self.centre_um[1]

    def noise(self, rng: Rng, size_um: float) -> np.ndarray:
        return smooth_noise(rng, self.shape, (size_um / self.bscan_um, size_um / self.ascan_um))

    def distance_um(self, y_um: float, x_um: float, squash: float = 1.0) -> np.ndarray:
        """Distance from a point, with vertical distances stretched by `squash`."""
        return np.hypot((self.y_um - y_um) * squash, self.x_um - x_um)

    def random_point_um(self, rng: Rng) -> tuple[float, float]:
        return float(rng.choice(self.y_um[:, 0])), float(rng.choice(self.x_um[0]))


def draw_loss_map(rng: Rng, raster: Raster, pattern: str) -> np.ndarray:
    """(bscan, ascan) distance into the loss, for one of PATTERNS."""
    if pattern == "none":
        return np.full(raster.shape, -FAR_UM, np.float32)
    if pattern == "breaks":
        return _breaks(rng, raster)
    radius_um = raster.distance_um(0, 0, squash=rng.uniform(1, 1.3))
    if pattern == "island":
        inside_um = radius_um - rng.uniform(300, 3200)
    elif pattern == "patches":
        size_um = log_uniform(rng, 500, 2000)
        inside_um = (raster.noise(rng, size_um) - rng.uniform(-0.3, 1)) * size_um * 0.7
    else:
        parafoveal = chance(rng, 0.7)
        middle_um = rng.uniform(800, 1500) if parafoveal else rng.uniform(2200, 3000)
        inside_um = rng.uniform(100, 0.45 * middle_um + 250) - np.abs(radius_um - middle_um)
        if pattern == "arc":
            turn = np.arctan2(raster.y_um, raster.x_um) - rng.uniform(0, 2 * np.pi)
            off_axis = np.abs((turn + np.pi) % (2 * np.pi) - np.pi)
            inside_um = np.minimum(inside_um, (rng.uniform(0.6, 2.4) - off_axis) * radius_um)
    ragged_um = rng.uniform(10, 110) * raster.noise(rng, 900)
    ragged_um += rng.uniform(0, 35) * raster.noise(rng, 200)
    return (inside_um + ragged_um).astype(np.float32)


def _breaks(rng: Rng, raster: Raster) -> np.ndarray:
    """Small gaps, 100 to 500 µm wide, each centred on a B-scan. Some touch only that one."""
    area_mm2 = raster.bscans * raster.bscan_um * raster.ascans * raster.ascan_um / 1e6
    gaps = [
        log_uniform(rng, 100, 500) / 2
        - raster.distance_um(*raster.random_point_um(rng), squash=log_uniform(rng, 0.5, 2))
        for _ in range(2 + rng.poisson(min(area_mm2, 8)))
    ]
    return np.max(gaps, axis=0).astype(np.float32)
