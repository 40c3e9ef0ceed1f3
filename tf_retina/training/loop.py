"""Train one network: checkpoints, resuming, validation and TensorBoard."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_retina.errors import RetinaError
from tf_retina.models.networks import weights_file
from tf_retina.storage import read_json, replacing, write_json

_VALIDATIONS = 12


@dataclass(frozen=True)
class Lesson:
    """What a network learns from.

    Attributes:
        train: endless (inputs, labels) batches, from a seed.
        validation: the same, once.
        loss: of (labels, logits).
        lesions: (labels, logits) to the true and the found lesion, as booleans.
        overlay: (inputs, true, found) to RGB pictures for TensorBoard.
    """

    train: Callable[[int], tf.data.Dataset]
    validation: tf.data.Dataset
    loss: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
    lesions: Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]
    overlay: Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]


def train_network(
    network: keras.Model, lesson: Lesson, run: Path, *, steps: int, learning_rate: float, seed: int
) -> dict[str, float]:
    """Train from the last checkpoint in `run`, if any.

    Leaves the weights with the lowest validation loss in `network` and in `run`.

    Returns:
        Their validation scores.
    """
    warm_up = max(1, steps // 25)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(1, steps - warm_up), alpha=0.01, warmup_target=learning_rate, warmup_steps=warm_up
    )
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.02, global_clipnorm=2.0)
    optimizer.build(network.trainable_variables)
    folder = run / "checkpoints" / network.name
    checkpoints = tf.train.CheckpointManager(
        tf.train.Checkpoint(network=network, optimizer=optimizer), str(folder), max_to_keep=2
    )
    checkpoints.restore_or_initialize()
    best_file = folder / "best.json"
    best = read_json(best_file) if best_file.exists() else {"loss": np.inf}

    @tf.function
    def train_step(inputs: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = lesson.loss(labels, tf.cast(network(inputs, training=True), tf.float32))
        optimizer.apply(tape.gradient(loss, network.trainable_variables))
        return loss

    done = int(optimizer.iterations.numpy())
    batches = iter(lesson.train(seed + done).prefetch(4))
    infer = tf.function(lambda inputs: tf.cast(network(inputs), tf.float32), reduce_retracing=True)
    board = tf.summary.create_file_writer(str(run / "tensorboard" / network.name))
    with board.as_default(), tqdm(None, network.name, steps, initial=done, disable=None) as bar:
        while done < steps:
            losses = []
            for _ in range(min(max(-(-steps // _VALIDATIONS), 20), steps - done)):
                losses.append(float(train_step(*next(batches))))
                bar.update()
            done += len(losses)
            scores = _validate(infer, lesson, done)
            if not np.isfinite(scores["loss"]):
                raise RetinaError(f"{network.name}: training diverged; lower --learning_rate")
            tf.summary.scalar("train/loss", np.mean(losses), done)
            tf.summary.scalar("train/learning_rate", schedule(done), done)
            board.flush()
            bar.write(
                f"{network.name} step {done}/{steps}: training loss {np.mean(losses):.4f}, "
                f"validation loss {scores['loss']:.4f}, Dice {scores['dice']:.4f}"
            )
            if scores["loss"] < best["loss"]:
                best = scores
                with replacing(run / weights_file(network.name)) as temporary:
                    network.save_weights(temporary)
                write_json(best_file, best)
            checkpoints.save(done)
    network.load_weights(run / weights_file(network.name))
    return best


def _validate(infer: Callable, lesson: Lesson, step: int) -> dict[str, float]:
    losses, overlap, total = [], 0, 0
    for index, (inputs, labels) in enumerate(lesson.validation):
        logits = infer(inputs)
        losses.append(float(lesson.loss(labels, logits)))
        true, found = lesson.lesions(labels, logits)
        overlap += int(np.sum(true & found))
        total += int(np.sum(true) + np.sum(found))
        if index == 0:
            pictures = lesson.overlay(inputs, true, found)
            tf.summary.image("validation/overlay", pictures, step, max_outputs=8)
    scores = {"loss": float(np.mean(losses)), "dice": 2 * overlap / max(total, 1)}
    for name, value in scores.items():
        tf.summary.scalar(f"validation/{name}", value, step)
    return scores


def tint(grey: tf.Tensor, true: tf.Tensor, found: tf.Tensor) -> tf.Tensor:
    """(batch, y, x) grey levels with the truth in green and the prediction in red; both, yellow."""
    colours = [tf.where(mask, 255.0, 0.0) + tf.zeros_like(grey) for mask in (found, true)]
    return (0.7 * grey[..., None] + 0.3 * tf.stack([*colours, tf.zeros_like(grey)], -1)) / 255
