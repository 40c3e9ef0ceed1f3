"""Where training runs: one device, several, or several machines; and in which precision."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import keras
import tensorflow as tf

from tf_retina.errors import RetinaError


@dataclass(frozen=True)
class Cluster:
    """Every worker computes the same weights. Only the chief writes files."""

    strategy: tf.distribute.Strategy
    is_chief: bool = True

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync

    def wait_for_all(self) -> None:
        if self.replicas > 1:
            self.strategy.reduce("sum", self.strategy.run(lambda: tf.ones([])), axis=None).numpy()


def join_cluster(devices: int) -> Cluster:
    """The workers in TF_CONFIG if that is set, or this many local devices. Call it first of all."""
    if "TF_CONFIG" in os.environ:
        try:
            config = json.loads(os.environ["TF_CONFIG"])
            task, jobs = config["task"], config["cluster"]
            first = "chief" if "chief" in jobs else "worker"
            is_chief = (task["type"], task["index"]) == (first, 0)
            return Cluster(tf.distribute.MultiWorkerMirroredStrategy(), is_chief)
        except (ValueError, KeyError, TypeError) as error:
            raise RetinaError(f"TF_CONFIG does not describe a cluster: {error!r}") from error
    if devices == 1:
        return Cluster(tf.distribute.get_strategy())
    gpus = len(tf.config.list_physical_devices("GPU"))
    if 0 < gpus < devices:
        raise RetinaError(f"--devices={devices}, but there are {gpus} GPUs")
    if not gpus:
        parts = [tf.config.LogicalDeviceConfiguration()] * devices
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)
    kind = "GPU" if gpus else "CPU"
    return Cluster(tf.distribute.MirroredStrategy([f"{kind}:{i}" for i in range(devices)]))


@contextmanager
def computing_in(precision: str) -> Iterator[None]:
    """Networks built inside compute in this precision. Their weights are float32 in any."""
    if precision == "auto":
        precision = "mixed_float16" if tf.config.list_physical_devices("GPU") else "float32"
    keras.config.set_dtype_policy(precision)
    try:
        yield
    finally:
        keras.config.set_dtype_policy("float32")


def share_batch_statistics(network: keras.Layer) -> None:
    """Normalise over the whole batch, and not each replica's part of it."""
    for layer in network._flatten_layers():
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.synchronized = True
