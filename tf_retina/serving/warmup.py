"""Requests, from simulated scans, that TF Serving runs before it lets a version answer anyone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from tf_retina.analysis.request import request_for
from tf_retina.card import ModelCard
from tf_retina.predict import wire
from tf_retina.predict.ez import ANSWERS, Projections
from tf_retina.prepare.bands import prepare_bands, vertical_scans
from tf_retina.prepare.fundus import prepare_for
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.oct_backgrounds import draw_oct_background
from tf_retina.simulate.volumes import simulate_volume

WARMUP_FILE = "tf_serving_warmup_requests"


def write_warmup(folder: Path, card: ModelCard) -> None:
    """One for each signature, since the server sets each up on its first call."""
    requests = _ez_requests(card) if card.task == "ez" else _fleck_requests(card)
    with tf.io.TFRecordWriter(str(folder / WARMUP_FILE)) as writer:
        for signature, inputs in [(wire.CARD_SIGNATURE, {"anything": [0]}), *requests]:
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, values in inputs.items():
                log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
            writer.write(log.SerializeToString(deterministic=True))


def _fleck_requests(card: ModelCard) -> Iterator[tuple[str, wire.Columns]]:
    image = simulate_image(np.random.default_rng(0), None, View(384, 11.5), "dot").image
    prepared = prepare_for(card, image)
    yield "flecks", wire.encode_batch("flecks", prepared.fine.repeat(card.channels, axis=2)[None])
    if "landmarks" in card.networks:
        yield "landmarks", wire.encode_batch("landmarks", prepared.coarse[None, ..., None])


def _ez_requests(card: ModelCard) -> Iterator[tuple[str, wire.Columns]]:
    rng = np.random.default_rng(0)
    raster = Raster(6, 64, 100, 11.5, (0, 900))
    volume = simulate_volume(rng, draw_oct_background(rng), raster, "ring", faults=False).volume
    yield request_for(volume, card)
    scans = prepare_bands(volume).view(card.preparation)[0]
    unsure = np.full((*volume.shape, ANSWERS), 1 / ANSWERS)
    batches = {
        "horizontal": scans[..., None],
        "vertical": vertical_scans(scans)[..., None],
        "cpn": Projections(unsure, unsure).stacked(volume.bscan_um)[None],
    }
    for network in card.networks:
        yield network, wire.encode_batch(network, batches[network])
