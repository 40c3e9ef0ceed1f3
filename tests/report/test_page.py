"""The report, in Chromium."""

import base64
import io
import shutil

import numpy as np
import pytest
from PIL import Image

from tf_retina import EzOptions, analyse_batch
from tf_retina.analysis.folder import write_summaries
from tf_retina.prepare.bands import prepare_bands
from tf_retina.report import page as page_module
from tf_retina.report.pictures import volume_pictures


def test_the_page_stands_alone_and_says_what_it_shows(open_page, demo, tmp_path):
    page = open_page(tmp_path / shutil.copy(demo, tmp_path))
    assert page.locator(".simulated").count() == 2
    assert all("never on a patient" in text for text in page.locator(".model").all_inner_texts())
    assert page.locator(".scan").first.locator("tbody tr").count() == 16


@pytest.mark.parametrize(("hidden", "shown"), [("grid", "overlay"), ("overlay", "grid")])
def test_grid_and_overlay_switch_off(open_page, demo, hidden, shown):
    page = open_page(demo)
    page.uncheck(f"#show-{hidden}")
    assert page.locator(f".map .{hidden}:visible").count() == 0
    assert page.locator(f".map .{shown}:visible").count() == 2


def test_a_click_on_the_map_shows_that_bscan_with_its_loss(open_page, demo):
    page, folder = open_page(demo), demo.parent / "scans/simulated_ez_loss"
    mask = np.asarray(Image.open(folder / "mask.png"))
    en_face = page.locator(".map").first
    box = en_face.bounding_box()
    for row in (0, int(np.sum(mask == 255, axis=1).argmax()), len(mask) - 1):
        en_face.click(position={"x": 90, "y": (row + 0.5) / len(mask) * box["height"]})
        picture = base64.b64decode(page.get_attribute(".bscan img", "src").split(",")[1])
        assert picture == (folder / f"bscans/{row:04d}.jpg").read_bytes()
        marked = sum(mark.bounding_box()["width"] for mark in page.locator(".marks .lesion").all())
        assert marked / box["width"] == pytest.approx(np.mean(mask[row] == 255), abs=0.003)


def test_a_large_report_links_to_its_pictures_and_names_stay_text(
    open_page, demo, tmp_path, monkeypatch
):
    out = shutil.copytree(demo.parent, tmp_path / "out")
    (out / "scans/simulated_flecks").rename(out / "scans/a&amp; #1 50%")
    monkeypatch.setattr(page_module, "EMBED_BYTES", 0)
    write_summaries(out, {"<i>b</i>": "<script>console.log(1)</script>"})
    page = open_page(out / "report.html")
    assert (out / "report.html").stat().st_size < 100_000
    assert page.inner_text(".summary a") == "a&amp; #1 50%"
    assert page.inner_text(".failures li") == "<i>b</i>: <script>console.log(1)</script>"


def test_bscan_pictures_hold_the_whole_retina_where_one_dives(cube):
    bands = prepare_bands(cube.volume)
    bands.rpe[3, -1] = 319
    thickness = np.full(bands.rpe.shape, 80)
    picture = volume_pictures(cube.volume, bands, thickness, cube.mask).files["bscans/0003.jpg"]
    assert Image.open(io.BytesIO(picture)).height >= 320 - (bands.rpe[3].min() - 80)


def test_a_line_scan_shows_its_bscan_and_no_map(open_page, cube, tmp_path):
    Image.fromarray(cube.volume.bscans[12]).save(tmp_path / "line.png")
    options = EzOptions(spacing_um=(11.5, 3.87))
    page = open_page(analyse_batch(tmp_path / "line.png", tmp_path / "out", options).report)
    assert page.locator(".map").count() == 0
    assert page.locator(".marks .lesion").count() == 2
    assert "mm²" not in page.inner_text(".scan")
