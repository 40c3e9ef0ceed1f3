"""Score a network on its lesson's validation batches, and show TensorBoard the result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tf_retina.measure.scores import Tally
from tf_retina.training.lessons import Judgement, Lesson


@dataclass(frozen=True)
class Validation:
    """`tally` lies behind the scores, and `first` is the first batch."""

    scores: dict[str, float]
    tally: Tally
    first: Judgement

    def log(self, step: int) -> None:
        tf.summary.image("validation/overlay", _tint(self.first), step, max_outputs=8)
        for name, value in self.scores.items():
            tf.summary.scalar(f"validation/{name}", value, step)


def validator(lesson: Lesson) -> Callable[[], Validation]:
    """Each call scores the lesson's network as it then is."""
    judge = tf.function(lesson.judge, [lesson.validation.element_spec])

    def validate() -> Validation:
        losses, tally, first = [], Tally(), None
        for batch in lesson.validation:
            judged = judge(batch)
            losses.append(float(judged.loss))
            tally.add(judged.true.numpy(), np.nan_to_num(judged.probability.numpy()))
            first = first or judged
        assert first is not None
        scores = {"loss": float(np.mean(losses)), "dice": tally.dice(0.5), "aupr": tally.aupr()}
        return Validation(scores, tally, first)

    return validate


def _tint(judged: Judgement) -> tf.Tensor:
    """(batch, y, x) grey levels with the truth in green and the prediction in red; both, yellow."""
    grey, masks = tf.cast(judged.grey, tf.float32), (judged.probability >= 0.5, judged.true)
    colours = [tf.where(mask, 255.0, 0.0) + tf.zeros_like(grey) for mask in masks]
    return (0.7 * grey[..., None] + 0.3 * tf.stack([*colours, tf.zeros_like(grey)], -1)) / 255
