"""Layers that the networks share."""

from typing import Any

import keras
import tensorflow as tf

Size = int | tuple[int, int]


def conv_block(
    x: Any, filters: int, kernel: Size = 3, strides: Size = 1, padding: str = "same"
) -> Any:
    x = keras.layers.Conv2D(filters, kernel, strides, padding, use_bias=False)(x)
    return keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.95)(x))


def scaled_pixels(image: Any) -> Any:
    """Grey levels from 0 to 255, brought to about -2 to 2."""
    return keras.layers.Rescaling(1 / 64, -2)(image)


class DepthToSpace(keras.layers.Layer):
    """Double the size by turning four channels into four pixels.

    Unlike resizing or a transposed convolution, it converts to plain LiteRT at any image size.
    """

    def call(self, x: Any) -> Any:
        return tf.nn.depth_to_space(x, 2)

    def compute_output_shape(self, shape: tuple) -> tuple:
        batch, height, width, channels = shape
        return batch, height and 2 * height, width and 2 * width, channels // 4


class DilatedConv2D(keras.layers.Conv2D):
    """A dilated 3 × 3 as nine 1 × 1 convolutions, shifted and added.

    TensorFlow pads a map out to several times the rate, which makes DeepLab many times slower.
    """

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        rate = self.dilation_rate[0]
        side_by_side = tf.reshape(tf.transpose(kernel, [2, 0, 1, 3]), [1, 1, kernel.shape[2], -1])
        taps = tf.split(tf.nn.conv2d(inputs, side_by_side, 1, "VALID"), 9, axis=-1)
        rows = [_shift_and_add(taps[first : first + 3], rate, axis=2) for first in (0, 3, 6)]
        return _shift_and_add(rows, rate, axis=1)


def _shift_and_add(taps: list, rate: int, *, axis: int) -> Any:
    """Each place takes the first tap from `rate` before it, and the last from `rate` after it."""
    before, own, after = taps
    length = tf.shape(own)[axis]
    reach = tf.minimum(rate, length)

    def moved(tap: Any, kept: slice, padding: list) -> Any:
        paddings = [padding if each == axis else [0, 0] for each in range(4)]
        return tf.pad(tap[(slice(None),) * axis + (kept,)], paddings)

    total = own + moved(before, slice(length - reach), [reach, 0])
    return tf.ensure_shape(total + moved(after, slice(reach, None), [0, reach]), own.shape)
