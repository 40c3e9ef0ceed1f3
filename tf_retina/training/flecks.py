"""What the fleck and landmark networks learn from."""

import math
from collections.abc import Mapping
from functools import partial

import keras
import numpy as np
import tensorflow as tf

from tf_retina.card import ModelCard
from tf_retina.models.networks import fundus_logits
from tf_retina.models.replicas import batch_mean
from tf_retina.models.zoo import zoo_loss
from tf_retina.predict.flecks import ATROPHY, FLECK, FOVEA
from tf_retina.prepare.filters import resize
from tf_retina.records.reading import Records
from tf_retina.records.shards import Example
from tf_retina.simulate.fields import Rng, chance
from tf_retina.training.lessons import Batch, Judgement, Lesson, floats, shuffled
from tf_retina.training.options import TrainOptions

# With every simulated patch, a ResNet would spend longer validating than training.
_VALIDATION_PATCHES = 200


def fleck_lesson(
    part: str,
    parts: Mapping[str, keras.Model],
    card: ModelCard,
    records: Records,
    options: TrainOptions,
) -> Lesson:
    """Graded flecks are validated on whole images, and simulated ones on patches."""
    if part == "flecks":
        kind, shown, loss = "patches", FLECK, partial(_fleck_loss, options.loss)
        move = partial(_turn_and_crop, card.design.crop_px, options.max_zoom)
    else:
        kind, shown, loss, move = "overviews", ATROPHY, partial(_landmark_loss), partial(_mirror)
    whole = part == "flecks" and "images-validation" in records.sets
    validation = records.read("images-validation" if whole else f"{kind}-validation")
    if kind == "patches" and not whole and card.architecture != "compact":
        every = math.ceil(records.sets["patches-validation"]["examples"] / _VALIDATION_PATCHES)
        validation = validation.shard(every, 0)

    def outputs(batch: Batch, *, training: bool) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        network, pixels = parts[part], floats(batch["pixels"])
        logits = (
            floats(network(pixels, training=True))
            if training
            else fundus_logits(network, card, pixels)
        )
        weights = floats(batch["graded"]) / 255 if "graded" in batch else tf.ones([1] * 4)
        return floats(batch["labels"]) / 255, logits, weights

    def judge(batch: Batch) -> Judgement:
        labels, logits, weights = outputs(batch, training=False)
        probability = (tf.sigmoid(logits) * tf.round(weights))[..., shown]
        true = (labels * tf.round(weights))[..., shown] > 0.5
        return Judgement(loss(labels, logits, weights), true, probability, batch["pixels"][..., 0])

    examples = records.sets[f"{kind}-train"]["examples"]
    return Lesson(
        lambda seed: shuffled(
            records.read(f"{kind}-train", seed=seed), seed, at_most=min(examples, 2000)
        ),
        lambda rng, example: _brighten(options.gain_jitter, rng, move(rng, example)),
        options.batch_size,
        examples,
        lambda batch: {"loss": loss(*outputs(batch, training=True))},
        validation.map(_fit_unet).batch(1 if whole else options.batch_size),
        judge,
        best_by="aupr" if part == "flecks" else "loss",
    )


def _fit_unet(example: Batch) -> Batch:
    """Filled up, with pixels that are not graded, to sides that can be halved five times."""
    spare = -tf.shape(example["pixels"])[:2] % 32
    padding = [[0, spare[0]], [0, spare[1]], [0, 0]]
    return {
        key: tf.ensure_shape(tf.pad(value, padding), [None, None, value.shape[-1]])
        for key, value in example.items()
    }


def _mirror(rng: Rng, example: Example) -> Example:
    direction = -1 if chance(rng, 0.5) else 1
    return {key: value[:, ::direction] for key, value in example.items()}


def _turn_and_crop(crop_px: int, max_zoom: float, rng: Rng, example: Example) -> Example:
    """Charng et al.: quarter turns, flips, and magnification from 1 up."""
    seen_px = round(crop_px / rng.uniform(1, max_zoom))
    top, left = rng.integers(len(example["pixels"]) - seen_px + 1, size=2)
    turns = int(rng.integers(4))

    def move(image: np.ndarray) -> np.ndarray:
        crop = resize(image[top : top + seen_px, left : left + seen_px], (crop_px, crop_px))
        return np.rot90(np.atleast_3d(crop), turns)

    return _mirror(rng, {key: move(value) for key, value in example.items()})


def _brighten(jitter: float, rng: Rng, example: Example) -> Example:
    """By up to this share; each colour a little by itself, and alike with CLAHE and without."""
    channels = example["pixels"].shape[-1]
    own = rng.uniform(-jitter / 2, jitter / 2, 3) if channels == 6 else np.zeros(1)
    gain = np.resize(np.exp(rng.uniform(-jitter, jitter) + own), channels).astype(np.float32)
    return example | {"pixels": np.minimum(example["pixels"] * gain, 255)}


def _fleck_loss(name: str, labels: tf.Tensor, logits: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """With cross-entropy alone, 0.5 is the outline and areas are not biased."""
    if name == "bce":
        return 10 * batch_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, logits), weights)
    return batch_mean(zoo_loss(name)(labels * weights, tf.sigmoid(logits) * weights))


def _landmark_loss(labels: tf.Tensor, logits: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
    """Cross-entropy, with the fovea's few pixels weighted up."""
    weights = 1 + 29 * tf.one_hot(FOVEA, 3)
    return batch_mean(weights * tf.nn.sigmoid_cross_entropy_with_logits(labels, logits))
