import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.exports import write_stack
from tf_retina.cli.main import VERBS, main

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help(verb, capsys):
    assert main([verb, "--help"]) == 0
    assert "--out" in capsys.readouterr().out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_ez_takes_every_flag_from_a_flagfile(cube, encoding):
    write_stack(Path("stack"), cube.volume.bscans[::-1])
    flags = "--spacing_um=11.5,3.87,180", "--first_bscan=inferior", "--eye=os", "--fovea=190,12"
    Path("scan.cfg").write_bytes("\r\n".join(["# In µm", *flags, ""]).encode(encoding))
    assert main(["ez", "stack", "--flagfile=scan.cfg", "--out", "out"]) == 0
    stored = json.loads(Path("out/scans/stack/result.json").read_text())
    assert stored["fovea"] == {"x_px": 190, "y_px": 12, "source": "flag"}
    assert stored["eye"] == {"value": "OS", "source": "flag"}
    rows = list(csv.DictReader(Path("out/measurements.csv").read_text().splitlines()))
    assert list(rows[0]) == ["scan", "region", "metric", "value", "coverage", "status", "corrected"]
    assert all(row["value"] for row in rows if row["region"].startswith("etdrs_inner"))


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("flecks eye.png --out=out", 1, "eye.png: no scale: give --um_per_px"),
        ("ez eye.png --out=out", 1, "eye.png: no scale: give --spacing_um"),
        ("ez eye.png --out=out --spacing_um=0.0115,0.0039", 1, "expected 2 to 50 µm"),
        ("ez eye.png --out=out --spacing_um=11,5,3,87", 1, "decimal points"),
        ("ez eye.png --out=out --spacing_um=a,b", 2, "takes numbers"),
        ("ez eye.png --out=eye.png", 1, "eye.png: a file, and --out names a folder"),
        ("ez eye.png --out=out --model=none", 1, "not a model folder"),
        ("ez eye.png --flagfile=none.cfg", 2, "none.cfg"),
        ("ez --out=out", 2, "at least one scan"),
        ("ez eye.png", 2, "ez needs --out; see"),
        ("score", 2, "score needs --manifest and --model and --out"),
        ("flecks eye.png --out=out --um-per-px=500", 1, "--um_per_px is 500"),
        ("demo extra", 2, "unexpected argument"),
        ("fleck", 2, "choose from"),
    ],
)
def test_a_mistake_gets_one_line_and_no_result(command, status, message, capfd):
    Image.new("L", (512, 512)).save("eye.png")
    assert main(command.split()) == status
    [line] = capfd.readouterr().err.splitlines()
    assert message in line
    assert not Path("out/measurements.csv").exists()


def test_a_pattern_and_a_home_folder_that_the_shell_left_alone(fundus, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    Path("home/faf [1]").mkdir(parents=True)
    for name in ("a.png", "b.bmp"):
        Image.fromarray(fundus.image.pixels).save(f"home/faf [1]/{name}")
    assert main(["flecks", "~/faf [1]/*.png", "--um_per_px=11.5", "--out=~/out"]) == 0
    assert [path.name for path in Path("home/out/scans").iterdir()] == ["a"]
    assert main(["flecks", "*.tif", "--um_per_px=11.5", "--out=~/out"]) == 1


def test_the_package_runs_as_a_module():
    assert "flecks" in subprocess.check_output(
        [sys.executable, "-m", "tf_retina", "help"], text=True
    )


def test_training_without_tensorflow_says_what_to_install(monkeypatch, capsys):
    for name in [name for name in sys.modules if name.startswith("tf_retina.serving.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "keras", None)
    assert main(["export_litert", "--run=a", "--out=b"]) == 1
    assert "[train]" in capsys.readouterr().err
