"""Layers that the compact networks share."""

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
