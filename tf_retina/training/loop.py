"""Train one network through one stage: checkpoints, resuming, validation and TensorBoard."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_retina.errors import RetinaError
from tf_retina.formats import read_json, write_json
from tf_retina.models.networks import load_weights, weights_file
from tf_retina.storage import replacing
from tf_retina.training.cluster import Cluster
from tf_retina.training.lessons import Batch, Lesson
from tf_retina.training.optimizers import Stage, build_optimizer, rate_schedule, to_checkpoint
from tf_retina.training.options import TrainOptions
from tf_retina.training.validation import validator


def train_stage(
    network: keras.Model, lesson: Lesson, stage: Stage, options: TrainOptions, cluster: Cluster
) -> None:
    """Train from the stage's last checkpoint, if any. Leaves its best weights in `network`."""
    with cluster.strategy.scope():
        optimizer = build_optimizer(network, stage, options)
    folder = options.out / "checkpoints" / stage.name
    checkpoints = tf.train.CheckpointManager(
        tf.train.Checkpoint(network=network, **to_checkpoint(optimizer)), str(folder), max_to_keep=2
    )
    latest = checkpoints.restore_or_initialize()
    done = int(latest.rpartition("-")[2]) if latest else 0
    validate = validator(lesson)
    board = _board(options.out / "tensorboard" / stage.name, cluster)
    cluster.wait_for_all()

    def keep_if_best(step: int) -> dict[str, float]:
        validation = validate()
        validation.log(step)
        _keep_if_best(network, lesson, options.out, folder / "best.json", validation.scores)
        return validation.scores

    with board.as_default(), tqdm(None, stage.name, stage.steps, initial=done, disable=None) as bar:
        if stage.trained and not done and cluster.is_chief:
            keep_if_best(0)
        step = step_function(network, lesson, optimizer, cluster)
        batches = None
        while done < stage.steps:
            batches = batches or iter(
                cluster.strategy.distribute_datasets_from_function(
                    partial(lesson.batches, options.seed + done)
                )
            )
            count = min(stage.validate_every, stage.steps - done)
            logs = _take_steps(step, batches, count, bar)
            done += count
            # Every worker has the same training loss, so all stop together.
            if not np.isfinite(logs["loss"]):
                raise RetinaError(f"{stage.name}: training diverged; lower --learning_rate")
            if cluster.is_chief:
                logs["learning_rate"] = rate_schedule(stage, options)(done)
                for name, value in logs.items():
                    tf.summary.scalar(f"train/{name}", value, done)
                scores = keep_if_best(done)
                board.flush()
                bar.write(
                    f"{stage.name} step {done}/{stage.steps}: training loss {logs['loss']:.4f}, "
                    f"validation loss {scores['loss']:.4f}, Dice {scores['dice']:.4f}, "
                    f"AUPR {scores['aupr']:.4f}"
                )
                checkpoints.save(done)
    cluster.wait_for_all()
    load_weights(network, options.out)
    cluster.wait_for_all()


def save_weights(network: keras.Model, run: Path) -> None:
    with replacing(run / weights_file(network.name)) as temporary:
        network.save_weights(temporary)


def _board(folder: Path, cluster: Cluster) -> tf.summary.SummaryWriter:
    if cluster.is_chief:
        return tf.summary.create_file_writer(str(folder))
    return tf.summary.create_noop_writer()


def step_function(
    network: keras.Model, lesson: Lesson, optimizer: keras.Optimizer, cluster: Cluster
) -> Callable[[Batch], dict[str, tf.Tensor]]:
    def on_replica(batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            losses = lesson.losses(batch)
            total = tf.add_n(list(losses.values()))
            scaled = optimizer.scale_loss(total)
        gradients = tape.gradient(scaled, network.trainable_variables, unconnected_gradients="zero")
        if cluster.replicas > 1:
            # Keras clips each replica's gradient before it sums them, so all must be the same.
            gradients = tf.distribute.get_replica_context().all_reduce("mean", gradients)
        optimizer.apply(gradients, network.trainable_variables)
        return losses | {"loss": total}

    @tf.function
    def step(batch: Batch) -> dict[str, tf.Tensor]:
        parts = cluster.strategy.run(on_replica, (batch,))
        return {name: cluster.strategy.reduce("sum", part, None) for name, part in parts.items()}

    return step


def _take_steps(step: Callable, batches: Iterator, count: int, bar: tqdm) -> dict[str, float]:
    """The mean of each loss, a step's time, and the share of it spent waiting for examples."""
    losses, waited_s, start_s = defaultdict(list), 0.0, time.perf_counter()
    for _ in range(count):
        asked_s = time.perf_counter()
        batch = next(batches)
        waited_s += time.perf_counter() - asked_s
        for name, loss in step(batch).items():
            losses[name].append(float(loss))
        bar.update()
    means = {name: float(np.mean(values)) for name, values in losses.items()}
    spent_s = time.perf_counter() - start_s
    return means | {"step_s": spent_s / count, "input_wait_share": waited_s / spent_s}


def _keep_if_best(
    network: keras.Model, lesson: Lesson, run: Path, best_file: Path, scores: dict[str, float]
) -> None:
    def rank(these: dict[str, float]) -> tuple[float, float]:
        return these.get("aupr", 0) * (lesson.best_by == "aupr"), -these["loss"]

    if not np.isfinite(scores["loss"]):
        raise RetinaError(f"{network.name}: training diverged; lower --learning_rate")
    if not best_file.exists() or rank(scores) > rank(read_json(best_file)):
        save_weights(network, run)
        write_json(best_file, scores)
