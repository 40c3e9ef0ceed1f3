"""Run a network on a batch of any length in a bounded memory."""

from collections.abc import Callable

import tensorflow as tf

from tf_retina.predict.ez import ANSWERS

# Enough to keep the cores busy; more only fills memory.
_PIXELS = 2**18


def in_chunks(predict: Callable[[tf.Tensor], tf.Tensor], scans: tf.Tensor) -> tf.Tensor:
    """(scan, depth, columns, 1) grey levels of any type to (scan, columns, ANSWERS)."""
    count, depth, columns, _ = tf.unstack(tf.shape(scans))
    size = tf.maximum(1, _PIXELS // (depth * columns))
    chunks = (count + size - 1) // size

    def step(index: tf.Tensor, results: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        chunk = tf.cast(scans[index * size : (index + 1) * size], tf.float32)
        return index + 1, results.write(index, tf.reshape(predict(chunk), [-1]))

    results = tf.TensorArray(tf.float32, chunks, infer_shape=False, element_shape=[None])
    _, results = tf.while_loop(lambda i, _: i < chunks, step, (0, results), parallel_iterations=1)
    return tf.reshape(results.concat(), [count, columns, ANSWERS])
