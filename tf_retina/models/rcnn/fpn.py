"""The feature pyramid network (Lin et al., 2017)."""

from collections.abc import Sequence

import keras
import tensorflow as tf


class FeaturePyramid(keras.layers.Layer):
    """A ResNet's last four maps to five of `width` channels, at strides 4 to 64."""

    def __init__(self, width: int) -> None:
        super().__init__(name="fpn")
        self.lateral = [keras.layers.Conv2D(width, 1) for _ in range(4)]
        self.smooth = [keras.layers.Conv2D(width, 3, padding="same") for _ in range(4)]

    def call(self, maps: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        merged = [lateral(one) for lateral, one in zip(self.lateral, maps, strict=True)]
        for index in (2, 1, 0):
            _, height, width, _ = tf.unstack(tf.shape(merged[index]))
            above = tf.nn.depth_to_space(tf.tile(merged[index + 1], [1, 1, 1, 4]), 2)
            merged[index] += above[:, :height, :width]
        levels = [smooth(one) for smooth, one in zip(self.smooth, merged, strict=True)]
        return [*levels, levels[-1][:, ::2, ::2]]
