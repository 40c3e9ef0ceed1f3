"""How any EZ network's answers are held against the true ones."""

import tensorflow as tf

from tf_retina.models.replicas import batch_mean
from tf_retina.predict.ez import ANSWERS, LOST, PRESENT, UNGRADABLE
from tf_retina.training.lessons import Judgement


def answer_loss(answers: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return batch_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(answers, logits))


def judge_answers(true: tf.Tensor, answers: tf.Tensor, grey: tf.Tensor) -> Judgement:
    """Any architecture's projection, by its cross-entropy. Loss is decided as `to_mask` does."""
    right = tf.reduce_sum(answers * tf.one_hot(true, ANSWERS), axis=-1)
    lost = tf.math.divide_no_nan(answers[..., LOST], answers[..., LOST] + answers[..., PRESENT])
    counted = (answers[..., UNGRADABLE] < 0.5) & (true != UNGRADABLE)
    loss = -tf.reduce_mean(tf.math.log(tf.maximum(right, 1e-3)))
    return Judgement(loss, true == LOST, tf.where(counted, lost, 0.0), grey)
