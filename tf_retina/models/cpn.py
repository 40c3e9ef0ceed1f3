"""The combined projection network of De Silva et al."""

import keras
import tensorflow as tf

from tf_retina.predict.ez import ANSWERS, PROJECTION_CHANNELS


def combined_projection_network() -> keras.Model:
    """(batch, bscan, ascan, PROJECTION_CHANNELS) to a regression on each of the ANSWERS.

    Three convolutions at full size, with ReLU and max pooling after the first two.
    """
    projections = keras.Input((None, None, PROJECTION_CHANNELS))
    logs, spacing = projections[..., :-1], projections[..., -1:]
    x = keras.layers.Concatenate()([keras.ops.exp(logs) - 1 / ANSWERS, spacing])
    for _ in range(2):
        x = keras.layers.Conv2D(24, (3, 7), padding="same", activation="relu")(x)
        # Along the B-scans only: pooling across them would blur by far more.
        x = keras.layers.MaxPooling2D((1, 3), 1, "same")(x)
    return keras.Model(projections, keras.layers.Conv2D(ANSWERS, (1, 5), 1, "same")(x), name="cpn")


def to_probabilities(regression: tf.Tensor) -> tf.Tensor:
    clipped = tf.clip_by_value(regression, 1e-6, 1)
    return clipped / tf.reduce_sum(clipped, axis=-1, keepdims=True)
