"""What a network learns from, and how its examples reach it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import tensorflow as tf

from tf_retina.records.shards import Example
from tf_retina.simulate.fields import Rng

Batch = dict[str, tf.Tensor]
_SHUFFLE_BYTES = 300_000_000


class Judgement(NamedTuple):
    """A validation batch. `true` and `probability` are of a lesion; they broadcast to `grey`."""

    loss: tf.Tensor
    true: tf.Tensor
    probability: tf.Tensor
    grey: tf.Tensor


@dataclass(frozen=True)
class Lesson:
    """
    Attributes:
        examples: endless and shuffled, from a seed.
        augment: turns one of them into what `losses` takes, at random. Its shapes are fixed.
        examples_per_epoch: how many of them hold as much as the training records do.
        losses: by name, each as `batch_mean` gives it. Their sum is what is lowered.
        validation: batches for `judge`.
        best_by: the score that picks the weights to keep.
    """

    examples: Callable[[int], tf.data.Dataset]
    augment: Callable[[Rng, Example], Example]
    batch_size: int
    examples_per_epoch: float
    losses: Callable[[Batch], dict[str, tf.Tensor]]
    validation: tf.data.Dataset
    judge: Callable[[Batch], Judgement]
    best_by: Literal["loss", "aupr"] = "loss"

    def batches(self, seed: int, context: tf.distribute.InputContext) -> tf.data.Dataset:
        """One worker's share. An example's number seeds it, so any cluster sees the same ones."""
        size = context.get_per_replica_batch_size(self.batch_size)
        numbered = self.examples(seed).enumerate()
        mine = numbered.shard(context.num_input_pipelines, context.input_pipeline_id)

        def augment(numbers: np.ndarray, batch: Example) -> Example:
            return stack(
                self.augment(
                    np.random.default_rng((seed, number)), {k: v[i] for k, v in batch.items()}
                )
                for i, number in enumerate(numbers)
            )

        return map_numpy(mine.padded_batch(size), augment, fixed_from_axis=0).prefetch(4)


def stack(examples: Iterable[Example]) -> Example:
    listed = list(examples)
    return {key: np.stack([example[key] for example in listed]) for key in listed[0]}


def map_numpy(
    dataset: tf.data.Dataset, function: Callable[..., Example], *, fixed_from_axis: int
) -> tf.data.Dataset:
    """Map through NumPy. The first result tells the types, and the sides from this axis on."""
    structure = dataset.element_spec

    def call(*flat: np.ndarray) -> Example:
        element = tf.nest.pack_sequence_as(structure, flat)
        return function(*element) if isinstance(element, tuple) else function(element)

    first = call(*tf.nest.flatten(next(dataset.as_numpy_iterator())))

    def mapped(*element: tf.Tensor) -> Batch:
        results = tf.numpy_function(
            lambda *flat: list(call(*flat).values()),
            tf.nest.flatten(element),
            [tf.as_dtype(value.dtype) for value in first.values()],
        )
        return {
            key: tf.ensure_shape(
                result,
                [n if axis >= fixed_from_axis else None for axis, n in enumerate(like.shape)],
            )
            for (key, like), result in zip(first.items(), results, strict=True)
        }

    return dataset.map(mapped)


def shuffled(dataset: tf.data.Dataset, seed: int, *, at_most: int) -> tf.data.Dataset:
    """Within a bounded memory."""
    first = next(dataset.as_numpy_iterator())
    size = math.ceil(_SHUFFLE_BYTES / sum(value.nbytes for value in first.values()))
    return dataset.shuffle(min(size, at_most), seed=seed)


def floats(pixels: tf.Tensor) -> tf.Tensor:
    return tf.cast(pixels, tf.float32)
