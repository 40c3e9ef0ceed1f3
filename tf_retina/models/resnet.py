"""ResNet-34 and ResNet-50 (He et al.), padded and named as in PyTorch so that its weights fit."""

from functools import partial
from typing import Any

import keras

from tf_retina.models.blocks import DilatedConv2D

BATCH_NORM_EPSILON = 1e-5
_BLOCKS = (3, 4, 6, 3)
_IMAGENET_MEAN, _IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def resnet(depth: int, *, batch_norm: bool = False, dilated: bool = False) -> keras.Model:
    """(batch, y, x, 3) levels from 0 to 255 to five feature maps, at strides 2 to 32.

    Args:
        batch_norm: whether to keep it as layers. Otherwise it is frozen and folded into the
            convolutions, which computes the same and trains much faster.
        dilated: keep the last two maps at stride 8, as DeepLab does.
    """
    image = keras.Input((None, None, 3))
    x = keras.layers.Rescaling(
        [1 / (255 * sd) for sd in _IMAGENET_SD],
        [-mean / sd for mean, sd in zip(_IMAGENET_MEAN, _IMAGENET_SD, strict=True)],
    )(image)
    x = keras.layers.ReLU()(_conv(x, 64, 7, "conv1", strides=2, batch_norm=batch_norm))
    levels = [x]
    x = keras.layers.MaxPooling2D(3, 2)(keras.layers.ZeroPadding2D(1)(x))
    dilation = 1
    for stage, blocks in enumerate(_BLOCKS, 1):
        dilates = dilated and stage > 2
        for index in range(blocks):
            strides = 2 if index == 0 and stage > 1 and not dilates else 1
            name = f"layer{stage}.{index}"
            x = _block(x, 32 << stage, name, strides, dilation, depth == 50, batch_norm)
            dilation *= 2 if dilates and index == 0 else 1
        levels.append(x)
    return keras.Model(image, levels, name="encoder")


def as_colour(image: Any) -> Any:
    """Three channels, from one or three."""
    return keras.ops.concatenate([image] * 3, axis=-1) if image.shape[-1] == 1 else image


def norm_name(conv_name: str) -> str:
    return conv_name.replace("conv", "bn").replace("downsample.0", "downsample.1")


def _block(
    x: Any, width: int, name: str, strides: int, dilation: int, bottleneck: bool, batch_norm: bool
) -> Any:
    conv = partial(_conv, batch_norm=batch_norm)
    relu = keras.layers.ReLU
    if bottleneck:
        y = relu()(conv(x, width, 1, f"{name}.conv1"))
        y = relu()(conv(y, width, 3, f"{name}.conv2", strides=strides, dilation=dilation))
        y = conv(y, 4 * width, 1, f"{name}.conv3", closes_block=True)
    else:
        y = relu()(conv(x, width, 3, f"{name}.conv1", strides=strides))
        y = conv(y, width, 3, f"{name}.conv2", closes_block=True)
    if x.shape[-1] != y.shape[-1]:
        x = conv(x, y.shape[-1], 1, f"{name}.downsample.0", strides=strides)
    return relu()(keras.layers.Add()([y, x]))


def _conv(
    x: Any,
    filters: int,
    kernel: int,
    name: str,
    *,
    batch_norm: bool,
    strides: int = 1,
    dilation: int = 1,
    closes_block: bool = False,
) -> Any:
    """With no pretrained weights, a block starts as the identity, which keeps a deep net stable."""
    # TensorFlow's "same" pads a strided layer on one side only.
    if strides > 1 and kernel > 1:
        x = keras.layers.ZeroPadding2D(kernel // 2)(x)
    x = (DilatedConv2D if dilation > 1 else keras.layers.Conv2D)(
        filters,
        kernel,
        strides,
        "same" if strides == 1 else "valid",
        dilation_rate=dilation,
        use_bias=not batch_norm,
        kernel_initializer="zeros" if closes_block and not batch_norm else "he_normal",
        name=name,
    )(x)
    if not batch_norm:
        return x
    return keras.layers.BatchNormalization(
        momentum=0.9, epsilon=BATCH_NORM_EPSILON, name=norm_name(name)
    )(x)
