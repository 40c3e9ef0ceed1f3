"""The boxes that the RPN starts from, at every place of every pyramid level."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

STRIDES = (4, 8, 16, 32, 64)

_PAPER_SIZES, _PAPER_RATIOS = (32, 64, 128, 256, 512), (0.5, 1, 2)
_STRIP_WIDTHS = ((8, 14, 22), (32, 46, 66), (92, 130, 180), (250, 340, 460), (600, 760, 960))
_STRIP_ROWS = 24


def anchor_shapes(kind: str, *, flat: bool) -> np.ndarray:
    """(level, anchor, 2) heights and widths.

    Loss is a thin strip of any width, which the paper's near-square anchors fit badly. In a
    whole B-scan the strip slopes, so its box is the taller the wider it is.
    """
    if kind == "paper":
        roots = np.sqrt(_PAPER_RATIOS)
        halves = np.multiply.outer(_PAPER_SIZES, np.stack([roots, 1 / roots], axis=-1)) / 2
        return 2 * np.round(halves)
    slopes = (0.0,) if flat else (0.03, 0.15)
    return np.array(
        [[(_STRIP_ROWS + s * w, w) for w in widths for s in slopes] for widths in _STRIP_WIDTHS]
    )


def place_anchors(shapes: np.ndarray, levels: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """For each (batch, y, x, channels) level, (y * x * anchor, 4) boxes."""
    placed = []
    for level, stride, sides in zip(levels, STRIDES, shapes.astype(np.float32), strict=True):
        y, x = tf.meshgrid(*(tf.range(tf.shape(level)[axis]) for axis in (1, 2)), indexing="ij")
        centres = tf.cast(stride * tf.stack([y, x, y, x], axis=-1), tf.float32)
        corners = np.concatenate([-sides, sides], axis=-1) / 2
        placed.append(tf.reshape(centres[:, :, None] + corners, [-1, 4]))
    return placed
