"""The papers' networks, from the committed flagfiles cut short, to `--model=RUN` and a server."""

import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from absl import flags as absl_flags
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarks import ez_boxes, input_wait
from tests.serving.checks import check_export
from tf_retina import EzOptions, FleckOptions, analyse
from tf_retina.card import ModelCard
from tf_retina.cli import ez_records, fleck_records, train_ez, train_fleck
from tf_retina.cli.main import main
from tf_retina.training import loop

CONFIGS = Path(__file__).parents[2] / "configs"
TINY = ["--pretrained=none", "--width=8", "--batch_size=2", "--crop_px=64"]


def train(verb, flagfile, records, run, *more):
    flags = [f"--flagfile={CONFIGS / flagfile}", f"--records={records}", f"--out={run}"]
    return main([verb, *flags, *TINY, *more])


def check_serving(run, tmp_path):
    assert main(["export_model", f"--run={run}", f"--out={tmp_path / 'models/it'}"]) == 0
    check_export(run, tmp_path / "models/it")


def ez_mask(centre, run):
    return analyse(centre / "oct0", EzOptions(spacing_um=(12, 3.87, 100), model=run)).mask


@pytest.mark.parametrize("flagfile", sorted(CONFIGS.iterdir()), ids=lambda path: path.name)
def test_every_flagfile_parses(flagfile):
    verbs = (ez_records, train_ez) if flagfile.name[:2] == "ez" else (fleck_records, train_fleck)
    values, for_training = absl_flags.FlagValues(), "records" not in flagfile.name
    verbs[for_training].define_flags(values)
    arguments = ["verb", f"--flagfile={flagfile}", "--out=a", *["--records=b"] * for_training]
    assert values(arguments) == ["verb"]


def test_the_unet_is_frozen_then_thawed_at_its_rates_and_resumes(centre, tmp_path, monkeypatch):
    rates = ["--frozen_share=0.5", "--encoder_rates=0,1", "--flecks_steps=4", "--nobatch_norm"]
    command = "train_fleck", "fleck_paper.cfg", centre / "flecks", tmp_path, *rates
    take_steps, calls = loop._take_steps, []

    def interrupt(*arguments):
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return take_steps(*arguments)

    monkeypatch.setattr(loop, "_take_steps", interrupt)
    assert train(*command) == 130
    assert train(*command) == 0
    assert len(calls) == 3

    def kernels(stage):
        """The encoder's 3 × 3 kernels, by their width, and whether Adam's moments are stored."""
        stored = tf.train.load_checkpoint(tmp_path / "checkpoints" / stage)
        shapes = stored.get_variable_to_shape_map()
        wide = [key for key, shape in shapes.items() if shape == [3, 3, 512, 512]]
        named = {key: shape[3] for key, shape in shapes.items() if shape[:2] == [3, 3]}
        weights = [key for key in named if key.startswith("network") or "trainable" in key]
        sums = {
            w: sum(np.abs(stored.get_tensor(k)).sum() for k in weights if named[k] == w)
            for w in (64, 512)
        }
        return sums, len(wide)

    (frozen, frozen_arrays), (thawed, thawed_arrays) = kernels("flecks-frozen"), kernels("flecks")
    assert (frozen_arrays, thawed_arrays) == (5, 15)
    assert frozen[64] == pytest.approx(thawed[64]) and frozen[512] != thawed[512]
    stored = tf.train.load_checkpoint(tmp_path / "checkpoints/flecks")
    counts = [key for key in stored.get_variable_to_shape_map() if "iterations" in key]
    assert [stored.get_tensor(key) for key in counts] == [2] * 4
    result = analyse(centre / "0.png", FleckOptions(um_per_px=14, model=tmp_path))
    assert result.details["model"]["architecture"] == "resnet_unet" and result.gradable
    check_serving(tmp_path, tmp_path)


def test_the_mask_rcnn_has_five_losses_a_head_and_runs_from_its_folder(
    centre, cube, tmp_path, capsys, monkeypatch
):
    steps = ["--horizontal_steps=2", "--cpn_steps=2"]
    assert train("train_ez", "ez_smoke.cfg", centre / "ez", tmp_path / "run", *steps) == 0
    tags = EventAccumulator(str(tmp_path / "run/tensorboard/detector")).Reload().Tags()["tensors"]
    for head in ("horizontal", "vertical"):
        losses = {tag.rpartition("/")[2] for tag in tags if tag.startswith(f"train/{head}/")}
        assert losses == {"objectness", "rpn_box", "class", "box", "mask"}
    assert ez_mask(centre, tmp_path / "run").shape == (6, 96)
    assert main(["export_litert", f"--run={tmp_path / 'run'}", f"--out={tmp_path / 'lite'}"]) == 1
    assert "LiteRT cannot run mask_rcnn" in capsys.readouterr().err
    check_serving(tmp_path / "run", tmp_path)

    monkeypatch.setattr("sys.argv", ["input_wait", str(tmp_path / "run")])
    input_wait.main()
    monkeypatch.setattr("sys.argv", ["ez_boxes", f"--model={tmp_path / 'run'}"])
    monkeypatch.setattr(ez_boxes, "simulated_cubes", lambda *_: [("ring", cube)])
    ez_boxes.main()
    assert re.search(r"(?s)detector: \d.*vertical +AP \d", capsys.readouterr().out)


def test_the_papers_two_networks_train_on_whole_bscans(centre, tmp_path):
    flags = [f"--flagfile={CONFIGS / 'ez_paper_records.cfg'}", f"--manifest={centre / 'ez.csv'}"]
    assert main(["ez_records", *flags, f"--out={tmp_path / 'records'}"]) == 0
    short = ["--rois=8", "--horizontal_steps=1", "--vertical_steps=1", "--cpn_epochs=1"]
    assert train("train_ez", "ez_paper.cfg", tmp_path / "records", tmp_path / "run", *short) == 0
    card = ModelCard.load(tmp_path / "run")
    assert (card.preparation, list(card.scores)) == (
        "whole_bscans_1",
        ["horizontal", "vertical", "cpn"],
    )
    assert ez_mask(centre, tmp_path / "run").shape == (6, 96)


def test_deeplab_learns_from_simulated_layers(centre, tmp_path):
    assert main(["ez_records", "--simulate=2", "--cube_bscans=5", f"--out={tmp_path / 'r'}"]) == 0
    assert (
        train(
            "train_ez", "ez_deeplab.cfg", tmp_path / "r", tmp_path / "run", "--horizontal_steps=2"
        )
        == 0
    )
    assert ModelCard.load(tmp_path / "run").networks == ("horizontal",)
    assert ez_mask(centre, tmp_path / "run").shape == (6, 96)
    check_serving(tmp_path / "run", tmp_path)


def test_a_network_of_segmentation_models_trains_and_is_served(centre, tmp_path):
    zoo = ["--architecture=sm_pspnet", "--encoder=resnet18", "--loss=dice", "--flecks_steps=2"]
    assert train("train_fleck", "fleck_smoke.cfg", centre / "flecks", tmp_path / "run", *zoo) == 0
    check_serving(tmp_path / "run", tmp_path)
