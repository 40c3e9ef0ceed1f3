"""The compact U-Net, for flecks and for landmarks."""

from collections.abc import Sequence

import keras

from tf_retina.models.blocks import DepthToSpace, conv_block, scaled_pixels


def compact_unet(*, channels: int, outputs: int, widths: Sequence[int], name: str) -> keras.Model:
    """(batch, y, x, channels) grey levels to (batch, y, x, outputs) logits.

    Each width is a level at half the size of the last, so sides are multiples of
    2 ** len(widths). No layer runs at full size, where most of a U-Net's time goes.
    """
    image = keras.Input((None, None, channels))
    x = scaled_pixels(image)
    skips = []
    for level, width in enumerate(widths):
        x = conv_block(x, width, kernel=3 if level else 4, strides=2)
        x = conv_block(x, width)
        skips.append(x)
    for _ in range(2):
        x = keras.layers.Add()([x, conv_block(x, widths[-1])])
    for width, skip in zip(widths[-2::-1], skips[-2::-1], strict=True):
        x = DepthToSpace()(keras.layers.Conv2D(4 * width, 1)(x))
        x = conv_block(keras.layers.Add()([x, skip]), width)
    rare = keras.initializers.Constant(-3.0)
    logits = DepthToSpace()(
        keras.layers.Conv2D(4 * outputs, 3, 1, "same", bias_initializer=rare)(x)
    )
    return keras.Model(image, logits, name=name)
