"""From a scan's answers and lines to what a Mask R-CNN and DeepLab are trained against."""

from itertools import pairwise

import numpy as np

from tf_retina.models.deeplab import LAYERS, OUTER_SEGMENTS, UNSEEN
from tf_retina.predict.ez import LOST, PRESENT, UNGRADABLE
from tf_retina.records.shards import Example

MAX_INSTANCES = 24
# An instance reaches from about the ELM down to the top of the RPE, in rows over its lower edge.
_TOP_ROWS, _BOTTOM_ROWS = 28, 4


def instances(scan: Example) -> Example:
    """Each run of lost, or not gradable, A-scans; the longest, padded to MAX_INSTANCES.

    Returns:
        boxes: (instance, 4) as top, left, bottom, right.
        classes: (instance,) its answer; PRESENT in the padding.
        owners: (depth, columns) the instance that each pixel is in, or -1.
    """
    answers, depth = scan["answers"], len(scan["pixels"])
    borders = np.flatnonzero(np.diff(answers, prepend=-1, append=-1))
    runs = [run for run in pairwise(borders) if answers[run[0]] != PRESENT]
    runs = sorted(runs, key=lambda run: run[0] - run[1])[:MAX_INSTANCES]
    tops = np.clip(np.round(scan["rpe"]) - _TOP_ROWS, 0, depth - 2)
    bottoms = np.clip(np.round(scan["rpe"]) - _BOTTOM_ROWS, tops + 2, depth)
    boxes, classes = np.zeros((MAX_INSTANCES, 4), np.float32), np.zeros(MAX_INSTANCES, np.int32)
    owners = np.full(len(answers), -1, np.int32)
    for index, (left, right) in enumerate(runs):
        boxes[index] = tops[left:right].min(), left, bottoms[left:right].max(), right
        classes[index], owners[left:right] = answers[left], index
    rows = np.arange(depth)[:, None]
    owners = np.where((rows >= tops) & (rows < bottoms), owners, np.int32(-1))
    return {"boxes": boxes, "classes": classes, "owners": owners}


def possible_layers(scan: Example) -> np.ndarray:
    """(depth, columns, LAYERS) booleans: each pixel's layer, or several where a line is missing."""
    lines, answers = scan["lines"].copy(), scan["answers"]
    # Where the EZ is lost, the inner segments reach down to the RPE.
    lines[OUTER_SEGMENTS - 1, answers == LOST] = np.nan
    rows = np.arange(len(scan["pixels"]))[:, None, None] + 0.5
    numbers = np.arange(1, len(lines) + 1)
    first = np.max((rows >= lines.T) * numbers, axis=-1)
    last = np.min(np.where(rows < lines.T, numbers - 1, len(lines)), axis=-1)
    layers = np.arange(len(LAYERS))
    possible = (layers >= np.minimum(first, last)[..., None]) & (
        layers <= np.maximum(first, last)[..., None]
    )
    possible[:, answers == LOST, OUTER_SEGMENTS] = False
    possible[:, answers == UNGRADABLE] = layers == UNSEEN
    return possible
