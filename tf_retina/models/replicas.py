"""Means over a batch that is shared out between devices."""

import tensorflow as tf


def batch_mean(values: tf.Tensor, weights: tf.Tensor | float = 1.0) -> tf.Tensor:
    """This replica's part of the weighted mean over the whole batch. The parts add up to it."""
    weights = tf.broadcast_to(tf.cast(weights, values.dtype), tf.shape(values))
    return tf.reduce_sum(values * weights) / batch_count(weights)


def batch_count(weights: tf.Tensor) -> tf.Tensor:
    """Their sum over the whole batch, and at least 1, so that it can be divided by."""
    total = tf.stop_gradient(tf.reduce_sum(tf.cast(weights, tf.float32)))
    if context := tf.distribute.get_replica_context():
        total = context.all_reduce("sum", total)
    return tf.maximum(total, 1.0)
