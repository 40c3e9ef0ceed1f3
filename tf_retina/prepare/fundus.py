"""Prepare a fundus image for the fleck and landmark networks."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.card import ModelCard
from tf_retina.prepare.filters import blur, disk, resize
from tf_retina.scans import FundusImage

# Grey images are first brought to one contrast, so that a camera's or an export's gamma does not
# decide what is a fleck. Colour photographs, and earlier models, go without.
PREPARATION, UNLEVELLED_PREPARATION = "levelled_clahe_1", "clahe_1"
PREPARATIONS = PREPARATION, UNLEVELLED_PREPARATION
FLECK_UM = 11.5
LANDMARK_UM = 69.0
# The landmark network sees every field on a black canvas of at least this side, 15.5 mm.
CANVAS_PX = 224

_CLAHE_TILE_UM = 1100
_CLAHE_CLIP = 2.0
_BACKGROUND_GREY = 120
_RIM_UM = 60
# How far the vessels lie under the retina round them, as the logarithm of a ratio.
_VESSEL_DEPTH, _GAMMA_RANGE = 0.38, (0.4, 2.0)


@dataclass(frozen=True)
class PreparedFundus:
    """8-bit views of one image.

    Attributes:
        fine: (y, x, 2 * channels) at the working scale: after CLAHE, then plain. CLAHE makes
            grain inside atrophy look like flecks, and the plain channel shows that it is dark.
        coarse: (y, x) at LANDMARK_UM, plain, and at the image's own contrast.
        imaged: (y, x) at the working scale, False on black margins and the info bar.
    """

    fine: np.ndarray
    coarse: np.ndarray
    imaged: np.ndarray

    @property
    def plain(self) -> np.ndarray:
        """(y, x) at the working scale; the green of a colour image."""
        return self.fine[..., 1 if self.fine.shape[2] == 2 else 4]


def prepare_for(card: ModelCard, image: FundusImage) -> PreparedFundus:
    return prepare_fundus(image, card.working_scale_um.get("flecks"), card.preparation)


def prepare_fundus(
    image: FundusImage, working_um: float | None = FLECK_UM, preparation: str = PREPARATION
) -> PreparedFundus:
    """With no working scale, the image keeps its own pixels."""
    working_um = working_um or image.um_per_px

    def shape_at(um_per_px: float) -> tuple[int, ...]:
        return tuple(max(1, round(n * image.um_per_px / um_per_px)) for n in image.shape)

    channels = cv2.split(resize(image.pixels, shape_at(working_um)))
    middle = len(channels) // 2
    imaged = imaged_field(channels[middle], rim_px=_RIM_UM / working_um)
    samples = [channel[::4, ::4][imaged[::4, ::4]] for channel in channels]
    levels = [max(float(np.percentile(s, 70)), 1) if s.size else np.inf for s in samples]
    # The blue of a photograph is often little but noise, which full gain would bring out.
    gains = [_BACKGROUND_GREY / max(level, 0.7 * levels[middle]) for level in levels]
    plain = [cv2.convertScaleAbs(c, alpha=gain) for c, gain in zip(channels, gains, strict=True)]
    coarse = resize(plain[middle], shape_at(LANDMARK_UM))
    if preparation == PREPARATION and imaged.any():
        gamma = np.clip(_VESSEL_DEPTH / _vessel_depth(plain[0], imaged, working_um), *_GAMMA_RANGE)
        greys = np.arange(256**image.pixels.itemsize) / levels[0]
        table = np.minimum(_BACKGROUND_GREY * greys**gamma + 0.5, 255).astype(np.uint8)
        plain = [table.take(channels[0])]
    tiles = [max(1, round(n * working_um / _CLAHE_TILE_UM)) for n in imaged.shape[::-1]]
    equalised = map(cv2.createCLAHE(_CLAHE_CLIP, tiles).apply, plain)
    return PreparedFundus(cv2.merge([*equalised, *plain]), coarse, imaged)


def _vessel_depth(plain: np.ndarray, imaged: np.ndarray, um_per_px: float) -> float:
    """In the better lit two thirds of the field. A gamma multiplies it, and a gain leaves it."""
    shape = tuple(max(1, round(side * um_per_px / (2 * FLECK_UM))) for side in plain.shape)
    grey, inside = resize(plain, shape), resize(imaged.view(np.uint8), shape)
    round_about = cv2.medianBlur(grey, 25)[::2, ::2]
    inside = cv2.erode(inside, np.ones((15, 15), np.uint8))[::2, ::2] > 0
    if not inside.any():
        return _VESSEL_DEPTH
    inside &= round_about >= np.percentile(round_about[inside], 35)
    ratios = (round_about[inside] + 1.0) / (blur(grey, 1.2, 1.2)[::2, ::2][inside] + 1)
    return max(float(np.log(np.percentile(ratios, 98.5))), 1e-3)


def on_canvas(image: np.ndarray, *, multiple: int, minimum: int = 0) -> tuple[np.ndarray, tuple]:
    """Centre (y, x, ...) on black, with sides that a U-Net can halve. Returns its place too."""
    sides = [-(-max(n, minimum) // multiple) * multiple for n in image.shape[:2]]
    window = tuple(
        slice((side - n) // 2, (side - n) // 2 + n)
        for side, n in zip(sides, image.shape[:2], strict=True)
    )
    canvas = np.zeros((*sides, *image.shape[2:]), image.dtype)
    canvas[window] = image
    return canvas, window


def imaged_field(pixels: np.ndarray, *, rim_px: float) -> np.ndarray:
    """The largest region that is not black, with its holes, less its rim."""
    smooth = cv2.blur(pixels, (5, 5))
    lit = (smooth > 0.03 * np.percentile(smooth[::4, ::4], 95)).astype(np.uint8)
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    imaged = np.zeros_like(lit)
    if outlines:
        # A field is convex, so black atrophy that reaches its edge is still inside it.
        hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
        cv2.fillConvexPoly(imaged, hull, (1,))
    return cv2.erode(imaged, disk(rim_px)).astype(bool)
