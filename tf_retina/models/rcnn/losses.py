"""The five losses. Each argument has a row for every sampled box of the batch."""

import tensorflow as tf

from tf_retina.models.replicas import batch_count, batch_mean

_BETA = 1 / 9


def objectness_loss(logits: tf.Tensor, positive: tf.Tensor) -> tf.Tensor:
    labels = tf.cast(positive, tf.float32)
    return batch_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, logits))


def class_loss(logits: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
    return batch_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(classes, logits))


def box_loss(deltas: tf.Tensor, targets: tf.Tensor, positive: tf.Tensor) -> tf.Tensor:
    """Of both stages: smooth L1 over the positive boxes, divided by the number of all."""
    error = tf.abs(deltas - tf.where(positive[:, None], targets, deltas))
    smooth = tf.where(error < _BETA, 0.5 * error**2 / _BETA, error - 0.5 * _BETA)
    return tf.reduce_sum(smooth) / batch_count(tf.ones_like(positive))


def mask_loss(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Of (positive box, y, x), for each box's true class."""
    return batch_mean(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits))
