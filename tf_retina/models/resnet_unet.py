"""The ResNet34-UNet of Charng et al., figure 5."""

from typing import Any

import keras

from tf_retina.models.blocks import DepthToSpace
from tf_retina.models.resnet import as_colour, resnet


def resnet_unet(*, channels: int, outputs: int, width: int, batch_norm: bool) -> keras.Model:
    """(batch, y, x, 2 * channels) prepared levels to (batch, y, x, outputs) logits.

    Only the CLAHE channels are used. Sides are multiples of 32. Each step up has `width`
    channels, 256 in the paper: half from below and half from the encoder.
    """
    image = keras.Input((None, None, 2 * channels))
    *skips, x = resnet(34, batch_norm=batch_norm)(as_colour(image[..., :channels]))
    for skip in reversed(skips):
        halves = [_up(x, width // 2), keras.layers.Conv2D(width // 2, 1)(skip)]
        x = keras.layers.ReLU()(keras.layers.Concatenate()(halves))
        x = keras.layers.BatchNormalization(momentum=0.9)(x)
    logits = _up(x, outputs, bias=-3.0)
    return keras.Model(image, logits, name="flecks")


def _up(x: Any, filters: int, bias: float = 0.0) -> Any:
    """A 2 × 2 transposed convolution with stride 2, in the form that runs fastest."""
    start = keras.initializers.Constant(bias)
    return DepthToSpace()(keras.layers.Conv2D(4 * filters, 1, bias_initializer=start)(x))
