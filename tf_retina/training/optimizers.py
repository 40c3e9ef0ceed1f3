"""A stage of training, and its optimizer."""

from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from tf_retina.models.networks import encoder_layers
from tf_retina.training.options import TrainOptions

_MAX_GRADIENT_NORM = 2.0


@dataclass(frozen=True)
class Stage:
    """
    Attributes:
        name: of its folders of checkpoints and summaries.
        trained: the network is of use already, so it stays as it is unless it gets better.
        validate_every: steps; a checkpoint is written as often.
        frozen: the encoder does not learn.
    """

    name: str
    steps: int
    validate_every: int
    learning_rate: float
    trained: bool = False
    frozen: bool = False


def rate_schedule(
    stage: Stage, options: TrainOptions, share: float = 1.0
) -> keras.optimizers.schedules.LearningRateSchedule:
    peak = share * stage.learning_rate
    if options.schedule == "constant":
        return keras.optimizers.schedules.ExponentialDecay(peak, 1, 1.0)
    warm_up = max(1, stage.steps // 25)
    return keras.optimizers.schedules.CosineDecay(
        0.0, max(1, stage.steps - warm_up), alpha=0.01, warmup_target=peak, warmup_steps=warm_up
    )


def build_optimizer(network: keras.Model, stage: Stage, options: TrainOptions) -> keras.Optimizer:
    """Freezes or thaws the encoder. Its layers, in equal runs, learn at `encoder_rates`."""
    layers = encoder_layers(network)
    for layer in layers:
        layer.trainable = not stage.frozen
    optimizer = rest = _optimizer(stage, options, 1.0)
    if layers and not stage.frozen:
        runs = np.array_split(range(len(layers)), len(options.encoder_rates))
        groups = [_optimizer(stage, options, share) for share in options.encoder_rates]
        # By identity, since a nested model adds nothing to its variables' paths to match them by.
        chosen = {
            id(variable): group
            for run, group in zip(runs, groups, strict=True)
            for index in run
            for variable in layers[index].weights
        }
        optimizer = keras.optimizers.MultiOptimizer(lambda variable: chosen.get(id(variable), rest))
    if network.compute_dtype == "float16":
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    optimizer.build(network.trainable_variables)
    return optimizer


def to_checkpoint(optimizer: keras.Optimizer) -> dict[str, keras.Optimizer]:
    """A MultiOptimizer hides its parts from a checkpoint. The loss scale is left out."""
    optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    groups = getattr(optimizer, "optimizers", [])
    return {"optimizer": optimizer} | {f"group_{i}": group for i, group in enumerate(groups)}


def _optimizer(stage: Stage, options: TrainOptions, share: float) -> keras.Optimizer:
    rate = rate_schedule(stage, options, share)
    if options.optimizer == "adamw":
        norm = _MAX_GRADIENT_NORM / tf.distribute.get_strategy().num_replicas_in_sync
        return keras.optimizers.AdamW(rate, weight_decay=options.weight_decay, global_clipnorm=norm)
    if options.optimizer == "adam":
        return keras.optimizers.Adam(rate, weight_decay=options.weight_decay or None)
    # PyTorch's decay passes through the momentum and Keras's does not; this makes them equal.
    momentum = 0.9
    return keras.optimizers.SGD(rate, momentum, weight_decay=options.weight_decay / (1 - momentum))
