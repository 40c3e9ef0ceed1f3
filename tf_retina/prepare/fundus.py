"""Prepare an autofluorescence image for the fleck and landmark networks, at fixed scales."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.prepare.filters import disk, resize
from tf_retina.scans import FundusImage

PREPARATION = "clahe_1"
FLECK_UM = 11.5
LANDMARK_UM = 69.0
# The landmark network sees every field on a black canvas of at least this side, 15.5 mm.
CANVAS_PX = 224

_CLAHE_TILE_UM = 1100
_CLAHE_CLIP = 2.0
_BACKGROUND_GREY = 120


@dataclass(frozen=True)
class PreparedFundus:
    """8-bit views of one image.

    Attributes:
        fine: (y, x, 2) at FLECK_UM: after CLAHE, and plain. CLAHE makes grain inside atrophy
            look like flecks, and the plain channel shows that it is dark.
        coarse: (y, x) at LANDMARK_UM, plain.
        imaged: (y, x) at FLECK_UM, False on black margins and the info bar.
    """

    fine: np.ndarray
    coarse: np.ndarray
    imaged: np.ndarray


def prepare_fundus(image: FundusImage) -> PreparedFundus:
    def shape_at(um_per_px: float) -> tuple[int, ...]:
        return tuple(max(1, round(n * image.um_per_px / um_per_px)) for n in image.pixels.shape)

    pixels = resize(image.pixels, shape_at(FLECK_UM))
    imaged = _imaged(pixels)
    sample = pixels[::4, ::4][imaged[::4, ::4]]
    background = max(float(np.percentile(sample, 70)), 1) if sample.size else np.inf
    plain = cv2.convertScaleAbs(pixels, alpha=_BACKGROUND_GREY / background)
    tiles = [max(1, round(n * FLECK_UM / _CLAHE_TILE_UM)) for n in plain.shape[::-1]]
    equalised = cv2.createCLAHE(_CLAHE_CLIP, tiles).apply(plain)
    return PreparedFundus(
        cv2.merge([equalised, plain]), resize(plain, shape_at(LANDMARK_UM)), imaged
    )


def on_canvas(image: np.ndarray, *, multiple: int, minimum: int = 0) -> tuple[np.ndarray, tuple]:
    """Centre (y, x, ...) on black, with sides that a U-Net can halve. Returns its place too."""
    sides = [max(minimum, -(-n // multiple) * multiple) for n in image.shape[:2]]
    window = tuple(
        slice((side - n) // 2, (side - n) // 2 + n)
        for side, n in zip(sides, image.shape[:2], strict=True)
    )
    canvas = np.zeros((*sides, *image.shape[2:]), image.dtype)
    canvas[window] = image
    return canvas, window


def _imaged(pixels: np.ndarray) -> np.ndarray:
    """The largest region that is not black, with its holes, less 60 µm of its rim."""
    smooth = cv2.blur(pixels, (5, 5))
    lit = (smooth > 0.03 * np.percentile(smooth[::4, ::4], 95)).astype(np.uint8)
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    imaged = np.zeros_like(lit)
    if outlines:
        # A field is convex, so black atrophy that reaches its edge is still inside it.
        hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
        cv2.fillConvexPoly(imaged, hull, (1,))
    return cv2.erode(imaged, disk(5)).astype(bool)
