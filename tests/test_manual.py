"""Run the manual's commands and programs as they are printed, with training cut short.

tests/serving runs those of serving.md, test_benchmarks.py those of accuracy.md, and .ci/run the
README's installation. Nothing runs install.md's lines for Windows.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.exports import raster_mm, write_heyex, write_stack
from tests.training.conftest import centre  # noqa: F401
from tf_retina.cli.main import main
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.visits import fundus_visit

ROOT = Path(__file__).parents[1]
PAGES = {
    page.stem: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
ANALYSIS = ("README", "inputs", "registration", "studies", "agreement", "python")
SHORT = {
    "train_fleck": ["--flecks_steps=2", "--landmarks_steps=1", "--batch_size=2"],
    "train_ez": ["--horizontal_steps=1", "--vertical_steps=1", "--cpn_steps=1", "--batch_size=2"],
    **{verb: ["--workers=1"] for verb in ("flecks", "ez", "study")},
}


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def run_page(page, **more_flags):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        match shlex.split(line):
            case [] | ["python3", "-m", "venv", *_]:
                continue
            case ["tensorboard", *flags]:
                command = [Path(sys.executable).with_name("tensorboard"), *flags, "--inspect"]
                assert b"scalars" in subprocess.check_output(command) or not Path("runs").exists()
                continue
            case ["python", script, *flags]:
                assert f'launch("{(verb := Path(script).stem)}")' in (ROOT / script).read_text()
            case ["tf-retina", verb, *flags]:
                pass
            case _:
                pytest.fail(f"no test runs {line}")
        assert main([verb, *flags, *SHORT.get(verb, []), *more_flags.get(verb, [])]) == 0, line
    for program in blocks(page, "python"):
        exec(program, {})


@pytest.fixture
def desk(tmp_path, monkeypatch, cube, fundus):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "configs", "configs")
    bscans = cube.volume.bscans
    write_heyex(Path("exports/left"), bscans, raster_mm([1 + 0.18 * i for i in range(25)], 384))
    write_stack(Path("bscans"), bscans)
    Path("faf").mkdir()
    Image.fromarray(fundus.image.pixels).save("faf/eye.png")


def test_every_page_with_commands_is_run():
    with_commands = {page for page in PAGES if blocks(page, "sh") or blocks(page, "python")}
    assert with_commands == {*ANALYSIS, "training", "simulation", "serving"}


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for target, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", text)
        ):
            assert (ROOT / ("" if page == "README" else "docs") / target).exists(), (page, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", PAGES[Path(target).stem or page], re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
                assert anchor in slugs, (page, anchor)


def test_analysis(desk, fundus):
    Path("visits").mkdir()
    for visit, name in enumerate(("first.png", "later.png")):
        Image.fromarray(
            fundus_visit(23, visit, View(640, 11.5), "dot", (0, 2600)).image.pixels
        ).save(name)
        shutil.copy(name, f"visits/007_OD_{2023 + visit}-03-25.png")
    Path("points.txt").write_text("300 300")
    Path("study.csv").write_text(blocks("studies", "csv")[0])
    Path("clinic.csv").write_text(blocks("agreement", "csv")[0])
    Image.fromarray(fundus.mask()).save("label.png")
    Path("flecks.csv").write_text(
        "path,patient,eye,um_per_px,mask\nfaf/eye.png,007,OD,11.5,label.png"
    )
    for page in ANALYSIS:
        if page == "agreement":
            mask = np.array(Image.open(path := "study/scans/007_OD_2023-03-25_flecks/mask.png"))
            mask[300:320, 300:320] = 255
            Image.fromarray(mask).save(path)
        run_page(page)


def test_training(desk, centre):  # noqa: F811
    shutil.copytree(centre, ".", dirs_exist_ok=True)
    header, *rows = Path("flecks.csv").read_text().splitlines()
    sides = ("train", "train", "validation", "test")
    Path("flecks.csv").write_text(
        "\n".join([f"{header},split", *map(",".join, zip(rows, sides, strict=True))])
    )
    shutil.copytree("ez", "records/ez")
    run_page("training", fleck_records=["--patch_px=128", "--patches=4"], train_ez=["--folds=2"])


def test_simulation(desk, data):
    few = ["--simulate=3", "--held_out_people=1"]
    for kind, count in (("oct/kermany/train", 12), ("fundus/idrid/train/images", 3)):
        (folder := Path("$TF_RETINA_DATA", kind)).mkdir(parents=True)
        for path in sorted((data / kind).iterdir())[:count]:
            shutil.copy(path, folder)
    shutil.copytree(data / "fundus/idrid/train/disc", "$TF_RETINA_DATA/fundus/idrid/train/disc")
    run_page("simulation", ez_records=few, fleck_records=few)
