"""What the EZ networks learn from: B-scans, vertical scans and projections of the same cubes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_retina.card import HEADS, ModelCard
from tf_retina.models.networks import DETECTOR, predictor, traced_predictor
from tf_retina.models.replicas import batch_mean
from tf_retina.predict.ez import ANSWERS, LOST, PRESENT, UNGRADABLE, project, window_px
from tf_retina.records.reading import Records
from tf_retina.records.shards import Example
from tf_retina.simulate.fields import Rng, chance
from tf_retina.training import ez_scans
from tf_retina.training.ez_targets import instances, possible_layers
from tf_retina.training.lessons import Batch, Judgement, Lesson, floats, map_numpy, shuffled
from tf_retina.training.options import TrainOptions
from tf_retina.training.plan import teachable

# The compact head's vertical scans are short, so a batch takes more of them.
_VERTICAL_BATCH_FACTOR = 8
# The part of a projection that the CPN learns from at a time: (bscan, ascan).
_MAP_SHAPE = 12, 256


def ez_lesson(
    part: str,
    parts: Mapping[str, keras.Model],
    card: ModelCard,
    records: Records,
    options: TrainOptions,
) -> Lesson:
    if part == "cpn":
        return _projection_lesson(parts, card, records, options)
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
        return {"loss": _cross_entropy(batch["answers"], logits)}

    def judge(batch: Batch) -> Judgement:
        answers = predict(floats(batch["pixels"])[..., None])
        return _judge(batch["answers"][:, None], answers[:, None], batch["pixels"])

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


@dataclass
class _Heads:
    """The trained heads, as a `Model`."""

    card: ModelCard
    functions: dict[str, Callable]
    sha256: str = ""
    location: str = ""

    def run(self, name: str, batch: np.ndarray) -> np.ndarray:
        return self.functions[name](batch).numpy()


def _projection_lesson(
    parts: Mapping[str, keras.Model], card: ModelCard, records: Records, options: TrainOptions
) -> Lesson:
    """The heads are frozen, so each cube is projected once and kept."""
    heads = _Heads(card, {head: traced_predictor(head, card, parts) for head in HEADS})
    network, predict = parts["cpn"], predictor("cpn", card, parts)

    @cache
    def projected(split: str) -> tf.data.Dataset:
        cubes = ez_scans.combinable(records.read(f"cubes-{split}"))
        if options.cpn_cubes:
            cubes = cubes.take(options.cpn_cubes if split == "combine" else options.cpn_cubes // 3)
        maps = [
            {
                "stacked": project(heads, c["bands"], c["bscan_um"]).stacked(c["bscan_um"]),
                "answers": ez_scans.to_answers(c["mask"]),
            }
            for c in tqdm(cubes.as_numpy_iterator(), "projecting", unit="cube", disable=None)
        ]
        spec = {
            key: tf.TensorSpec((None, None, *value.shape[2:]), value.dtype)
            for key, value in maps[0].items()
        }
        return tf.data.Dataset.from_generator(lambda: iter(maps), output_signature=spec)

    def examples(seed: int) -> tf.data.Dataset:
        def cut(number: int, whole: Example) -> Example:
            return _map_window(np.random.default_rng((seed, number)), whole)

        windows = map_numpy(projected("combine").repeat().enumerate(), cut, fixed_from_axis=0)
        return shuffled(windows, seed, at_most=256)

    def losses(batch: Batch) -> dict[str, tf.Tensor]:
        outputs = floats(network(batch["stacked"], training=True))
        if card.architecture == "compact":
            return {"loss": _cross_entropy(batch["answers"], outputs)}
        return {"loss": batch_mean(tf.square(outputs - tf.one_hot(batch["answers"], ANSWERS)))}

    def judge(batch: Batch) -> Judgement:
        horizontal = 255 * tf.exp(batch["stacked"][..., LOST])
        return _judge(batch["answers"], predict(batch["stacked"]), horizontal)

    per_epoch = records.cells("cubes-combine") / np.prod(_MAP_SHAPE)
    validation = projected("validation").batch(1)
    return Lesson(examples, _flip, options.batch_size, float(per_epoch), losses, validation, judge)


def _map_window(rng: Rng, whole: Example) -> Example:
    for axis, side in enumerate(_MAP_SHAPE):
        places = ez_scans.window_places(rng, whole["answers"].shape[axis], side, 1)[0]
        whole = {key: value.take(places, axis) for key, value in whole.items()}
    return whole


def _flip(rng: Rng, example: Example) -> Example:
    axes = tuple(axis for axis in (0, 1) if chance(rng, 0.5))
    return {key: np.flip(value, axes) for key, value in example.items()}


def _cross_entropy(answers: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return batch_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(answers, logits))


def _judge(true: tf.Tensor, answers: tf.Tensor, grey: tf.Tensor) -> Judgement:
    """Any architecture's projection, by its cross-entropy. Loss is decided as `to_mask` does."""
    right = tf.reduce_sum(answers * tf.one_hot(true, ANSWERS), axis=-1)
    lost = tf.math.divide_no_nan(answers[..., LOST], answers[..., LOST] + answers[..., PRESENT])
    counted = (answers[..., UNGRADABLE] < 0.5) & (true != UNGRADABLE)
    loss = -tf.reduce_mean(tf.math.log(tf.maximum(right, 1e-3)))
    return Judgement(loss, true == LOST, tf.where(counted, lost, 0.0), grey)
