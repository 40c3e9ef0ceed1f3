"""Write a model's networks as a SavedModel, with a signature for each."""

from collections.abc import Callable, Mapping
from pathlib import Path

import keras
import tensorflow as tf

from tf_retina.card import ModelCard
from tf_retina.models.networks import Predictor, input_shape, predictor


def write_saved_model(folder: Path, card: ModelCard, parts: Mapping[str, keras.Model]) -> None:
    # A plain tf.Module would reload in Python, yet lose its variables in TF Serving.
    archive = keras.export.ExportArchive()
    for part in parts.values():
        archive.track(part)
    for network in card.networks:
        spec = tf.TensorSpec((None, *input_shape(network, card)), tf.float32, name="prepared")
        archive.add_endpoint(network, _named(predictor(network, card, parts)), [spec])
    archive.write_out(str(folder), verbose=False)


def _named(predict: Predictor) -> Callable:
    return lambda prepared: {"probabilities": predict(prepared)}
