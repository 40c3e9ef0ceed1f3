"""Run a SavedModel in this process, in TensorFlow."""

from pathlib import Path

import tensorflow as tf

from tf_retina.card import ModelCard
from tf_retina.errors import RetinaError
from tf_retina.predict.signatures import SignatureModel
from tf_retina.predict.wire import Columns


class SavedModel(SignatureModel):
    """`card` is the file beside it, which prevails over the copy inside."""

    def __init__(self, folder: Path, card: ModelCard, location: Path) -> None:
        self.location = str(location)
        try:
            self._loaded = tf.saved_model.load(str(folder))
            self._introduce()
        except (OSError, ValueError, LookupError, tf.errors.OpError) as error:
            raise RetinaError(f"{folder}: a damaged SavedModel") from error
        self.card = card

    def call(self, signature: str, inputs: Columns) -> Columns:
        tensors = {name: tf.constant(values) for name, values in inputs.items()}
        outputs = self._loaded.signatures[signature](**tensors)
        return {name: list(values.numpy()) for name, values in outputs.items()}
