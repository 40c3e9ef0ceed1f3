"""Run every benchmark that the manual names, cut short. No figure is judged here.

Check scans, or simulated ones, stand in for test scans wherever a model would see them.
"""

import importlib
import re
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.exports import raster_mm, write_heyex
from tf_retina.predict.model import BUNDLED, load_card

ROOT = Path(__file__).parents[1]
FOLDERS = {
    "oct/kermany/validation": ("oct/kermany/validation", 1),
    "oct/kermany/test": ("oct/kermany/validation", 1),
    "fundus/fire": ("fundus/fire", 3),
    "fundus/idrid/test/images": ("fundus/idrid/train/images", 1),
    "fundus/idrid/test/disc": ("fundus/idrid/train/disc", 1),
    "fundus/syntheye/flecks": ("fundus/syntheye/flecks", 1),
    "fundus/syntheye/no_flecks": ("fundus/syntheye/no_flecks", 1),
}
WHOLE = ("oct/heyex", "oct/stacks", "oct/vol", "fundus/atrophy_faf", "fundus/syntheye/ungradable")
PYTORCH = ("torch_parity", "torch_speed")
# The arguments, the sizes that are cut, and the last line.
BENCHMARKS = {
    "against_papers": (
        f"--flecks {BUNDLED.as_posix()}/flecks --ez {BUNDLED.as_posix()}/ez",
        {
            **{"IMAGES": 1, "CUBES": 1, "SAMPLED": 1, "SIDE_PX": 384, "BSCANS": 6},
            **{"SCORED_IMAGES": 2, "SCORED_CUBES": 3},
            **{"UNET": load_card(BUNDLED / "flecks"), "MASK_RCNN": load_card(BUNDLED / "ez")},
        },
        r"F1 on 2 simulated scans: .*[+-]0\.000",
    ),
    "etdrs_grid": ("", {}, "largest difference"),
    "ez_breaks": ("--test", {"TARGETS": {150: 0.95}}, "of 1 normal B-scans"),
    "ez_check": ("", {}, "of 1 normal B-scans"),
    "ez_fovea": ("", {"EYES": 1}, "island  of 1"),
    "ez_graded": ("", {}, r"the fovea found is \d+ µm"),
    "ez_simulated": ("--cubes 2 --bscan_um 240", {}, r"240 µm apart.*cpn 0\.\d"),
    "fine_tuning": (
        "",
        {"TAUGHT": 2, "CUBES": 4, "PASSED_OVER": 0},
        "ez: mean Dice on 1 others",
    ),
    "flecks_check": ("", {}, r"fovea within 1° in \d+ of 13"),
    "flecks_simulated": ("--test", {"IMAGES": 1}, r"mean Dice 0\.\d"),
    "refusals": ("", {"GOOD": 1, "OFF_CENTRE": 1, "CUBES": 1}, "mostly shadowed, real"),
    "registration": ("", {"PHOTOGRAPHS": slice(0)}, "of 3 pairs of different eyes"),
    "same_eye": (
        "",
        {"VOLUMES": {"heyex/healthy": None}, "PATTERNS": ["fishtail"]},
        "flecks, .*hold",
    ),
    "serving": (f"--model {BUNDLED.as_posix()}/flecks", {}, "LiteRT against Keras"),
    "speed": (
        "",
        {"IMAGES": [(384, 11.4, 1, 1)], "VOLUMES": [(7, 512, 1, None)]},
        "7 × 496 × 512 +batch of  1",
    ),
    "study_rates": ("--eyes 2", {}, "unchanged"),
    "study_scale": ("", {"DISTINCT": 1, "SMALL": 4, "LARGE": 8}, "met .*the same tables"),
    "training_step": (
        "",
        {"NETWORKS": [("ez", {"architecture": "compact"}, [2])]},
        r"compact, by batch size; 2: \d",
    ),
    "waiting": ("", {"BSCANS": [2], "SIDES_PX": [512], "IMAGES": [2]}, "served: .* s"),
    "torch_parity": ("", {}, "ResNet-50's five maps"),
    "torch_speed": ("", {}, "Mask R-CNN"),
}
# By tests/training/test_papers.py, which has a run to give them, and by .ci/run.
ELSEWHERE = {"ez_boxes", "input_wait", "install"}


@pytest.fixture(scope="module")
def few(tmp_path_factory, data, cube):
    folder = tmp_path_factory.mktemp("data")
    for name, (source, count) in FOLDERS.items():
        (folder / name).mkdir(parents=True)
        for path in sorted((data / source).iterdir())[:count]:
            shutil.copy(path, folder / name)
    for name in WHOLE:
        shutil.copytree(data / name, folder / name)
    for kind in ("images", "exudates"):
        (train := folder / "fundus/idrid/train" / kind).mkdir(parents=True)
        for index, path in enumerate(sorted((data / "fundus/idrid/train" / kind).iterdir())[:45]):
            if index in (0, 1, 44):
                Image.open(path).crop((1400, 800, 2600, 2000)).save(train / path.name)
            else:
                (train / path.name).touch()
    ends_mm = raster_mm([1 + 0.18 * i for i in range(25)], 384)
    write_heyex(folder / "oct/rp_graded/export", cube.volume.bscans, ends_mm, centre_px=(320, 316))
    Image.fromarray(cube.mask).save(folder / "oct/rp_graded/ez_loss.png")
    return folder


def test_every_benchmark_in_the_manual_is_run():
    manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    assert set(re.findall(r"benchmarks\.(\w+)", manual)) == {*BENCHMARKS, *ELSEWHERE}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_reaches_its_last_figure(name, few, tmp_path, monkeypatch, capsys):
    arguments, sizes, last_line = BENCHMARKS[name]
    if name in PYTORCH:
        pytest.importorskip("timm")
    if name in ("study_scale", "waiting") and not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    if name not in ("etdrs_grid", "flecks_check"):
        monkeypatch.setenv("TF_RETINA_DATA", str(few))
    module = importlib.import_module(f"benchmarks.{name}")
    if name == "fine_tuning":
        sizes = sizes | {"FLAGFILES": tmp_path}
        for script, network in (("fleck", "flecks"), ("ez", "horizontal")):
            flags = f"--init=bundled\n--batch_size=2\n--{network}_steps=1"
            (tmp_path / f"{script}_finetune.cfg").write_text(flags)
    for constant, size in sizes.items():
        monkeypatch.setattr(module, constant, size)
    monkeypatch.setattr(sys, "argv", [name, *arguments.split()])
    module.main()
    assert re.search(last_line, capsys.readouterr().out.splitlines()[-1])
