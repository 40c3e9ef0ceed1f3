"""The compact EZ networks: a head for each scan direction, and the CPN that combines them.

All three answer present, not gradable or lost for each A-scan, in that order.
"""

import keras

from tf_retina.models.blocks import conv_block, scaled_pixels
from tf_retina.predict.ez import ANSWERS, PROJECTION_CHANNELS
from tf_retina.prepare.bands import BAND_ROWS


def band_head(*, columns_per_step: int, name: str) -> keras.Model:
    """(batch, BAND_ROWS, columns, 1) grey levels to (batch, columns, ANSWERS) logits.

    Neighbouring A-scans overlap, so the horizontal head steps over two at a time. The vertical
    head's columns are separate B-scans, and it steps over one.
    """
    band = keras.Input((BAND_ROWS, None, 1))
    x = conv_block(scaled_pixels(band), 24, (5, 2 + columns_per_step), (2, columns_per_step))
    x = conv_block(x, 24)
    x = conv_block(x, 32, strides=(2, 1))
    x = conv_block(x, 48, strides=(2, 1))
    x = conv_block(x, 64, (BAND_ROWS // 8, 1), padding="valid")
    x = keras.layers.Add()([x, conv_block(x, 64, (1, 5))])
    # What the band looks like round about: a dim EZ and a bare RPE are judged against it.
    context = [keras.layers.AveragePooling2D((1, size), 1, "same")(x) for size in (9, 33)]
    x = conv_block(keras.layers.Concatenate()([x, *context]), 64, 1)
    x = keras.layers.Add()([x, conv_block(x, 64, (1, 5))])
    x = keras.layers.Conv2D(ANSWERS * columns_per_step, 1)(x)
    return keras.Model(band, keras.layers.Reshape((-1, ANSWERS))(x), name=name)


def combined_projection_network() -> keras.Model:
    """(batch, bscan, ascan, PROJECTION_CHANNELS) to (batch, bscan, ascan, ANSWERS) logits.

    Three convolutions at full size, as in De Silva et al. Here they correct the horizontal
    projection, starting from no change, so a break seen on one B-scan is not smoothed away.
    """
    projections = keras.Input((None, None, PROJECTION_CHANNELS))
    x = conv_block(projections, 16, (3, 7))
    x = conv_block(x, 16, (3, 7))
    correction = keras.layers.Conv2D(ANSWERS, (1, 5), padding="same", kernel_initializer="zeros")(x)
    logits = keras.layers.Add()([projections[..., :ANSWERS], correction])
    return keras.Model(projections, logits, name="cpn")
