"""Run a network on inputs of any size, in windows as large as those that it learnt from.

A ResNet sees its whole window, padding included, so it answers otherwise in a larger one.
"""

from collections.abc import Callable

import tensorflow as tf

Predict = Callable[[tf.Tensor], tf.Tensor]

_OVERLAP = 0.25
# A box stops a little short of a picture's edge, which would leave a sliver of EZ there.
_MIRRORED = 1 / 16


def in_windows(predict: Predict, window_px: int, scans: tf.Tensor) -> tf.Tensor:
    """(batch, depth, columns, 1) to (batch, columns, answers)."""
    batch, columns = tf.shape(scans)[0], tf.shape(scans)[2]
    margin = round(window_px * _MIRRORED)
    span = columns + 2 * margin
    places = _places(span, tf.where(columns <= window_px, span, window_px), window_px)
    count, width = tf.unstack(tf.shape(places))
    folded = (places - margin) % (2 * columns)
    windows = tf.gather(scans, tf.minimum(folded, 2 * columns - 1 - folded), axis=2)
    windows = tf.reshape(tf.transpose(windows, [2, 0, 1, 3, 4]), [-1, scans.shape[1], width, 1])
    answers = predict(windows)
    answers = tf.reshape(answers, [count, batch, width, answers.shape[-1]])
    blended = _blend(tf.transpose(answers, [0, 2, 1, 3]), places, span)
    return tf.transpose(blended, [1, 0, 2])[:, margin : margin + columns]


def in_squares(predict: Predict, side_px: int, images: tf.Tensor) -> tf.Tensor:
    """(batch, y, x, channels) to (batch, y, x, outputs), a row of squares at a time."""
    _, height, width, _ = tf.unstack(tf.shape(images))
    rows, columns = (_places(n, tf.minimum(n, side_px), side_px) for n in (height, width))

    def one_image(image: tf.Tensor) -> tf.Tensor:
        def one_row(places: tf.Tensor) -> tf.Tensor:
            squares = tf.gather(tf.gather(image, places), columns, axis=1)
            outputs = predict(tf.transpose(squares, [1, 0, 2, 3]))
            return tf.transpose(
                _blend(tf.transpose(outputs, [0, 2, 1, 3]), columns, width), [1, 0, 2]
            )

        strips = tf.map_fn(one_row, rows, fn_output_signature=tf.float32, parallel_iterations=1)
        return _blend(strips, rows, height)

    return tf.map_fn(one_image, images, fn_output_signature=tf.float32, parallel_iterations=1)


def _places(length: tf.Tensor, width: tf.Tensor, window_px: int) -> tf.Tensor:
    """(window, width) indices of overlapping windows that cover the length."""
    step = round(window_px * (1 - _OVERLAP))
    gaps = (length - width + step - 1) // step
    return (tf.range(gaps + 1) * (length - width) // tf.maximum(gaps, 1))[:, None] + tf.range(width)


def _blend(values: tf.Tensor, places: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """(window, width, a, b) to (length, a, b), fading from each window to the next."""
    count, width = tf.unstack(tf.shape(places))
    weights = tf.cast(tf.minimum(tf.range(width) + 1, width - tf.range(width)), tf.float32) ** 2
    weights = tf.broadcast_to(weights[:, None, None], [count, width, 1, 1])
    total, weight = (
        tf.math.unsorted_segment_sum(x, places, length) for x in (values * weights, weights)
    )
    return total / weight
