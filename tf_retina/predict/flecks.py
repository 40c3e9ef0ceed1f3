"""From a prepared autofluorescence image to a mask on the image's own pixels, and a fovea."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.card import ModelCard
from tf_retina.measure.touching import separate_flecks
from tf_retina.predict.model import Model
from tf_retina.prepare.filters import blur, connected_parts, disk, grow, resize
from tf_retina.prepare.fundus import CANVAS_PX, LANDMARK_UM, PreparedFundus, on_canvas
from tf_retina.scans import LESION, NOT_GRADABLE, FundusImage, Point

# The outputs of the fleck network, and of the landmark network.
FLECK, CORE = range(2)
FOVEA, GRADABLE, ATROPHY = range(3)

_MIN_FOVEA_PROBABILITY = 0.35
# Over a half, since the network blurs the dip between two cores, and counts would be low.
_CORE_PROBABILITY = 0.7
_ENCLOSED_SHARE = 0.65
_MARGIN_UM = 200
_EDGE_UM = 80


@dataclass(frozen=True)
class FleckPrediction:
    """`probability` is of a fleck, on the image's own pixels; 0 in atrophy and what is unseen."""

    mask: np.ndarray
    fovea_px: Point | None
    probability: np.ndarray


def predict_flecks(
    model: Model, image: FundusImage, prepared: PreparedFundus, *, paper_tiles: bool = False
) -> FleckPrediction:
    def native(probability: np.ndarray) -> np.ndarray:
        return resize(np.ascontiguousarray(probability), image.shape)

    gradable = native(prepared.imaged.astype(np.float32)) >= 0.5
    if image.marks is not None:
        gradable &= ~image.marks
    allowed, fovea_px = gradable, None
    if "landmarks" in model.card.networks:
        landmarks = predict_landmarks(model, prepared)
        atrophy, seen = _atrophy_and_gradable(landmarks)
        gradable &= native(seen) >= 0.5
        allowed = gradable & (native(atrophy) < 0.5)
        fovea_px = _fovea(landmarks[..., FOVEA], image.shape)

    outputs = fleck_outputs(model, prepared.fine, paper_tiles=paper_tiles)
    probability = native(outputs[..., FLECK])
    probability *= allowed
    flecks = separate_flecks(
        probability >= model.card.threshold,
        native(outputs[..., CORE]) >= _CORE_PROBABILITY,
        um_per_px=image.um_per_px,
        min_diameter_um=model.card.min_lesion_um,
    )
    mask = flecks.astype(np.uint8) * LESION
    mask[~gradable | _cut_off(flecks, gradable, image.um_per_px)] = NOT_GRADABLE
    return FleckPrediction(mask, fovea_px, probability)


def side_multiple(network: str, card: ModelCard) -> int:
    """A U-Net halves an image's sides four times, or five."""
    return 16 if (network, card.architecture) == ("flecks", "compact") else 32


def predict_landmarks(model: Model, prepared: PreparedFundus) -> np.ndarray:
    multiple = side_multiple("landmarks", model.card)
    canvas, window = on_canvas(prepared.coarse[..., None], multiple=multiple, minimum=CANVAS_PX)
    return model.run("landmarks", canvas[None])[0][window]


def fleck_outputs(model: Model, fine: np.ndarray, *, paper_tiles: bool = False) -> np.ndarray:
    """(y, x, 2) probabilities: in one pass, or in the 72 of Charng et al."""
    multiple = side_multiple("flecks", model.card)
    if not paper_tiles:
        canvas, window = on_canvas(fine, multiple=multiple)
        return model.run("flecks", canvas[None])[0][window]
    canvas, window = on_canvas(fine, multiple=3 * multiple)
    rows = [
        [_eight_ways(model, tile) for tile in np.split(row, 3, axis=1)]
        for row in np.split(canvas, 3)
    ]
    return np.concatenate([np.concatenate(row, axis=1) for row in rows])[window]


def _eight_ways(model: Model, tile: np.ndarray) -> np.ndarray:
    """The mean over a tile's four turns, and those of its mirror image."""

    def one_way(flip: int, turns: int) -> np.ndarray:
        output = model.run("flecks", np.rot90(tile[:, ::flip], turns)[None])[0]
        return np.rot90(output, -turns)[:, ::flip]

    return np.mean([one_way(flip, turns) for turns in (0, 2, 1, 3) for flip in (1, -1)], axis=0)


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
    for y, x in np.transpose(np.divmod(np.flatnonzero(flecks & beyond), len(cut[0]))).tolist():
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
