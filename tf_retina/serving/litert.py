"""Export a run as a model folder: LiteRT files to run, Keras weights to train on, and the card."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import keras
import tensorflow as tf

from tf_retina.card import ModelCard
from tf_retina.errors import RetinaError, naming
from tf_retina.models.networks import input_shape, load_parts, predictor, weights_file
from tf_retina.predict.litert import litert_file
from tf_retina.predict.model import load_card
from tf_retina.storage import new_folder, require_fit_for_tensorflow, write_bytes


def export_litert(run: Path, out: Path) -> None:
    card = load_card(run)
    # The others need what LiteRT lacks or does slowly: RoIAlign, and loops over windows.
    if card.architecture != "compact":
        raise RetinaError(f"{run}: LiteRT cannot run {card.architecture}; use export_model")
    require_fit_for_tensorflow(out)
    parts = load_parts(run, card)
    with new_folder(out) as folder, naming(out):
        write_litert(folder, card, parts)
        for name, part in parts.items():
            part.save_weights(folder / weights_file(name))
        card.save(folder)


def write_litert(folder: Path, card: ModelCard, parts: Mapping[str, keras.Model]) -> None:
    for name in card.networks:
        write_bytes(folder / litert_file(name), _convert(name, card, parts, folder))


def _convert(
    network: str, card: ModelCard, parts: Mapping[str, keras.Model], folder: Path
) -> bytes:
    """One example of any size at a time, in built-in operations only."""
    archive = keras.export.ExportArchive()
    archive.track(parts[network])
    spec = tf.TensorSpec((1, *input_shape(network, card)), tf.float32, name="prepared")
    archive.add_endpoint("serve", predictor(network, card, parts), [spec])
    # Not in the user's temporary folder, whose name TensorFlow may refuse on Windows.
    with tempfile.TemporaryDirectory(dir=folder) as saved_model:
        archive.write_out(saved_model, verbose=False)
        return tf.lite.TFLiteConverter.from_saved_model(saved_model, ["serve"]).convert()
