"""The architectures and losses of the segmentation-models package."""

import os
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

import keras
import tensorflow as tf

from tf_retina.errors import RetinaError
from tf_retina.models.resnet import as_colour

_CLASSES = {"sm_unet": "Unet", "sm_linknet": "Linknet", "sm_fpn": "FPN", "sm_pspnet": "PSPNet"}
_DECODER_LAYER = re.compile("decoder|center|final|fpn|segm|aggregation|head|psp")
# PSPNet is built for one size, a multiple of 48.
_PSP_PX = 192


def zoo_network(
    architecture: str, encoder: str, *, channels: int, outputs: int, imagenet: bool = False
) -> keras.Model:
    """As `resnet_unet`. With `imagenet`, the package downloads its own weights."""
    package = _package()
    if encoder not in (known := package.get_available_backbone_names()):
        raise RetinaError(f"--encoder={encoder} is unknown; choose from {', '.join(known)}")
    side = _PSP_PX if architecture == "sm_pspnet" else None
    try:
        segmenter = getattr(package, _CLASSES[architecture])(
            encoder,
            input_shape=(side, side, 3),
            classes=outputs,
            activation="linear",
            encoder_weights="imagenet" if imagenet else None,
        )
    except Exception as error:  # Keras raises a bare Exception for a failed download.
        cause = str(error).strip().splitlines()[0]
        raise RetinaError(f"segmentation-models cannot build {encoder}: {cause}") from error
    image = keras.Input((None, None, 2 * channels))
    x = _Preprocess(package.get_preprocessing(encoder))(as_colour(image[..., :channels]))
    return keras.Model(image, _Segmenter(segmenter, side, name="zoo")(x), name="flecks")


def zoo_encoder_layers(network: keras.Model) -> list[keras.Layer]:
    # The last two give the output, and Linknet leaves them unnamed.
    layers = network.get_layer("zoo").segmenter.layers[:-2]
    return [layer for layer in layers if not _DECODER_LAYER.match(layer.name)]


def zoo_loss(name: str) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
    """Of (labels, probabilities)."""
    return getattr(_package().losses, f"{name}_loss")


def _package() -> ModuleType:
    os.environ["SM_FRAMEWORK"] = "tf.keras"
    import segmentation_models

    return segmentation_models


class _Preprocess(keras.layers.Layer):
    """Each encoder's own preparation is affine, so four colours tell all about it."""

    def __init__(self, prepare: Callable) -> None:
        super().__init__()
        colours = prepare(keras.ops.eye(4, 3).numpy().reshape(1, 1, 4, 3) * 255)[0, 0]
        self.matrix, self.offset = (colours[:3] - colours[3]) / 255, colours[3]

    def call(self, x: Any) -> Any:
        return tf.tensordot(x, tf.cast(self.matrix, x.dtype), 1) + tf.cast(self.offset, x.dtype)


class _Segmenter(keras.layers.Layer):
    """Runs the package's model: on the image, or on its square tiles if it needs one `side`."""

    def __init__(self, segmenter: keras.Model, side: int | None, name: str) -> None:
        super().__init__(name=name)
        self.segmenter, self.side = segmenter, side

    def call(self, x: Any, training: bool = False) -> Any:
        if (side := self.side) is None:
            return self.segmenter(x, training=training)
        batch, height, width, _ = tf.unstack(tf.shape(x))
        rows, columns = -(-height // side), -(-width // side)
        x = tf.image.pad_to_bounding_box(x, 0, 0, rows * side, columns * side)
        tiles = tf.transpose(tf.reshape(x, [-1, side, columns, side, 3]), [0, 2, 1, 3, 4])
        y = self.segmenter(tf.reshape(tiles, [-1, side, side, 3]), training=training)
        y = tf.transpose(tf.reshape(y, [-1, columns, side, side, y.shape[-1]]), [0, 2, 1, 3, 4])
        return tf.reshape(y, [batch, rows * side, columns * side, y.shape[-1]])[:, :height, :width]

    def compute_output_shape(self, shape: tuple) -> tuple:
        return *shape[:3], self.segmenter.output_shape[-1]
