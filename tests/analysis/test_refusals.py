"""What is not the right kind of scan gets a reason, and never a zero."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tf_retina import EzOptions, FleckOptions, analyse_batch
from tf_retina.analysis.tasks import EZ, FLECKS
from tf_retina.io.volumes import read_volume
from tf_retina.scans import FundusImage
from tf_retina.simulate.ez_anatomy import DISC_UM
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.oct_backgrounds import draw_oct_background
from tf_retina.simulate.volumes import simulate_volume


def reason(pipeline, scan):
    result = pipeline.analyse(replace(scan, fovea_px=None), pipeline.open_model())
    assert all(row.value is None for row in result.measurements)
    return result.details["why_not_gradable"]


def test_a_bscan_is_no_autofluorescence_and_the_report_says_so(cube, tmp_path):
    Image.fromarray(cube.volume.bscans[12]).save(tmp_path / "a.png")
    batch = analyse_batch(tmp_path / "a.png", tmp_path / "out", FleckOptions(um_per_px=11.5))
    assert not batch.ok and "like a B-scan" in batch.outcomes[0].problem
    assert "like a B-scan" in batch.report.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["healthy", "drusen"])
def test_real_infrared_is_no_autofluorescence(name, data):
    pixels = read_volume(data / "oct/heyex" / name, EzOptions()).infrared.pixels
    assert "infrared" in reason(FLECKS, FundusImage(pixels, 11.7))


@pytest.mark.parametrize(
    "spoil",
    [
        np.zeros_like,
        lambda b: b[:, ::-1],
        lambda b: np.uint8(b * np.where(np.arange(384) < 40, 1, 0.12)),
    ],
)
def test_a_blank_inverted_or_shadowed_volume_is_not_gradable(spoil, cube):
    spoilt = replace(cube.volume, bscans=spoil(cube.volume.bscans))
    assert "nothing is gradable" in reason(EZ, spoilt)


def test_a_disc_centred_volume_is_measured_only_with_a_fovea():
    rng, raster = np.random.default_rng(3), Raster(25, 448, 200, 11.5, DISC_UM)
    volume = simulate_volume(rng, draw_oct_background(rng), raster, "none", faults=False).volume
    assert "optic disc" in reason(EZ, volume)
    assert EZ.analyse(replace(volume, fovea_px=(12, 0)), EZ.open_model()).gradable


@pytest.mark.parametrize("gamma", [0.75, 1.3])
def test_gamma_does_not_change_the_flecks(gamma, fundus):
    table = np.uint8(255 * (np.arange(256) / 255) ** gamma + 0.5)
    images = fundus.image, replace(fundus.image, pixels=table[fundus.image.pixels])
    own, changed = (FLECKS.analyse(image, FLECKS.open_model()) for image in images)
    for metric in ("fleck_area_mm2", "fleck_count"):
        assert changed.value(metric) == pytest.approx(own.value(metric), rel=0.05)


def test_a_very_large_atrophy_is_not_taken_for_reflectance():
    image = simulate_image(np.random.default_rng((6, 0)), None, View(1536, 5.7), "dot").image
    assert FLECKS.analyse(replace(image, fovea_px=None), FLECKS.open_model()).gradable


def test_failed_bscans_do_not_take_the_loss_between_them_along(cube):
    bscans = cube.volume.bscans.copy()
    bscans[::4] = 0
    volumes = cube.volume, replace(cube.volume, bscans=bscans)
    whole, holed = (EZ.analyse(volume, EZ.open_model()).mask[2::4] == 255 for volume in volumes)
    assert holed.sum() == pytest.approx(whole.sum(), rel=0.05) and whole.any()
