"""The region proposal network (Ren et al., 2015)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_retina.models.rcnn import boxes, losses
from tf_retina.models.rcnn.anchors import place_anchors
from tf_retina.models.rcnn.sampling import match, sample

WEIGHTS = 1.0, 1.0
_SAMPLED_ANCHORS = 256


class Candidates(NamedTuple):
    """By level: (anchor, 4) anchors, their (batch, anchor) logits and (batch, anchor, 4) deltas."""

    anchors: list[tf.Tensor]
    logits: list[tf.Tensor]
    deltas: list[tf.Tensor]


class Rpn(keras.layers.Layer):
    def __init__(self, width: int, shapes: np.ndarray) -> None:
        super().__init__()
        self.shapes = shapes
        small = keras.initializers.RandomNormal
        self.hidden = keras.layers.Conv2D(
            width, 3, padding="same", activation="relu", kernel_initializer=small(stddev=0.01)
        )
        self.outputs = keras.layers.Conv2D(
            5 * shapes.shape[1], 1, kernel_initializer=small(stddev=0.01)
        )

    def call(self, levels: Sequence[tf.Tensor]) -> Candidates:
        maps = [tf.cast(self.outputs(self.hidden(level)), tf.float32) for level in levels]
        rows = [tf.reshape(one, [tf.shape(one)[0], -1, 5]) for one in maps]
        return Candidates(
            place_anchors(self.shapes, levels),
            [r[..., 0] for r in rows],
            [r[..., 1:] for r in rows],
        )


def propose(candidates: Candidates, image_shape: tf.Tensor, count: int) -> tf.Tensor:
    """(batch, count, 4): each level's best anchors, moved and suppressed. Padding has no area."""
    moved, scores = [], []
    for anchors, logits, deltas in zip(*candidates, strict=True):
        best, places = tf.math.top_k(logits, tf.minimum(count, tf.shape(logits)[1]))
        chosen = boxes.decode(
            tf.gather(deltas, places, batch_dims=1), tf.gather(anchors, places), WEIGHTS
        )
        padding = [[0, 0], [0, count - tf.shape(best)[1]]]
        moved.append(tf.pad(boxes.clip(chosen, image_shape), [*padding, [0, 0]]))
        scores.append(tf.pad(tf.sigmoid(best), padding))
    stacked = (tf.stop_gradient(tf.stack(by_level, axis=2)) for by_level in (moved, scores))
    return boxes.suppress(*stacked, max_overlap=0.7, min_score=0.0, keep=count)[0]


def rpn_losses(
    candidates: Candidates, truth: Mapping[str, tf.Tensor], count: int = _SAMPLED_ANCHORS
) -> dict[str, tf.Tensor]:
    anchors = tf.concat(candidates.anchors, axis=0)
    logits, deltas = tf.concat(candidates.logits, axis=1), tf.concat(candidates.deltas, axis=1)
    matches = match(boxes.overlaps(anchors, truth["boxes"]), low=0.3, high=0.7, keep_best=True)
    drawn = sample(matches, truth["seed"], count=count, positive_share=0.5)
    matched = tf.gather_nd(matches, drawn)
    true = tf.gather_nd(truth["boxes"], tf.stack([drawn[:, 0], tf.maximum(matched, 0)], axis=-1))
    targets = boxes.encode(true, tf.gather(anchors, drawn[:, 1]), WEIGHTS)
    return {
        "objectness": losses.objectness_loss(tf.gather_nd(logits, drawn), matched >= 0),
        "rpn_box": losses.box_loss(tf.gather_nd(deltas, drawn), targets, matched >= 0),
    }
