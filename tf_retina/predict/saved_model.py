"""Run networks in TensorFlow, from a SavedModel."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from tf_retina.card import ModelCard
from tf_retina.errors import RetinaError

# Enough to keep the cores busy; more only fills memory.
_PIXELS_PER_CALL = 2**18


class SavedModel:
    """Each network is the signature of its name."""

    def __init__(self, card: ModelCard, folder: Path) -> None:
        self.card = card
        try:
            self._loaded = tf.saved_model.load(str(folder))
        except (OSError, ValueError, tf.errors.OpError) as error:
            raise RetinaError(f"{folder}: a damaged SavedModel") from error
        # The index holds a checksum of every weight.
        index = folder / "variables/variables.index"
        self.sha256 = hashlib.sha256(index.read_bytes()).hexdigest()

    def run(self, name: str, batch: np.ndarray) -> np.ndarray:
        signature = self._loaded.signatures[name]
        return in_chunks(lambda chunk: signature(prepared=chunk)["probabilities"], batch)


def in_chunks(predict: Callable[[tf.Tensor], tf.Tensor], batch: np.ndarray) -> np.ndarray:
    size = max(1, _PIXELS_PER_CALL // (batch.shape[1] * batch.shape[2]))
    chunks = (batch[start : start + size] for start in range(0, len(batch), size))
    return np.concatenate([predict(tf.constant(np.float32(chunk))).numpy() for chunk in chunks])
