"""Export a run as a model folder: LiteRT files to run, Keras weights to train on, and the card."""

import tempfile
from pathlib import Path

import keras
import tensorflow as tf

from tf_retina.errors import naming
from tf_retina.models.networks import weights_file, with_probabilities
from tf_retina.predict.model import litert_file
from tf_retina.storage import new_folder
from tf_retina.training.runs import load_run


def export_litert(run: Path, out: Path) -> None:
    card, networks = load_run(run)
    with new_folder(out) as folder, naming(out):
        for name, network in networks.items():
            (folder / litert_file(name)).write_bytes(_convert(with_probabilities(network)))
            network.save_weights(folder / weights_file(name))
        card.save(folder)


def _convert(network: keras.Model) -> bytes:
    """One example of any size at a time, in built-in operations only."""
    archive = keras.export.ExportArchive()
    archive.track(network)
    signature = [tf.TensorSpec((1, *network.input_shape[1:]), tf.float32, name="prepared")]
    archive.add_endpoint("serve", lambda prepared: network(prepared, training=False), signature)
    with tempfile.TemporaryDirectory() as saved_model:
        archive.write_out(saved_model, verbose=False)
        return tf.lite.TFLiteConverter.from_saved_model(saved_model, ["serve"]).convert()
