"""What the fleck and landmark networks learn from."""

from collections.abc import Callable, Mapping

import keras
import tensorflow as tf

from tf_retina.predict.flecks import ATROPHY, FLECK, FOVEA
from tf_retina.prepare.fundus import PREPARATION
from tf_retina.records.shards import read_examples
from tf_retina.training.loop import Lesson, tint
from tf_retina.training.runs import TrainOptions, train_run

Pair = tuple[tf.Tensor, tf.Tensor]

_CROP_PX = 128


def train_flecks(options: TrainOptions) -> None:
    train_run("flecks", PREPARATION, _lesson, options)


def _lesson(name: str, options: TrainOptions, _: Mapping[str, keras.Model]) -> Lesson:
    if name == "flecks":
        return _image_lesson(options, "patches", _turn_and_crop, _fleck_loss, shown=FLECK)
    return _image_lesson(options, "overviews", _mirror, _landmark_loss, shown=ATROPHY)


def _image_lesson(
    options: TrainOptions, kind: str, move: Callable, loss: Callable, *, shown: int
) -> Lesson:
    """`move` augments an image with its labels stacked on it. Output `shown` is scored by Dice."""

    def to_pair(example: dict[str, tf.Tensor]) -> Pair:
        return tf.cast(example["pixels"], tf.float32), tf.cast(example["labels"], tf.float32) / 255

    def augment(example: dict[str, tf.Tensor]) -> Pair:
        channels = example["pixels"].shape[-1]
        both = move(tf.concat([example["pixels"], example["labels"]], axis=-1))
        pixels, labels = to_pair({"pixels": both[..., :channels], "labels": both[..., channels:]})
        return tf.minimum(pixels * tf.random.uniform([], 0.88, 1.15), 255), labels

    def train(seed: int) -> tf.data.Dataset:
        examples = read_examples(options.records, f"{kind}-train", seed=seed)
        return examples.shuffle(2000, seed=seed).map(augment).batch(options.batch_size)

    validation = read_examples(options.records, f"{kind}-validation")
    return Lesson(
        train,
        validation.map(to_pair).batch(options.batch_size),
        loss,
        lambda labels, logits: (labels[..., shown] > 0.5, logits[..., shown] > 0),
        lambda pixels, true, found: tint(pixels[..., 0], true, found),
    )


def _mirror(image: tf.Tensor) -> tf.Tensor:
    return tf.image.random_flip_left_right(image)


def _turn_and_crop(image: tf.Tensor) -> tf.Tensor:
    crop = tf.image.random_crop(image, [_CROP_PX, _CROP_PX, image.shape[-1]])
    return tf.image.rot90(_mirror(crop), tf.random.uniform([], 0, 4, tf.int32))


def _fleck_loss(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Cross-entropy alone, so that 0.5 is the outline and areas are not biased."""
    return 10 * tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, logits))


def _landmark_loss(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Cross-entropy, with the fovea's few pixels weighted up."""
    weights = 1 + 29 * tf.one_hot(FOVEA, 3)
    return tf.reduce_mean(weights * tf.nn.sigmoid_cross_entropy_with_logits(labels, logits))
