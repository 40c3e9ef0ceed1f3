"""What must hold for every export, whatever its architecture."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2

from tests.serving.stand_in import serving
from tf_retina.card import HEADS
from tf_retina.models.networks import input_shape, load_parts, predictor
from tf_retina.predict import wire
from tf_retina.predict.ez import predict_answers
from tf_retina.predict.served import ServedModel

# Each is in TensorFlow 2.15. Check that before adding one.
LONG_STANDING_OPS = set(Path(__file__).with_name("long_standing_ops.txt").read_text().split())


def check_export(run, export):
    """`export` is a model's folder, in a folder of models."""
    meta = saved_model_pb2.SavedModel.FromString((export / "1/saved_model.pb").read_bytes())
    [graph] = [each.graph_def for each in meta.meta_graphs]
    functions = graph.library.function
    used = {node.op for nodes in (graph.node, *(f.node_def for f in functions)) for node in nodes}
    assert sorted(used - {f.signature.name for f in functions} - LONG_STANDING_OPS) == []

    warmup = tf.data.TFRecordDataset(str(export / "1/assets.extra/tf_serving_warmup_requests"))
    logs = [prediction_log_pb2.PredictionLog.FromString(record.numpy()) for record in warmup]
    offered = set(meta.meta_graphs[0].signature_def) - {"serving_default", "__saved_model_init_op"}
    assert {log.predict_log.request.model_spec.signature_name for log in logs} == offered

    with serving(export.parent) as address:
        model = ServedModel(f"{address}/{export.name}")
        parts, rng = load_parts(run, model.card), np.random.default_rng(0)
        for name in model.card.networks:
            height, _, channels = input_shape(name, model.card)
            shape = (2, height, 70, 1) if name in HEADS else (1, 224, 256, channels)
            batch = rng.uniform(-7, 0, shape) if name == "cpn" else rng.integers(256, size=shape)
            expected = predictor(name, model.card, parts)(tf.constant(batch, tf.float32))
            np.testing.assert_allclose(model.run(name, batch), expected, atol=1e-3)
        if model.card.task == "ez":
            _check_one_call_for_a_volume(model, rng)


def _check_one_call_for_a_volume(model, rng):
    scans = rng.integers(
        256, size=(7, input_shape("horizontal", model.card)[0], 20), dtype=np.uint8
    )
    spacings_um = [15.0, 101.0, 400.0]
    inputs = {"prepared_bscans_bytes": [wire.to_png(scans)] * 3, "bscan_um": spacings_um}
    for png, bscan_um in zip(model.call("volume", inputs)[wire.OUTPUT], spacings_um, strict=True):
        expected = predict_answers(model, scans, bscan_um)
        np.testing.assert_allclose(wire.from_png(png, 3).transpose(1, 2, 0), expected, atol=1e-3)
