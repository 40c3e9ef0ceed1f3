"""The second stage: a box head that classifies and refines proposals, and a mask head."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from tf_retina.models.blocks import DepthToSpace
from tf_retina.models.rcnn import boxes, losses
from tf_retina.models.rcnn.roi_align import pyramid_roi_align, roi_align
from tf_retina.models.rcnn.sampling import IGNORED, match, sample
from tf_retina.predict.ez import ANSWERS

WEIGHTS = 10.0, 5.0
MASK_SIDE = 28
_MAX_DETECTIONS = 100


class Detections(NamedTuple):
    """A row for each detection of the batch. `owners` are their scans; a class is an answer."""

    owners: tf.Tensor
    boxes: tf.Tensor
    scores: tf.Tensor
    classes: tf.Tensor
    masks: tf.Tensor


class RoiHeads(keras.layers.Layer):
    """Class 0, an EZ that is present, is the background."""

    def __init__(self, width: int) -> None:
        super().__init__()
        layers = keras.layers
        relu = {"activation": "relu", "kernel_initializer": "he_normal"}
        small = keras.initializers.RandomNormal(stddev=0.005)
        self.box_head = keras.Sequential(
            [
                keras.Input((7, 7, width)),
                layers.Flatten(),
                *(layers.Dense(4 * width, activation="relu") for _ in range(2)),
                layers.Dense(5 * ANSWERS, kernel_initializer=small),
            ]
        )
        self.mask_head = keras.Sequential(
            [
                keras.Input((MASK_SIDE // 2, MASK_SIDE // 2, width)),
                *(layers.Conv2D(width, 3, padding="same", **relu) for _ in range(4)),
                layers.Conv2D(4 * width, 1, **relu),
                DepthToSpace(),
                layers.Conv2D(ANSWERS, 1, kernel_initializer=small),
            ]
        )
        self.built = True

    def detect(
        self, levels: Sequence[tf.Tensor], proposals: tf.Tensor, image_shape: tf.Tensor
    ) -> Detections:
        real = tf.cast(tf.where(_is_real(proposals)), tf.int32)
        rois = tf.gather_nd(proposals, real)
        logits, deltas = self._classify(levels, rois, real[:, 0])
        refined = boxes.clip(boxes.decode(deltas, rois[:, None], WEIGHTS), image_shape)
        batch_shape = tf.shape(proposals)[:2]
        found, scores, groups = boxes.suppress(
            tf.scatter_nd(real, refined[:, 1:], tf.concat([batch_shape, [ANSWERS - 1, 4]], 0)),
            tf.scatter_nd(
                real, tf.nn.softmax(logits)[:, 1:], tf.concat([batch_shape, [ANSWERS - 1]], 0)
            ),
            max_overlap=0.5,
            min_score=0.05,
            keep=_MAX_DETECTIONS,
        )
        kept = tf.cast(tf.where(scores > 0), tf.int32)
        found, scores, classes = (tf.gather_nd(x, kept) for x in (found, scores, groups + 1))
        masks = tf.sigmoid(self._segment(levels, found, kept[:, 0], classes))
        return Detections(kept[:, 0], found, scores, classes, masks)

    def losses_on(
        self,
        levels: Sequence[tf.Tensor],
        proposals: tf.Tensor,
        truth: Mapping[str, tf.Tensor],
        count: int,
    ) -> dict[str, tf.Tensor]:
        proposals = tf.concat([proposals, truth["boxes"]], axis=1)
        matches = match(boxes.overlaps(proposals, truth["boxes"]), low=0.5, high=0.5)
        matches = tf.where(_is_real(proposals), matches, IGNORED)
        drawn = sample(matches, truth["seed"] + 1, count=count, positive_share=0.25)
        rois, owners, matched = (
            tf.gather_nd(proposals, drawn),
            drawn[:, 0],
            tf.gather_nd(matches, drawn),
        )
        positive, instances = matched >= 0, tf.stack([owners, tf.maximum(matched, 0)], axis=-1)
        classes = tf.where(positive, tf.gather_nd(truth["classes"], instances), 0)

        logits, deltas = self._classify(levels, rois, owners)
        targets = boxes.encode(tf.gather_nd(truth["boxes"], instances), rois, WEIGHTS)
        masks = self._segment(levels, rois[positive], owners[positive], classes[positive])
        mask_targets = true_masks(truth["owners"], instances[positive], rois[positive])
        return {
            "class": losses.class_loss(logits, classes),
            "box": losses.box_loss(tf.gather(deltas, classes, batch_dims=1), targets, positive),
            "mask": losses.mask_loss(masks, mask_targets),
        }

    def _classify(
        self, levels: Sequence[tf.Tensor], rois: tf.Tensor, owners: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """(roi, class) logits and (roi, class, 4) deltas."""
        outputs = _run(self.box_head, levels, rois, owners)
        outputs = tf.reshape(outputs, [-1, ANSWERS, 5])
        return outputs[..., 0], outputs[..., 1:]

    def _segment(
        self, levels: Sequence[tf.Tensor], rois: tf.Tensor, owners: tf.Tensor, classes: tf.Tensor
    ) -> tf.Tensor:
        """(roi, MASK_SIDE, MASK_SIDE) logits, each of its own class."""
        logits = _run(self.mask_head, levels, rois, owners)
        return tf.reduce_sum(logits * tf.one_hot(classes, ANSWERS)[:, None, None], axis=-1)


def _run(
    head: keras.Model, levels: Sequence[tf.Tensor], rois: tf.Tensor, owners: tf.Tensor
) -> tf.Tensor:
    """With one more box than was asked for, since some kernels fail on an empty batch."""
    rois, owners = tf.concat([rois, [[0, 0, 1, 1]]], axis=0), tf.concat([owners, [0]], axis=0)
    crops = pyramid_roi_align(levels, rois, owners, head.input_shape[1])
    return tf.cast(head(crops), tf.float32)[:-1]


def _is_real(proposals: tf.Tensor) -> tf.Tensor:
    return tf.reduce_min(boxes.sizes(proposals), axis=-1) > 0


def true_masks(owners: tf.Tensor, instances: tf.Tensor, rois: tf.Tensor) -> tf.Tensor:
    """Each (scan, instance) of the (batch, y, x) `owners`, as seen through its box."""
    count = tf.maximum(tf.reduce_max(owners), 0) + 1
    masks = owners[:, None] == tf.range(count)[:, None, None]
    masks = tf.reshape(masks, tf.concat([[-1], tf.shape(owners)[1:], [1]], axis=0))
    masks = tf.ensure_shape(masks, [None, None, None, 1])
    return roi_align(masks, rois, instances[:, 0] * count + instances[:, 1], MASK_SIDE)[..., 0]
