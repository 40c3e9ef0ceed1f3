"""Read a mask picture, however it was painted."""

from pathlib import Path

import cv2
import numpy as np

from tf_retina.errors import RetinaError, naming
from tf_retina.io.images import read_pixels
from tf_retina.scans import LESION, NO_LESION, NOT_GRADABLE

# A soft brush, or JPEG, leaves greys only this near to an edge.
_EDGE = np.ones((7, 7), np.uint8)


def read_mask(path: Path, *shapes: tuple[int, ...]) -> np.ndarray:
    """Black is no lesion, mid grey is not gradable, and white, a colour or 1 is a lesion.

    A mask may be of any of `shapes`, and is cut to the first: it may still have an info bar.
    """
    with naming(path):
        pixels = read_pixels(path, min_side_px=1)
        if pixels.shape[:2] not in shapes:
            raise RetinaError(
                f"is {pixels.shape[1]} × {pixels.shape[0]}; "
                f"this scan's mask is {shapes[0][1]} × {shapes[0][0]}"
            )
        return _to_mask(pixels[: shapes[0][0], : shapes[0][1]])


def _to_mask(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint16 and pixels.max() > 255:
        pixels = pixels >> 8
    pixels = pixels.astype(np.uint8, copy=False)
    level, coloured = pixels, np.zeros(pixels.shape[:2], bool)
    if pixels.ndim == 3:
        channels = cv2.split(pixels)
        level = np.maximum.reduce(channels)
        coloured = level - np.minimum.reduce(channels) > 64
    grey = cv2.inRange(level, np.array(124), np.array(132)).view(bool) & ~coloured
    if level[~grey].max(initial=0) > 0:
        level = cv2.convertScaleAbs(level, alpha=255 / int(level[~grey].max()))
    between = (level > 40) & (level < 215) & ~grey
    if cv2.erode(between.view(np.uint8), _EDGE).any() or between.mean() > 0.2:
        raise RetinaError("has greys that mean nothing; a mask is 0, 255, and 128 for not gradable")
    if between.any():
        # Here a mid grey may be no more than the soft edge of a lesion.
        grey = cv2.morphologyEx(grey.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))).view(bool)
        level = np.where(cv2.dilate(grey.view(np.uint8), _EDGE) & between, 0, level)
    mask = np.where(level >= 128, np.uint8(LESION), np.uint8(NO_LESION))
    mask[grey] = NOT_GRADABLE
    return mask
