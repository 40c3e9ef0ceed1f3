"""Where a simulated image's pixels lie on the retina."""

from dataclasses import dataclass

import numpy as np

from tf_retina.scans import Point
from tf_retina.simulate.fields import Rng, smooth_noise


@dataclass(frozen=True)
class View:
    """A square image. Positions in µm are (y, x) from the fovea, along the image's axes.

    Attributes:
        centre_um: where the middle of the image lies.
        round_field: black corners, as the 55° lens gives.
    """

    side_px: int
    um_per_px: float
    centre_um: Point = (0.0, 0.0)
    round_field: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.side_px, self.side_px

    def to_px(self, point_um: Point) -> Point:
        middle = (self.side_px - 1) / 2
        y_px, x_px = (np.subtract(point_um, self.centre_um)) / self.um_per_px + middle
        return float(y_px), float(x_px)

    def distance_um(self, point_um: Point, squash: float = 1.0) -> np.ndarray:
        """Distance from a point, with vertical distances stretched by `squash`."""
        y_px, x_px = self.to_px(point_um)
        steps = np.arange(self.side_px, dtype=np.float32)
        return (
            np.sqrt(((steps[:, None] - y_px) * squash) ** 2 + (steps - x_px) ** 2) * self.um_per_px
        )

    def noise(self, rng: Rng, size_um: float) -> np.ndarray:
        """Detail finer than a pixel averages away."""
        size_px = size_um / self.um_per_px
        return smooth_noise(rng, self.shape, size_px) * min(1.0, size_px)
