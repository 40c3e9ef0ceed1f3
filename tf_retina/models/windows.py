"""Run a head on scans of any width, in windows as wide as those it learnt from."""

from collections.abc import Callable

import tensorflow as tf

_OVERLAP = 0.25
# A box stops a little short of a picture's edge, which would leave a sliver of EZ there.
_MIRRORED = 1 / 16


def in_windows(
    predict: Callable[[tf.Tensor], tf.Tensor], window_px: int, scans: tf.Tensor
) -> tf.Tensor:
    """(batch, depth, columns, 1) to (batch, columns, answers), fading between the windows."""
    batch, columns = tf.shape(scans)[0], tf.shape(scans)[2]
    margin, step = round(window_px * _MIRRORED), round(window_px * (1 - _OVERLAP))
    span = columns + 2 * margin
    width = tf.where(columns <= window_px, span, window_px)
    gaps = (span - width + step - 1) // step
    places = (tf.range(gaps + 1) * (span - width) // tf.maximum(gaps, 1))[:, None] + tf.range(width)
    folded = (places - margin) % (2 * columns)
    windows = tf.gather(scans, tf.minimum(folded, 2 * columns - 1 - folded), axis=2)
    windows = tf.reshape(tf.transpose(windows, [2, 0, 1, 3, 4]), [-1, scans.shape[1], width, 1])
    answers = predict(windows)
    answers = tf.reshape(answers, [gaps + 1, batch, width, answers.shape[-1]])
    weights = tf.cast(tf.minimum(tf.range(width) + 1, width - tf.range(width)), tf.float32) ** 2
    weights = tf.broadcast_to(weights[:, None, None], [gaps + 1, width, 1, 1])
    weighted = tf.transpose(answers, [0, 2, 1, 3]) * weights
    total, weight = (tf.math.unsorted_segment_sum(x, places, span) for x in (weighted, weights))
    return tf.transpose(total / weight, [1, 0, 2])[:, margin : margin + columns]
