"""Several devices, or several workers on loopback, give one device's weights."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from tf_retina.card import ModelCard
from tf_retina.cli.main import main
from tf_retina.models.networks import load_parts

SCRIPT = Path(__file__).parents[2] / "train_fleck.py"


def flags(centre, run):
    short = ["--architecture=compact", "--flecks_steps=4", "--landmarks_steps=0", "--batch_size=4"]
    return [*short, "--crop_px=64", f"--records={centre / 'flecks'}", f"--out={run}"]


def weights(run):
    network = load_parts(run, ModelCard.load(run))["flecks"]
    return np.concatenate([array.ravel() for array in network.get_weights()])


@pytest.fixture(scope="module")
def alone(centre, tmp_path_factory):
    run = tmp_path_factory.mktemp("alone")
    assert main(["train_fleck", *flags(centre, run)]) == 0
    return weights(run)


def assert_same(ours, alone):
    """Adam moves a weight by about 0.004 a step, and magnifies rounding where a gradient is 0."""
    assert np.quantile(np.abs(ours - alone), 0.99) < 1e-4


def test_two_devices(centre, alone, tmp_path):
    subprocess.run([sys.executable, SCRIPT, *flags(centre, tmp_path), "--devices=2"], check=True)
    assert_same(weights(tmp_path), alone)


def test_two_workers(centre, alone, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        cluster = {"worker": [f"127.0.0.1:{free.getsockname()[1]}" for free in (one, two)]}
    with ExitStack() as stack:
        workers = []
        for index in range(2):
            config = {"cluster": cluster, "task": {"type": "worker", "index": index}}
            environment = os.environ | {"TF_CONFIG": json.dumps(config)}
            command = [sys.executable, SCRIPT, *flags(centre, tmp_path)]
            workers.append(subprocess.Popen(command, env=environment))
            stack.callback(workers[-1].kill)
        assert [worker.wait(300) for worker in workers] == [0, 0]
    assert_same(weights(tmp_path), alone)


def test_mixed_precision_scales_the_loss_and_stores_float32(centre, alone, tmp_path):
    assert main(["train_fleck", *flags(centre, tmp_path), "--precision=mixed_float16"]) == 0
    assert weights(tmp_path).dtype == np.float32
    assert np.median(np.abs(weights(tmp_path) - alone)) < 2e-3
