"""What the EZ heads learn from: B-scans and vertical scans of the same cubes."""

from collections.abc import Mapping
from functools import partial

import keras
import tensorflow as tf

from tf_retina.card import HEADS, ModelCard
from tf_retina.models.networks import DETECTOR, predictor
from tf_retina.models.replicas import batch_mean
from tf_retina.predict.ez import window_px
from tf_retina.records.reading import Records
from tf_retina.records.shards import Example
from tf_retina.simulate.fields import Rng
from tf_retina.training import ez_scans
from tf_retina.training.ez_losses import answer_loss, judge_answers
from tf_retina.training.ez_projections import projection_lesson
from tf_retina.training.ez_targets import instances, possible_layers
from tf_retina.training.lessons import Batch, Judgement, Lesson, floats
from tf_retina.training.options import TrainOptions
from tf_retina.training.plan import teachable

# The compact head's vertical scans are short, so a batch takes more of them.
_VERTICAL_BATCH_FACTOR = 8


def ez_lesson(
    part: str,
    parts: Mapping[str, keras.Model],
    card: ModelCard,
    records: Records,
    options: TrainOptions,
) -> Lesson:
    if part == "cpn":
        return projection_lesson(parts, card, records, options)
    if part != DETECTOR:
        return _head_lesson(part, parts, card, records, options)
    taught = [head for head in HEADS if head in teachable(records, options)]
    return _together({head: _head_lesson(head, parts, card, records, options) for head in taught})


def _head_lesson(
    head: str,
    parts: Mapping[str, keras.Model],
    card: ModelCard,
    records: Records,
    options: TrainOptions,
) -> Lesson:
    network, predict = parts.get(DETECTOR) or parts[head], predictor(head, card, parts)
    short = head == "vertical" and card.architecture == "compact"
    batch_size = options.batch_size * (_VERTICAL_BATCH_FACTOR if short else 1)

    def augment(rng: Rng, scan: Example) -> Example:
        scan = ez_scans.augment_scan(options.gain_jitter, rng, scan)
        if card.architecture == "mask_rcnn":
            return {
                "pixels": scan["pixels"],
                "seed": rng.integers(2**31, size=2),
                **instances(scan),
            }
        if card.architecture == "deeplab":
            return {"pixels": scan["pixels"], "possible": possible_layers(scan)}
        return scan

    def losses(batch: Batch) -> dict[str, tf.Tensor]:
        pixels = batch["pixels"][..., None]
        if card.architecture == "mask_rcnn":
            return network.losses_on(head, pixels, batch)
        logits = floats(network(pixels, training=True))
        if card.architecture == "deeplab":
            possible = tf.reduce_logsumexp(tf.where(batch["possible"], logits, -1e4), axis=-1)
            return {"loss": batch_mean(tf.reduce_logsumexp(logits, axis=-1) - possible)}
        return {"loss": answer_loss(batch["answers"], logits)}

    def judge(batch: Batch) -> Judgement:
        answers = predict(floats(batch["pixels"])[..., None])
        return judge_answers(batch["answers"][:, None], answers[:, None], batch["pixels"])

    return Lesson(
        partial(ez_scans.training_scans, records, card, head),
        augment,
        batch_size,
        records.cells("cubes-train") / window_px(card, "horizontal"),
        losses,
        ez_scans.validation_scans(records, card, head).batch(2 * batch_size),
        judge,
    )


def _together(lessons: Mapping[str, Lesson]) -> Lesson:
    """Each step takes a batch for each head. The horizontal one's validation picks the weights."""

    def joined(by_head: Mapping[str, Mapping]) -> dict:
        return {f"{head}/{key}": v for head, values in by_head.items() for key, v in values.items()}

    def own(head: str, values: Mapping) -> dict:
        return {k.partition("/")[2]: v for k, v in values.items() if k.startswith(f"{head}/")}

    def examples(seed: int) -> tf.data.Dataset:
        return tf.data.Dataset.zip({h: one.examples(seed) for h, one in lessons.items()}).map(
            joined
        )

    first = lessons["horizontal"]
    return Lesson(
        examples,
        lambda rng, x: joined({h: one.augment(rng, own(h, x)) for h, one in lessons.items()}),
        first.batch_size,
        first.examples_per_epoch,
        lambda batch: joined({h: one.losses(own(h, batch)) for h, one in lessons.items()}),
        first.validation,
        first.judge,
    )
