"""Training on a manifest's labels: fine-tuning, scoring and cross-validation."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tf_retina import FleckOptions, RetinaError, analyse
from tf_retina.card import ModelCard
from tf_retina.cli.main import main
from tf_retina.models.networks import load_parts
from tf_retina.predict.model import BUNDLED
from tf_retina.records.reading import Records
from tf_retina.training.options import train_options

CONFIGS = Path(__file__).parents[2] / "configs"


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_records_keep_patients_apart_and_can_be_shown(centre, tmp_path, capsys):
    records = Records.open(centre / "ez")
    sides = {row["patient"]: row["split"] for row in rows(centre / "ez/splits.csv")}
    assert sorted(sides.values()) == ["combine", "train", "train", "validation"]
    for name, described in records.sets.items():
        assert {f"cubes-{sides[c['patient']]}" for c in described["contents"]} == {name}
    for task in ("flecks", "ez"):
        assert main(["show_records", f"--records={centre / task}", f"--out={tmp_path / task}"]) == 0
    assert "patches-train: 60 examples of 3 people" in capsys.readouterr().out
    assert Image.open(tmp_path / "ez/cubes-train.png").width > 1000


def test_a_fine_tuned_model_is_scored_only_on_patients_that_it_never_saw(centre, tmp_path, capsys):
    run = tmp_path / "run"
    flags = [f"--flagfile={CONFIGS / 'fleck_finetune.cfg'}", "--flecks_epochs=2", "--batch_size=4"]
    assert main(["train_fleck", *flags, f"--records={centre / 'flecks'}", f"--out={run}"]) == 0
    assert "flecks step 30/30" in capsys.readouterr().out
    card, bundled = ModelCard.load(run), ModelCard.load(BUNDLED / "flecks")
    assert "graded" in card.trained_on and card.sources == bundled.sources
    assert 0.1 <= card.threshold <= 0.9 and card.scores["flecks"]["dice"] > 0.6
    for ours, theirs in zip(
        *(
            load_parts(folder, card)["landmarks"].get_weights()
            for folder in (run, BUNDLED / "flecks")
        ),
        strict=True,
    ):
        np.testing.assert_array_equal(ours, theirs)

    score = ["score", f"--model={run}", f"--out={tmp_path / 'scores'}"]
    assert main([*score, f"--manifest={centre / 'flecks.csv'}"]) == 1
    (centre / "more.csv").write_text((centre / "flecks.csv").read_text().replace("p3", "new"))
    assert main([*score, f"--manifest={centre / 'more.csv'}"]) == 0
    [row] = rows(tmp_path / "scores/scores.csv")
    true_px = np.count_nonzero(np.asarray(Image.open(centre / "3-flecks.png")) == 255)
    assert (row["patient"], float(row["true_mm2"])) == ("new", round(true_px * 14**2 / 1e6, 6))


def test_cross_validation_scores_every_patient_once(centre, tmp_path, capsys):
    flags = [f"--flagfile={CONFIGS / 'ez_finetune.cfg'}", "--horizontal_steps=3", "--batch_size=2"]
    flags += [f"--records={centre / 'ez'}", f"--manifest={centre / 'ez.csv'}", f"--out={tmp_path}"]
    assert main(["train_ez", *flags, "--folds=2"]) == 0
    assert "4 scans of 4 patients" in capsys.readouterr().out
    for row in rows(tmp_path / "scores.csv"):
        sides = {
            r["patient"]: r["split"] for r in rows(tmp_path / f"fold-{row['fold']}/splits.csv")
        }
        assert sides[row["patient"]] == "test"
    assert main(["train_ez", *flags, "--folds=3"]) == 1
    assert "other folds" in capsys.readouterr().err


def test_a_colour_model_on_native_pixels_refuses_grey(centre, tmp_path):
    lines = ["path,patient,mask,um_per_px"]
    for index in range(2):
        grey = np.asarray(Image.open(centre / f"{index}.png"))
        Image.fromarray(np.dstack([grey, grey // 2, grey // 5])).save(tmp_path / f"{index}.png")
        lines.append(f"{index}.png,{index},{centre / f'{index}-flecks.png'},14")
    (tmp_path / "set.csv").write_text("\n".join(lines))
    records, run = tmp_path / "records", tmp_path / "run"
    flags = ["--colour", "--working_um=0", "--patches=2", f"--manifest={tmp_path / 'set.csv'}"]
    assert main(["fleck_records", *flags, f"--out={records}"]) == 0
    flags = ["--flecks_steps=2", "--batch_size=2", f"--records={records}", f"--out={run}"]
    assert main(["train_fleck", "--init=bundled", *flags]) == 1
    assert main(["train_fleck", "--architecture=compact", "--loss=bce_dice", *flags]) == 0
    options = FleckOptions(um_per_px=14, model=run)
    result = analyse(tmp_path / "0.png", replace(options, paper_tiles=True))
    assert result.mask.shape == (320, 320) and result.details["fovea"]["source"] == "unknown"
    with pytest.raises(RetinaError, match="takes colour"):
        analyse(centre / "0.png", options)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("ez_records", "either --manifest or --simulate"),
        ("fleck_records --simulate=3 --patch_px=256", "--patch_px needs --manifest"),
        ("train_ez --records=ez --architecture=deeplab", "no layer lines"),
        ("train_ez --records=ez --init=bundled --architecture=deeplab", "needs compact"),
        ("train_ez --records=ez --folds=3", "go together"),
        ("train_ez --records=ez --folds=9 --manifest=ez.csv", "more than the 4 patients"),
        ("train_ez --records=ez --init=ez", "not a model folder"),
        ("train_fleck --records=flecks --crop_px=256", "less than --crop_px"),
        ("train_fleck --records=flecks --pretrained=coco", "takes imagenet"),
        ("train_fleck --records=flecks --architecture=compact --flecks_steps=0", "no steps"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(centre, monkeypatch, capsys, command, cause):
    monkeypatch.chdir(centre)
    assert main([*command.split(), "--out=mistake"]) in (1, 2)
    assert cause in capsys.readouterr().err
    assert not Path("mistake").exists()


def test_the_ez_model_is_fine_tuned_gently_unless_a_rate_is_given():
    given = {"records": Path("r"), "out": Path("o"), "init": "bundled"}
    options = train_options("ez", given)
    assert (options.learning_rate, options.cpn_learning_rate) == (1e-4, 1e-3)
    assert options.steps == {"horizontal": 400, "vertical": 150, "cpn": 300}
    own = train_options("ez", given | {"learning_rate": 5e-4})
    assert (own.learning_rate, own.cpn_learning_rate) == (5e-4, None)
