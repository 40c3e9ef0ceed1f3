"""Training examples from a graded image."""

from collections.abc import Iterator

import cv2
import numpy as np

from tf_retina.labels.flecks import GradedImage
from tf_retina.measure.lesions import number_lesions
from tf_retina.predict.doubts import why_not_autofluorescence
from tf_retina.predict.flecks import FLECK, FOVEA, GRADABLE, predict_landmarks
from tf_retina.predict.model import open_model
from tf_retina.prepare.filters import resize
from tf_retina.prepare.fundus import (
    CANVAS_PX,
    LANDMARK_UM,
    PREPARATIONS,
    on_canvas,
    prepare_fundus,
)
from tf_retina.records.options import RecordOptions
from tf_retina.records.shards import Example
from tf_retina.scans import LESION, NOT_GRADABLE, FundusImage
from tf_retina.simulate.fields import Rng, bell, chance
from tf_retina.simulate.fleck_examples import FOVEA_SIGMA_UM


def whole_image(graded: GradedImage, options: RecordOptions, _: Rng) -> Iterator[Example]:
    """`labels` are the share of each pixel that is fleck, and core; only `graded` ones count."""
    prepared = prepare_fundus(graded.scan, options.working_um, options.fleck_preparation)
    shape = prepared.imaged.shape

    def share(mask: np.ndarray) -> np.ndarray:
        return resize(mask.view(np.uint8) * np.uint8(255), shape)

    flecks = graded.mask == LESION
    reach_px = max(1, round(1.5 * flecks.shape[0] / shape[0]))
    yield {
        "pixels": prepared.fine,
        "labels": np.dstack([share(flecks), share(_cores(flecks, reach_px))]),
        "graded": share(graded.mask != NOT_GRADABLE)[..., None],
    }


def cut_patches(graded: GradedImage, options: RecordOptions, rng: Rng) -> Iterator[Example]:
    """Squares from anywhere in the image's field; `lesion_share` of them from round a lesion."""
    [whole] = whole_image(graded, options, rng)
    side = options.patch_px
    whole = {key: on_canvas(value, multiple=1, minimum=side)[0] for key, value in whole.items()}
    last = np.array(whole["pixels"].shape[:2]) - side
    lesions = np.argwhere(whole["labels"][..., FLECK] > 127)
    for _ in range(options.patches):
        top, left = rng.integers(last + 1)
        if len(lesions) and chance(rng, options.lesion_share):
            top, left = np.clip(rng.choice(lesions) - rng.integers(side, size=2), 0, last)
        yield {key: value[top : top + side, left : left + side] for key, value in whole.items()}


def overview(graded: GradedImage, options: RecordOptions, _: Rng) -> Iterator[Example]:
    """The grader's fovea and what they could not grade; the rest as the bundled model sees it."""
    image = graded.scan
    prepared = prepare_fundus(image, options.working_um)
    shape = prepared.coarse.shape
    maps = predict_landmarks(open_model(None, "flecks", PREPARATIONS), prepared).copy()
    maps[..., GRADABLE] *= resize((graded.mask != NOT_GRADABLE).astype(np.float32), shape)
    if image.fovea_px is not None:
        fovea = (np.array(image.fovea_px) + 0.5) * shape / image.shape - 0.5
        distance_um = LANDMARK_UM * np.hypot(*(np.indices(shape) - fovea[:, None, None]))
        maps[..., FOVEA] = bell(distance_um, 0, FOVEA_SIGMA_UM)
    example = {"pixels": prepared.coarse[..., None], "labels": np.rint(255 * maps).astype(np.uint8)}
    yield {key: _on_one_canvas(value) for key, value in example.items()}


def is_other_modality(image: FundusImage) -> bool:
    return bool(why_not_autofluorescence(image, prepare_fundus(image), image.fovea_px))


def _on_one_canvas(image: np.ndarray) -> np.ndarray:
    canvas, _ = on_canvas(image, multiple=1, minimum=CANVAS_PX)
    top, left = ((side - CANVAS_PX) // 2 for side in canvas.shape[:2])
    return canvas[top : top + CANVAS_PX, left : left + CANVAS_PX]


def _cores(flecks: np.ndarray, reach_px: int) -> np.ndarray:
    """Each fleck less what lies close to another, so that a grader's cuts can be learnt."""
    labels = number_lesions(flecks).astype(np.float32)
    window = np.ones((2 * reach_px + 3,) * 2, np.uint8)
    lowest = cv2.erode(np.where(flecks, labels, np.float32("inf")), window)
    return flecks & (cv2.dilate(labels, window) == lowest)
