"""An image as registration sees it: at a working size, with only its vessels left."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from tf_retina.prepare.filters import blur, disk, resize
from tf_retina.prepare.fundus import imaged_field

WORKING_PX = 1024
_RIM_PX = 10


@dataclass(frozen=True)
class View:
    """
    Attributes:
        grey: 8 bit, black outside the field.
        vessels: 8 bit, at one contrast everywhere.
        usable: booleans, True well inside the field.
        zoom: (2,) working pixels to one of the image's own.
    """

    grey: np.ndarray
    vessels: np.ndarray
    usable: np.ndarray
    zoom: np.ndarray

    def calmed(self) -> "View":
        """For a grainy image: only the broader vessels, which stand clear of its noise."""
        return replace(self, vessels=_vessels(self.grey, 3.0) * self.usable)

    def to_working(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * self.zoom - 0.5

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) / self.zoom - 0.5

    def sees(self, points: np.ndarray) -> np.ndarray:
        """Whether each working point is usable."""
        at = np.clip(np.rint(np.nan_to_num(points)), 0, np.array(self.usable.shape) - 1).astype(int)
        return self.usable[at[..., 0], at[..., 1]]


def view_of(pixels: np.ndarray, marks: np.ndarray | None = None) -> View:
    """`marks` is what the device drew, which is at one place in every image."""
    shape = tuple(max(1, round(side * WORKING_PX / max(pixels.shape))) for side in pixels.shape)
    small = resize(pixels, shape)
    field = imaged_field(small, rim_px=2)
    bright = np.percentile(small[::4, ::4], 99.5)
    grey = cv2.convertScaleAbs(small, alpha=250 / max(float(bright), 1)) * field
    if marks is not None:
        field &= resize(marks.astype(np.float32), shape) == 0
    usable = cv2.erode(field.view(np.uint8), disk(_RIM_PX), borderValue=(0,)).view(bool)
    return View(grey, _vessels(grey, 1.6) * usable, usable, np.divide(shape, pixels.shape))


def _vessels(grey: np.ndarray, sigma_px: float) -> np.ndarray:
    """What is dark and thin. A fleck is bright and the edge of atrophy is a step, so neither is."""
    smooth = blur(grey, sigma_px, sigma_px)
    round_about = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, np.ones((17, 17), np.uint8))
    # Between two flecks is dark only against them, not against the retina farther out.
    level = cv2.medianBlur(resize(grey, (len(grey) // 4 + 1, grey.shape[1] // 4 + 1)), 9)
    round_about = np.minimum(round_about, 1.1 * resize(level.astype(np.float32), grey.shape) + 2)
    depth = np.maximum(round_about - smooth, 0)
    depth -= cv2.blur(depth, (31, 31))
    contrast = np.sqrt(np.maximum(cv2.blur(depth * depth, (61, 61)), 0)) + 0.5
    return np.clip(80 + 36 * depth / contrast, 0, 255).astype(np.uint8)
