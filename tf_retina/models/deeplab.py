"""The baseline of De Silva et al.: DeepLabv3 labels the layers, and loss is zero thickness."""

from typing import Any

import keras
import tensorflow as tf

from tf_retina.models.blocks import DilatedConv2D
from tf_retina.models.resnet import as_colour, resnet

# What lies between each of LAYER_LINES, as in the paper, and then what cannot be graded.
LAYERS = (
    "background",
    "inner retina",
    "outer nuclear layer",
    "inner segments",
    "outer segments",
    "RPE and drusen",
    "choroid",
    "not gradable",
)
OUTER_SEGMENTS, UNSEEN = LAYERS.index("outer segments"), LAYERS.index("not gradable")
_RATES = (12, 24, 36)


def deeplab(*, width: int, batch_norm: bool) -> keras.Model:
    """(batch, depth, columns, 1) grey levels to (batch, depth, columns, LAYERS) logits."""
    scans = keras.Input((None, None, 1))
    x = resnet(50, batch_norm=batch_norm, dilated=True)(as_colour(scans))[-1]
    pooled = keras.layers.GlobalAveragePooling2D(keepdims=True)(x)
    pyramid = [
        _conv(x, width, 1),
        *(_conv(x, width, 3, rate) for rate in _RATES),
        _ResizeLike()([keras.layers.Conv2D(width, 1, activation="relu")(pooled), x]),
    ]
    x = _conv(_conv(keras.layers.Concatenate()(pyramid), width, 1), width, 3)
    logits = _ResizeLike(dtype="float32")([keras.layers.Conv2D(len(LAYERS), 1)(x), scans])
    return keras.Model(scans, logits, name="horizontal")


def layer_answers(logits: tf.Tensor) -> tf.Tensor:
    """The EZ is present in an A-scan if any pixel of it is outer segments."""
    probabilities = tf.nn.softmax(logits)
    unseen = tf.reduce_mean(probabilities[..., UNSEEN], axis=1)
    segments = probabilities[..., OUTER_SEGMENTS]
    rival = tf.reduce_max(probabilities * (1 - tf.one_hot(OUTER_SEGMENTS, len(LAYERS))), axis=-1)
    # This passes a half just where the layer wins a pixel.
    present = tf.reduce_max(segments / (segments + rival), axis=1)
    return tf.stack([(1 - unseen) * present, unseen, (1 - unseen) * (1 - present)], axis=-1)


def _conv(x: Any, filters: int, kernel: int, rate: int = 1) -> Any:
    conv = DilatedConv2D if rate > 1 else keras.layers.Conv2D
    x = conv(filters, kernel, 1, "same", dilation_rate=rate, use_bias=False)(x)
    return keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(x))


class _ResizeLike(keras.layers.Layer):
    def call(self, pair: list) -> Any:
        return tf.cast(tf.image.resize(pair[0], tf.shape(pair[1])[1:3]), self.compute_dtype)

    def compute_output_shape(self, shapes: list) -> tuple:
        return *shapes[1][:3], shapes[0][3]
