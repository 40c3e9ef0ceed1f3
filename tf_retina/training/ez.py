"""What the EZ networks learn from: B-scans, vertical scans and projections of the same cubes."""

from collections.abc import Callable, Mapping
from functools import partial

import keras
import numpy as np
import tensorflow as tf

from tf_retina.models.networks import with_probabilities
from tf_retina.predict.ez import LOST, PRESENT, UNGRADABLE, project
from tf_retina.prepare.bands import ASCANS_PER_VERTICAL, PREPARATION, vertical_scans
from tf_retina.records.shards import read_examples
from tf_retina.scans import LESION, NOT_GRADABLE
from tf_retina.training.loop import Lesson, tint
from tf_retina.training.runs import TrainOptions, train_run

Cube = dict[str, tf.Tensor]
Pair = tuple[tf.Tensor, tf.Tensor]

# Vertical scans in the records are short and their neighbours alike, so a batch takes more of
# them, from further apart.
_VERTICAL_BATCH_FACTOR = 8
_VERTICAL_STRIDE = 4


def train_ez(options: TrainOptions) -> None:
    train_run("ez", PREPARATION, _lesson, options)


def _lesson(name: str, options: TrainOptions, trained: Mapping[str, keras.Model]) -> Lesson:
    if name == "cpn":
        return _projection_lesson(options, trained)
    if name == "horizontal":
        return _head_lesson(options, _horizontal_scans, options.batch_size)
    return _head_lesson(options, _vertical_scans, options.batch_size * _VERTICAL_BATCH_FACTOR)


def _head_lesson(options: TrainOptions, scans: Callable[[Cube], Pair], batch_size: int) -> Lesson:
    def train(seed: int) -> tf.data.Dataset:
        cubes = read_examples(options.records, "cubes-train", seed=seed)
        examples = cubes.map(scans).unbatch().shuffle(200 * batch_size, seed=seed)
        return examples.batch(batch_size).map(_augment)

    validation = read_examples(options.records, "cubes-validation").map(scans).unbatch()
    return Lesson(
        train,
        validation.batch(4 * batch_size).map(lambda bands, labels: (_floats(bands), labels)),
        _loss,
        _lesions,
        lambda bands, true, found: tint(bands[..., 0], true[:, None], found[:, None]),
    )


def _projection_lesson(options: TrainOptions, trained: Mapping[str, keras.Model]) -> Lesson:
    """The heads are frozen, so each cube is projected once and kept."""
    heads = {name: tf.function(with_probabilities(network)) for name, network in trained.items()}

    def stack(bands: np.ndarray, bscan_um: float) -> np.ndarray:
        return project(lambda name, x: heads[name](np.float32(x)).numpy(), bands).stacked(bscan_um)

    def projections(cube: Cube) -> Pair:
        stacked = tf.numpy_function(stack, [cube["bands"], cube["bscan_um"]], tf.float32)
        return tf.ensure_shape(stacked, [*cube["mask"].shape, None]), _answers(cube["mask"])

    def projected(split: str) -> tf.data.Dataset:
        return read_examples(options.records, f"cubes-{split}").map(projections).cache()

    def train(seed: int) -> tf.data.Dataset:
        cubes = projected("combine").repeat().shuffle(256, seed=seed)
        return (
            cubes.map(partial(_flip, axis=0)).map(partial(_flip, axis=1)).batch(options.batch_size)
        )

    return Lesson(
        train,
        projected("validation").batch(options.batch_size),
        _loss,
        _lesions,
        lambda stacked, true, found: tint(255 * tf.exp(stacked[..., LOST]), true, found),
    )


def _horizontal_scans(cube: Cube) -> Pair:
    return cube["bands"][..., None], _answers(cube["mask"])


def _vertical_scans(cube: Cube) -> Pair:
    bscans, depth, ascans = cube["bands"].shape
    scans = tf.numpy_function(vertical_scans, [cube["bands"]], tf.uint8, stateful=False)
    scans = tf.ensure_shape(scans, [ascans // ASCANS_PER_VERTICAL, depth, bscans])
    labels = tf.transpose(_answers(cube["mask"])[:, ::ASCANS_PER_VERTICAL])
    return scans[::_VERTICAL_STRIDE, ..., None], labels[::_VERTICAL_STRIDE]


def _answers(mask: tf.Tensor) -> tf.Tensor:
    return tf.where(mask == LESION, LOST, tf.where(mask == NOT_GRADABLE, UNGRADABLE, PRESENT))


def _floats(pixels: tf.Tensor) -> tf.Tensor:
    return tf.cast(pixels, tf.float32)


def _flip(inputs: tf.Tensor, labels: tf.Tensor, *, axis: int) -> Pair:
    if tf.random.uniform([]) < 0.5:
        inputs, labels = tf.reverse(inputs, [axis]), tf.reverse(labels, [axis])
    return inputs, labels


def _augment(bands: tf.Tensor, labels: tf.Tensor) -> Pair:
    """Mirror half of a batch, shift it in depth, and change each band's gain and gamma."""
    each = [tf.shape(bands)[0], 1, 1, 1]
    mirrored = tf.random.uniform(each) < 0.5
    bands = tf.where(mirrored, bands[:, :, ::-1], bands)
    labels = tf.where(mirrored[..., 0, 0], labels[:, ::-1], labels)
    depth = bands.shape[1]
    rows = tf.range(depth) + tf.random.uniform([], -1, 2, tf.int32)
    bands = _floats(tf.gather(bands, tf.clip_by_value(rows, 0, depth - 1), axis=1))
    bands = (bands / 190) ** tf.random.uniform(each, 0.85, 1.2) * tf.random.uniform(each, 165, 210)
    return tf.minimum(bands, 255), labels


def _loss(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def _lesions(labels: tf.Tensor, logits: tf.Tensor) -> Pair:
    return labels == LOST, tf.argmax(logits, axis=-1) == LOST
