"""RoIAlign, on one feature map or on the pyramid level that suits each box."""

from collections.abc import Sequence

import tensorflow as tf

from tf_retina.models.rcnn.anchors import STRIDES
from tf_retina.models.rcnn.boxes import sizes

_SAMPLES = 2


def roi_align(maps: tf.Tensor, boxes: tf.Tensor, owners: tf.Tensor, side: int) -> tf.Tensor:
    """(box, side, side, channels): each bin is the mean of 2 × 2 bilinear samples.

    Args:
        boxes: (box, 4) in the maps' own pixels.
        owners: (box,) the map that each is on.
    """
    # crop_and_resize samples the corners that it is given, so they are moved in to the first and
    # last sample. It gives 0 past the last pixel's centre, where RoIAlign still gives that pixel.
    step = tf.maximum(sizes(boxes), 1.0) / (side * _SAMPLES)
    first = boxes[:, :2] + step / 2
    corners = tf.concat([first, first + step * (side * _SAMPLES - 1)], axis=-1)
    padded = tf.pad(tf.cast(maps, tf.float32), [[0, 0], [0, 1], [0, 1], [0, 0]], "SYMMETRIC")
    extent = tf.cast(tf.tile(tf.shape(maps)[1:3], [2]), tf.float32)
    samples = tf.image.crop_and_resize(padded, corners / extent, owners, [side * _SAMPLES] * 2)
    bins = tf.reshape(samples, [-1, side, _SAMPLES, side, _SAMPLES, maps.shape[-1]])
    return tf.reduce_mean(bins, axis=[2, 4])


def pyramid_roi_align(
    levels: Sequence[tf.Tensor], boxes: tf.Tensor, owners: tf.Tensor, side: int
) -> tf.Tensor:
    """Boxes are in the image's pixels. One of 224² is read at stride 16 (Lin et al., eq. 1)."""
    scale = tf.sqrt(tf.reduce_prod(sizes(boxes), axis=-1))
    chosen = tf.floor(2 + tf.math.log(scale / 224) / tf.math.log(2.0) + 1e-6)
    chosen = tf.cast(tf.clip_by_value(chosen, 0, 3), tf.int32)
    places = tf.dynamic_partition(tf.range(tf.shape(boxes)[0]), chosen, 4)
    crops = [
        roi_align(level, tf.gather(boxes, at) / stride, tf.gather(owners, at), side)
        for level, stride, at in zip(levels, STRIDES, places, strict=False)
    ]
    return tf.ensure_shape(
        tf.dynamic_stitch(places, crops), [None, side, side, levels[0].shape[-1]]
    )
