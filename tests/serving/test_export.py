import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from hypothesis import given
from hypothesis import strategies as st
from tensorflow_serving.config import model_server_config_pb2

from tests.serving.checks import check_export
from tf_retina import FleckOptions, RetinaError, analyse
from tf_retina.analysis.tasks import EZ, FLECKS
from tf_retina.cli.main import main
from tf_retina.predict import wire
from tf_retina.predict.flecks import fleck_outputs
from tf_retina.predict.model import BUNDLED
from tf_retina.prepare.fundus import prepare_fundus
from tf_retina.serving import saved_model

DEPLOYMENT = Path(__file__).parents[2] / "export"


@pytest.mark.parametrize("task", ["flecks", "ez"])
def test_the_bundled_models_export(exports, task):
    check_export(BUNDLED / task, exports / task)


def test_an_image_of_any_size_gets_the_answer_that_litert_gives(exports, fundus):
    fine = prepare_fundus(fundus.image).fine[100:433, 200:451]
    answer = FLECKS.open_model(exports / "flecks").run("flecks", fine[None])[0]
    np.testing.assert_allclose(answer, fleck_outputs(FLECKS.open_model(), fine), atol=1e-3)


def test_raw_bscans_are_refused(server):
    raw = wire.to_png(np.zeros((1, 496, 768), np.uint8))
    with pytest.raises(RetinaError, match=r"HTTP 400.*tf-retina prepare"):
        EZ.open_model(f"{server}/ez").call("horizontal", {"prepared_bscans_bytes": [raw]})


def test_a_version_appears_whole_or_not_at_all(exports, scans, tmp_path, monkeypatch, capsys):
    out = tmp_path / "model"
    shutil.copytree(exports / "flecks/1", out / "9")
    assert main(["export_model", "--run=ez", f"--out={out}"]) == 1
    assert main(["export_model", "--run=ez", f"--out={tmp_path}"]) == 1
    assert re.search("serves flecks.*\n.*already holds files", capsys.readouterr().err)

    def full_disk(*_):
        assert [path.name for path in out.iterdir() if path.name.isdigit()] == ["9"]
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(saved_model, "write_warmup", full_disk)
        assert main(["export_model", "--run=flecks", f"--out={out}"]) == 1
    assert [path.name for path in out.iterdir()] == ["9"]
    assert main(["export_model", "--run=flecks", f"--out={out}"]) == 0
    assert FLECKS.open_model(out).location == str(out / "10")
    assert json.loads((out / "10/assets.extra/card.json").read_text())["name"] == "compact-flecks-2"
    assert analyse(scans / "eye.png", FleckOptions(um_per_px=11.5, model=out)).gradable


@given(st.tuples(*[st.integers(1, 9)] * 3))
def test_floats_travel_exactly(shape):
    planes = np.random.default_rng(shape).standard_normal(shape, np.float32)
    np.testing.assert_array_equal(wire.from_png(wire.to_png(planes), len(planes)), planes)


def message(name, **fields):
    """A message of the server's that its Python package leaves out, by its fields' types."""
    file = descriptor_pb2.FileDescriptorProto(name=f"{name}.proto", package="transcribed")
    file.dependency.append("google/protobuf/wrappers.proto")
    described = file.message_type.add(name=name)
    for number, (field, kind) in enumerate(fields.items(), 1):
        named = {"type": "TYPE_MESSAGE", "type_name": kind} if "." in kind else {"type": kind}
        described.field.add(name=field, number=number, label="LABEL_OPTIONAL", **named)
    if nested := [kind for kind in fields.values() if kind.startswith(".transcribed")]:
        file.dependency.append(f"{nested[0].rpartition('.')[2]}.proto")
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name[name])()


def test_the_deployment_files_parse_and_fit_together():
    def parse(file, into):
        return text_format.Parse((DEPLOYMENT / file).read_text(), into)

    models = parse("models.config", model_server_config_pb2.ModelServerConfig()).model_config_list
    assert [model.base_path for model in models.config] == ["/models/flecks", "/models/ez"]
    sizes = ("max_batch_size", "batch_timeout_micros", "max_enqueued_batches", "num_batch_threads")
    batching = message("Batching", **dict.fromkeys(sizes, ".google.protobuf.Int64Value"))
    assert parse("batching.config", batching).max_batch_size.value >= 1
    message("Prometheus", enable="TYPE_BOOL", path="TYPE_STRING")
    monitoring = message("Monitoring", prometheus_config=".transcribed.Prometheus")
    assert parse("monitoring.config", monitoring).prometheus_config.enable

    dockerfile = (DEPLOYMENT / "Dockerfile").read_text()
    assert re.search(r"^FROM tensorflow/serving:\d+\.\d+\.\d+$", dockerfile, re.MULTILINE)
    named = set(re.findall(r"=/config/([\w.]+)", dockerfile))
    assert named == {path.name for path in DEPLOYMENT.glob("*.config")}
    [service] = yaml.safe_load((DEPLOYMENT / "compose.yaml").read_text())["services"].values()
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
