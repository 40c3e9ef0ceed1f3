"""From a prepared autofluorescence image to a mask on the image's own pixels, and a fovea."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.measure.touching import separate_flecks
from tf_retina.predict.model import Model
from tf_retina.prepare.filters import blur, connected_parts, disk, grow, resize
from tf_retina.prepare.fundus import CANVAS_PX, LANDMARK_UM, PreparedFundus, on_canvas
from tf_retina.scans import LESION, NOT_GRADABLE, FundusImage, Point

# The outputs of the fleck network, and of the landmark network.
FLECK, CORE = range(2)
FOVEA, GRADABLE, ATROPHY = range(3)

_MIN_FOVEA_PROBABILITY = 0.35
_ENCLOSED_SHARE = 0.65
_MARGIN_UM = 200
_EDGE_UM = 80


@dataclass(frozen=True)
class FleckPrediction:
    mask: np.ndarray
    fovea_px: Point | None


def predict_flecks(model: Model, image: FundusImage, prepared: PreparedFundus) -> FleckPrediction:
    canvas, window = on_canvas(prepared.coarse[..., None], multiple=32, minimum=CANVAS_PX)
    landmarks = model.run("landmarks", canvas[None])[0][window]
    canvas, window = on_canvas(prepared.fine, multiple=16)
    probabilities = model.run("flecks", canvas[None])[0][window]

    def native(probability: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        return resize(np.ascontiguousarray(probability), image.pixels.shape) >= threshold

    atrophy, seen = _atrophy_and_gradable(landmarks)
    gradable = native(seen) & native(prepared.imaged.astype(np.float32))
    if image.marks is not None:
        gradable &= ~image.marks
    allowed = gradable & ~native(atrophy)
    flecks = separate_flecks(
        native(probabilities[..., FLECK], model.card.threshold) & allowed,
        native(probabilities[..., CORE]),
        um_per_px=image.um_per_px,
        min_diameter_um=model.card.min_lesion_um,
    )
    mask = flecks.astype(np.uint8) * LESION
    mask[~gradable | _cut_off(flecks, gradable, image.um_per_px)] = NOT_GRADABLE
    return FleckPrediction(mask, _fovea(landmarks[..., FOVEA], image.pixels.shape))


def _atrophy_and_gradable(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both maps, after two rules.

    Darkness with atrophy all round it is more atrophy, not a shadow. What is not gradable gets
    a margin, since the rim of the disc is often bright.
    """
    atrophy, gradable = landmarks[..., ATROPHY].copy(), landmarks[..., GRADABLE].copy()
    count, parts = connected_parts((gradable < 0.5) | ((atrophy < 0.5) & (gradable < 0.8)))
    for label in range(1, count):
        part = parts == label
        rim = grow(part, 2) & ~part
        at_border = part[[0, -1]].any() or part[:, [0, -1]].any()
        if not at_border and np.mean(atrophy[rim] > 0.5) > _ENCLOSED_SHARE:
            atrophy[part] = gradable[part] = 1
    return atrophy, cv2.erode(gradable, disk(_MARGIN_UM / LANDMARK_UM))


def _cut_off(flecks: np.ndarray, gradable: np.ndarray, um_per_px: float) -> np.ndarray:
    """Flecks that reach what is not gradable, or the picture's edge, where devices draw marks."""
    edge = max(1, round(_EDGE_UM / um_per_px))
    beyond = grow(~gradable, 1)
    beyond[:edge] = beyond[-edge:] = beyond[:, :edge] = beyond[:, -edge:] = True
    cut = flecks.astype(np.uint8)
    for y, x in np.argwhere(flecks & beyond).tolist():
        if cut[y, x] == 1:
            cv2.floodFill(cut, None, (x, y), (2,))
    return cut == 2


def _fovea(heat: np.ndarray, shape: tuple[int, ...]) -> Point | None:
    """The centre of the strongest peak, in the image's pixels; None if there is no clear peak."""
    heat = blur(heat, 1, 1)
    _, peak, _, (x, y) = cv2.minMaxLoc(heat)
    if peak < _MIN_FOVEA_PROBABILITY:
        return None
    _, peaks = connected_parts(heat > peak / 2)
    inside = peaks == peaks[y, x]
    centre = np.average(np.argwhere(inside), axis=0, weights=heat[inside] - peak / 2)
    y_px, x_px = (centre + 0.5) * shape / heat.shape - 0.5
    return float(y_px), float(x_px)
