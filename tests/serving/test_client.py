"""The client, against the stand-in or a real server."""

import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tests.exports import SECRET
from tf_retina import EzOptions, FleckOptions, RetinaError, analyse, analyse_batch
from tf_retina.analysis.tasks import EZ
from tf_retina.cli.main import main
from tf_retina.predict import signatures

ROOT = Path(__file__).parents[2]


def flecks(address):
    return FleckOptions(um_per_px=11.5, model=f"{address}/flecks")


def test_served_results_are_the_bundled_models(server, scans):
    for path, served, local in (
        ("eye.png", flecks(server), FleckOptions(um_per_px=11.5)),
        ("cube", EzOptions(model=f"{server}/ez"), EzOptions()),
    ):
        ours, theirs = analyse(scans / path, served), analyse(scans / path, local)
        assert np.sum(ours.mask != theirs.mask) <= 1e-3 * np.sum(theirs.mask == 255) > 0
        assert ours.details["model"]["name"] == theirs.details["model"]["name"]


def test_the_command_needs_no_tensorflow(server, scans, tmp_path):
    arguments = ["ez", str(scans / "cube"), f"--model={server}/ez", f"--out={tmp_path}"]
    script = (
        "import sys; sys.modules['tensorflow'] = sys.modules['keras'] = None;"
        f"from tf_retina.cli.main import main; sys.exit(main({arguments}))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert "127.0.0.1" not in (tmp_path / "scans/cube/result.json").read_text()


def test_a_volume_is_split_and_only_pixels_are_sent_to_one_version(relay, scans, monkeypatch):
    whole = analyse(scans / "cube", EzOptions(model=f"{relay.address}/ez"))
    relay.seen.clear()
    monkeypatch.setattr(signatures, "_COMPACT_PIXELS", 200_000)
    monkeypatch.setenv("TF_RETINA_AUTHORIZATION", "Bearer abc")
    split = analyse(scans / "cube", EzOptions(model=f"{relay.address}/ez"))
    np.testing.assert_array_equal(split.mask, whole.mask)
    _, _, *predictions = relay.seen
    assert len(predictions) == 4 + 2 + 1
    for path, headers, body in predictions:
        assert re.fullmatch(r"/v1/models/ez/versions/\d+:predict", path)
        assert headers["Authorization"] == "Bearer abc" and SECRET not in str(headers)
        [(name, [value])] = json.loads(body)["inputs"].items()
        assert name.startswith("prepared_") and list(value) == ["b64"]


def test_a_batch_stays_on_its_version_when_a_new_one_appears(stand_in, exports, scans, tmp_path):
    shutil.copytree(exports / "flecks", exports / "growing")
    for name in "abc":
        shutil.copy(scans / "eye.png", tmp_path / f"{name}.png")

    def publish(*_):
        shutil.copytree(exports / "ez/1", exports / "growing/2", dirs_exist_ok=True)

    options = FleckOptions(um_per_px=11.5, model=f"{stand_in}/growing")
    assert analyse_batch(tmp_path, tmp_path / "out", options, workers=1, on_outcome=publish).ok
    with pytest.raises(RetinaError, match="growing/versions/2: made for ez"):
        analyse(scans / "eye.png", options)


@pytest.mark.parametrize("fault", [(503, b'{"error": "queue is full"}'), (None, b"")])
def test_a_busy_server_or_a_dropped_connection_is_tried_again(relay, scans, fault):
    relay.fault = lambda number, _: fault if number == 3 else None
    assert analyse(scans / "eye.png", flecks(relay.address)).gradable
    assert relay.seen[2][2] == relay.seen[3][2]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((504, b'{"error": "Timed out waiting for notification"}'), "HTTP 504 .*Timed out"),
        ((401, b"<html>"), "HTTP 401 Unauthorized"),
        ((302, b""), "HTTP 302"),
        ((200, b"<html>"), "not TF Serving's"),
        ((200, b'{"outputs": [{"b64": "AAAA"}]}'), "damaged answer"),
        ("slow", "did not answer in time"),
    ],
)
def test_a_server_that_fails_midway_stops_the_batch_and_leaves_whole_results(
    relay, scans, tmp_path, monkeypatch, capsys, fault, cause
):
    def fail(number, _):
        if number >= 10 and fault == "slow":
            time.sleep(6)
            return None, b""
        return fault if number >= 10 else None

    analyse(scans / "eye.png", flecks(relay.address))
    relay.seen.clear()
    if fault == "slow":
        monkeypatch.setenv("TF_RETINA_TIMEOUT_S", "4")
    relay.fault = fail
    for name in "abcdef":
        shutil.copy(scans / "eye.png", tmp_path / f"{name}.png")
    flags = ["--um_per_px=11.5", "--workers=1", f"--model={relay.address}/flecks"]
    assert main(["flecks", str(tmp_path), *flags, f"--out={tmp_path / 'out'}"]) == 1
    errors = capsys.readouterr().err.splitlines()
    assert re.search(f"b.png: .*{cause}", errors[0]) and "f.png: not analysed" in errors[4]
    assert len(relay.seen) == 10
    assert [path.name for path in (tmp_path / "out/scans").iterdir()] == ["a"]
    assert (tmp_path / "out/measurements.csv").read_text().count("failed") == 5
    assert "127.0.0.1" not in (tmp_path / "out/report.html").read_text()


def test_a_server_that_is_down_or_holds_another_model_leaves_nothing(
    relay, scans, tmp_path, capsys
):
    def fails(model, cause):
        assert main(["ez", str(scans / "cube"), f"--model={model}", f"--out={tmp_path / 'o'}"]) == 1
        [line] = capsys.readouterr().err.splitlines()
        assert cause in line and "hunter2" not in line and not (tmp_path / "o").exists()

    fails(f"{relay.address}/flecks", "made for flecks")
    fails(f"{relay.address}/missing", "HTTP 404")
    fails(relay.address, "no address of the form")
    fails(f"{relay.address.replace('//', '//me:hunter2@')}/ez", "TF_RETINA_AUTHORIZATION")
    foreign = json.dumps({"error": 'Serving signature name: "card" not found in signature def'})
    relay.fault = lambda _, path: (400, foreign.encode()) if "predict" in path else None
    fails(f"{relay.address}/ez", "not a model from tf-retina")
    relay.fault = lambda *_: (200, b'{"model_version_status": [{"version": "1", "state": "END"}]}')
    fails(f"{relay.address}/ez", "no version has loaded")
    relay.http.shutdown()
    relay.http.server_close()
    fails(f"{relay.address}/ez", "cannot reach the server")


def test_credentials_are_not_sent_in_the_clear_beyond_this_machine(relay, monkeypatch):
    monkeypatch.setenv("TF_RETINA_AUTHORIZATION", "Bearer abc")
    monkeypatch.setattr("tf_retina.predict.served._LOOPBACK", ())
    with pytest.raises(RetinaError, match="only sent over https"):
        EZ.open_model(f"{relay.address}/ez")
    assert not relay.seen


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_manuals_calls_work(server, scans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(scans / "cube", "exports")
    Path("faf").mkdir()
    shutil.copy(scans / "eye.png", "faf")
    text = (ROOT / "docs/serving.md").read_text(encoding="utf-8")
    text = text.replace("http://localhost:8501/v1/models", server)
    commands = re.findall(r"^((?:tf-retina (?:prepare|ez|flecks)|curl) .*)$", text, re.MULTILINE)
    assert len(commands) >= 4
    for command in commands:
        words = command.split()
        assert (subprocess.run(words).returncode if words[0] == "curl" else main(words[1:])) == 0
    program = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], program)
    assert program["flecks"].shape == (750, 701) and 0.001 < np.mean(program["flecks"] > 0.5) < 0.2
