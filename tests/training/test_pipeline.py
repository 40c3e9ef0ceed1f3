"""From records to a model that `--model` runs, with the committed flagfiles cut short."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.exports import write_stack
from tf_retina import RetinaError
from tf_retina.card import NETWORKS, ModelCard
from tf_retina.cli.main import main
from tf_retina.models.networks import load_parts, predictor
from tf_retina.predict.litert import LiteRtModel
from tf_retina.predict.model import BUNDLED, open_model
from tf_retina.prepare.bands import PREPARATIONS
from tf_retina.records.people import people_in, split_by_person
from tf_retina.records.reading import Records
from tf_retina.training.validation import Validation

CONFIGS = Path(__file__).parents[2] / "configs"
SCRIPT = {"ez": "ez", "flecks": "fleck"}
INPUTS = {
    "horizontal": (2, 64, 322, 1),
    "vertical": (2, 64, 7, 1),
    "cpn": (1, 9, 50, 7),
    "flecks": (1, 96, 208, 2),
    "landmarks": (1, 224, 256, 1),
}


def write(task, out):
    flagfile = CONFIGS / f"{SCRIPT[task]}_compact_records.cfg"
    flags = [f"--flagfile={flagfile}", "--simulate=6", "--credit=", f"--out={out}"]
    return main([f"{SCRIPT[task]}_records", *flags])


def train(task, records, out, *more):
    flagfile = CONFIGS / f"{SCRIPT[task]}_compact.cfg"
    flags = [f"--flagfile={flagfile}", f"--records={records}", f"--out={out}", "--batch_size=2"]
    steps = [f"--{network}_steps=3" for network in NETWORKS[task]]
    return main([f"train_{SCRIPT[task]}", *flags, *steps, "--name=trial", *more])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folders = {task: tmp_path_factory.mktemp(task) for task in NETWORKS}
    for task, folder in folders.items():
        assert write(task, folder / "records") == 0
        assert train(task, folder / "records", folder / "run") == 0
        assert main(["export_litert", f"--run={folder / 'run'}", f"--out={folder / 'model'}"]) == 0
    return folders


def test_records_match_their_description_and_their_seed(built, tmp_path):
    records = built["ez"] / "records"
    cubes = list(Records.open(records).read("cubes-train"))
    assert len(cubes) == Records.open(records).sets["cubes-train"]["examples"] == 6
    assert cubes[0]["bands"].shape == (12, 64, 256)
    assert write("ez", tmp_path) == 0
    assert all(
        path.read_bytes() == (tmp_path / path.name).read_bytes() for path in records.iterdir()
    )


def test_nobody_is_in_two_splits():
    paths = [Path(f"NORMAL-{person}-{scan}.jpeg") for person in range(1, 13) for scan in (1, 2)]
    splits = [people_in(split) for split in split_by_person(paths, [2, 1])]
    assert splits[1:] == [["NORMAL-10", "NORMAL-11"], ["NORMAL-12"]]
    assert splits[0] == [f"NORMAL-{person}" for person in range(1, 10)]
    with pytest.raises(RetinaError, match="--held_out_people"):
        split_by_person(paths, [6, 6])


@pytest.mark.parametrize("task", NETWORKS)
def test_tensorboard_has_losses_scores_and_overlays(built, task):
    for network in NETWORKS[task]:
        events = EventAccumulator(str(built[task] / "run/tensorboard" / network)).Reload()
        tags = {"train/loss", "validation/loss", "validation/dice", "validation/overlay"}
        assert tags <= set(events.Tags()["tensors"])


@pytest.mark.parametrize("task", NETWORKS)
@pytest.mark.parametrize("bundled", [False, True])
def test_litert_agrees_with_keras_at_a_new_size(built, task, bundled):
    folder = BUNDLED / task if bundled else built[task] / "model"
    card = ModelCard.load(folder)
    parts = load_parts(folder, card)
    for name in parts:
        low, high = (-7, 0) if name == "cpn" else (0, 255)
        batch = np.random.default_rng(0).uniform(low, high, INPUTS[name]).astype(np.float32)
        expected = predictor(name, card, parts)(batch)
        np.testing.assert_allclose(LiteRtModel(folder).run(name, batch), expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["run", "model"])
def test_the_card_travels_from_records_to_result(built, cube, fundus, tmp_path, kind):
    Image.fromarray(fundus.image.pixels).save(tmp_path / "flecks.png")
    write_stack(tmp_path / "ez", cube.volume.bscans[:5])
    for task, path, scale in (
        ("flecks", "flecks.png", "--um_per_px=11.5"),
        ("ez", "ez", "--spacing_um=11.5,3.87,180"),
    ):
        model = f"--model={built[task] / kind}"
        main([task, str(tmp_path / path), scale, model, f"--out={tmp_path / 'out'}"])
        card = json.loads((tmp_path / "out/scans" / task / "result.json").read_text())["model"]
        assert card["trained_on"] == ModelCard.load(built[task] / "records").trained_on
        assert (card["name"], set(card["scores"])) == ("trial", set(NETWORKS[task]))


def test_a_compact_run_opens_in_litert_and_without_those_files(built, tmp_path):
    run = built["ez"] / "run"
    bare = shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("*.tflite"))
    models = [open_model(folder, "ez", PREPARATIONS) for folder in (run, bare)]
    assert [type(model).__name__ for model in models] == ["LiteRtModel", "SavedModel"]
    batch = np.random.default_rng(0).integers(256, size=INPUTS["horizontal"])
    np.testing.assert_allclose(*(model.run("horizontal", batch) for model in models), atol=1e-3)


def test_an_interrupted_run_resumes_and_learns(built, tmp_path, monkeypatch, capsys):
    log = Validation.log

    def interrupt(validation, step):
        if step == 40:
            raise KeyboardInterrupt
        log(validation, step)

    command = "ez", built["ez"] / "records", tmp_path / "run", "--horizontal_steps=60"
    with monkeypatch.context() as patched:
        patched.setattr(Validation, "log", interrupt)
        assert train(*command) == 130
    assert main(["export_litert", f"--run={tmp_path / 'run'}", f"--out={tmp_path / 'model'}"]) == 1
    assert "not a finished run" in capsys.readouterr().err
    assert train(*command) == 0
    assert "horizontal step 20/" not in capsys.readouterr().out

    events = EventAccumulator(str(tmp_path / "run/tensorboard/horizontal")).Reload()
    losses = {e.step: tf.make_ndarray(e.tensor_proto) for e in events.Tensors("train/loss")}
    assert list(losses) == [20, 40, 60]
    assert losses[60] < 0.8 * losses[20]


def test_other_settings_or_records_never_overwrite_a_run(built, tmp_path, capsys):
    assert train("ez", built["ez"] / "records", built["ez"] / "run", "--seed=1") == 1
    assert train("ez", built["flecks"] / "records", tmp_path) == 1
    assert train("ez", tmp_path, tmp_path / "run") == 1
    assert write("ez", built["ez"] / "run") == 1
    errors = capsys.readouterr().err
    for cause in ("other seed", "made for flecks", "holds no records", "already holds files"):
        assert cause in errors


def test_a_truncated_shard_gets_one_line(built, tmp_path, capsys):
    records = shutil.copytree(built["ez"] / "records", tmp_path / "records")
    for shard in records.glob("*train*"):
        shard.write_bytes(shard.read_bytes()[:1000])
    assert train("ez", records, tmp_path / "run") == 1
    assert main(["show_records", f"--records={records}"]) == 1
    assert capsys.readouterr().err.count("records: a shard is damaged") == 2


def test_a_folder_that_tensorflow_cannot_use_on_windows(built, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    out = tmp_path / "Étude"
    assert train("ez", built["ez"] / "records", out) == 1
    for verb in ("export_model", "export_litert"):
        assert main([verb, f"--run={built['ez'] / 'run'}", f"--out={out}"]) == 1
    assert capsys.readouterr().err.count("with accents") == 3 and not out.exists()


def test_records_and_a_run_without_the_optional_entries_open_and_resume(built, tmp_path):
    def keep_only(path, keys, edit=lambda stored: None):
        stored = json.loads(path.read_text())
        edit(stored)
        path.write_text(json.dumps({key: stored[key] for key in ["format_version", *keys.split()]}))

    def bare(description):
        del description["sides"]
        for described in description["sets"].values():
            del described["contents"], described["features"]["rpe"], described["features"]["lines"]

    records, run = tmp_path / "records", tmp_path / "run"
    shutil.copytree(built["ez"] / "records", records)
    shutil.copytree(built["ez"] / "run", run, ignore=shutil.ignore_patterns("card.json", "saved_*"))
    keep_only(records / "records.json", "seed sets", bare)
    card = "task modality channels preparation working_scale_um trained_on sources"
    keep_only(records / "card.json", card)
    settings = (
        "architecture name steps batch_size learning_rate threshold min_lesion_um seed records"
    )
    keep_only(run / "settings.json", settings, lambda stored: bare(stored["records"]))
    assert train("ez", records, run, "--gain_jitter=0.13") == 0
    assert ModelCard.load(run) == ModelCard.load(built["ez"] / "run")


def test_what_ships_is_under_ten_megabytes():
    assert 0 < sum(path.stat().st_size for path in BUNDLED.glob("*/*")) < 10_000_000
