"""Box arithmetic."""

import math

import tensorflow as tf

_MAX_LOG_GROWTH = math.log(1000 / 16)


def sizes(boxes: tf.Tensor) -> tf.Tensor:
    """(..., 2) heights and widths."""
    return boxes[..., 2:] - boxes[..., :2]


def overlaps(boxes: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
    """(..., n, 4) and (..., m, 4) to (..., n, m) intersections over unions."""
    boxes, others = boxes[..., :, None, :], others[..., None, :, :]
    ends = tf.minimum(boxes[..., 2:], others[..., 2:])
    shared = _area(tf.nn.relu(ends - tf.maximum(boxes[..., :2], others[..., :2])))
    return tf.math.divide_no_nan(shared, _area(sizes(boxes)) + _area(sizes(others)) - shared)


def encode(boxes: tf.Tensor, references: tf.Tensor, weights: tuple[float, float]) -> tf.Tensor:
    """The shift and log growth that turn each reference into its box, each times its weight."""
    shift = (_centres(boxes) - _centres(references)) / sizes(references)
    growth = tf.math.log(sizes(boxes) / sizes(references))
    return tf.concat([weights[0] * shift, weights[1] * growth], axis=-1)


def decode(deltas: tf.Tensor, references: tf.Tensor, weights: tuple[float, float]) -> tf.Tensor:
    centres = _centres(references) + deltas[..., :2] / weights[0] * sizes(references)
    halves = (
        tf.exp(tf.minimum(deltas[..., 2:] / weights[1], _MAX_LOG_GROWTH)) * sizes(references) / 2
    )
    return tf.concat([centres - halves, centres + halves], axis=-1)


def clip(boxes: tf.Tensor, image_shape: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value(boxes, 0.0, tf.cast(tf.tile(image_shape, [2]), tf.float32))


def suppress(
    boxes: tf.Tensor, scores: tf.Tensor, *, max_overlap: float, min_score: float, keep: int
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Non-maximum suppression within each group, then the best of all groups.

    Args:
        boxes: (batch, box, group, 4).
        scores: (batch, box, group), above 0.

    Returns:
        (batch, keep, 4) boxes, their scores, which are 0 in the padding, and their groups.
    """
    scores = tf.where(tf.reduce_min(sizes(boxes), axis=-1) >= 1e-2, scores, 0.0)
    kept = tf.image.combined_non_max_suppression(
        boxes, scores, keep, keep, max_overlap, min_score, clip_boxes=False
    )
    return kept.nmsed_boxes, kept.nmsed_scores, tf.cast(kept.nmsed_classes, tf.int32)


def _centres(boxes: tf.Tensor) -> tf.Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _area(sides: tf.Tensor) -> tf.Tensor:
    return sides[..., 0] * sides[..., 1]
