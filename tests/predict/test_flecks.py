from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.exports import with_scale_mark
from tf_retina.analysis.tasks import FLECKS
from tf_retina.io.overlays import find_scale_mark
from tf_retina.measure.flecks import list_flecks
from tf_retina.measure.scores import overlap_scores
from tf_retina.predict.flecks import fleck_outputs
from tf_retina.prepare.filters import connected_parts, grow
from tf_retina.prepare.fundus import prepare_fundus


def analysed(fundus, **changes):
    return FLECKS.analyse(replace(fundus.image, fovea_px=None, **changes), FLECKS.open_model())


def test_the_bundled_model_finds_the_flecks_the_fovea_and_the_disc(fundus):
    result = analysed(fundus)
    found, true = result.mask == 255, fundus.mask() == 255
    assert 2 * np.sum(found & true) / (found.sum() + true.sum()) > 0.85
    assert not (found & ~grow(~fundus.atrophy, 6)).any()
    _, parts = connected_parts(fundus.ungradable)
    disc = parts == np.bincount(parts[parts > 0]).argmax()
    assert set(result.mask[disc]) == {128}
    fovea = result.details["fovea"]
    assert np.hypot(fovea["y_px"] - 383.5, fovea["x_px"] - 383.5) * 11.5 < 290


def test_bit_depth_and_sampling_do_not_change_the_area(fundus):
    pixels = fundus.image.pixels
    expected = analysed(fundus).value("fleck_area_mm2")
    deep = analysed(fundus, pixels=pixels.astype(np.uint16) * 16)
    fine = analysed(fundus, pixels=cv2.resize(pixels, None, fx=2, fy=2), um_per_px=5.75)
    assert deep.value("fleck_area_mm2") == pytest.approx(expected, rel=0.005)
    assert fine.value("fleck_area_mm2") == pytest.approx(expected, rel=0.05)
    assert fine.mask.shape == (1536, 1536)


def test_the_scale_mark_is_not_gradable(fundus):
    marked = with_scale_mark(fundus.image.pixels)
    mask = analysed(fundus, pixels=marked, marks=find_scale_mark(marked)).mask
    assert set(mask[marked != fundus.image.pixels]) == {128}


@pytest.mark.parametrize("grey", [(0, 1), (255, 256), (100, 101), (0, 256), (0, 12)])
def test_an_image_of_nothing_gives_no_numbers(fundus, grey):
    result = analysed(
        fundus, pixels=np.random.default_rng(0).integers(*grey, (768, 768)).astype("u1")
    )
    assert not result.gradable
    assert {row.value for row in result.measurements} == {None}


def test_a_fleck_cut_by_the_pictures_edge_is_not_gradable(fundus):
    flecks = list_flecks(fundus.mask(), fundus.image)
    largest = max(flecks, key=lambda fleck: fleck.area_mm2 * (fleck.y_px > 500))
    y, x = round(largest.y_px), round(largest.x_px)
    assert analysed(fundus).mask[y, x] == 255
    mask = analysed(fundus, pixels=fundus.image.pixels[: y + 5]).mask
    assert mask[y, x] == 128
    assert 255 not in mask[-7:]


def test_an_oblong_crop_keeps_its_shape(fundus):
    assert analysed(fundus, pixels=fundus.image.pixels[100:601, 77:700]).mask.shape == (501, 623)


def test_the_papers_tiles_agree_with_one_pass_and_ignore_which_way_up_an_image_is(fundus):
    model, fine = FLECKS.open_model(), prepare_fundus(fundus.image).fine[:384, 192:576]
    tiled = fleck_outputs(model, fine, paper_tiles=True)
    turned = fleck_outputs(model, np.rot90(fine), paper_tiles=True)
    np.testing.assert_allclose(np.rot90(tiled), turned, atol=1e-5)
    assert overlap_scores(tiled > 0.5, fleck_outputs(model, fine) > 0.5)["dice"] > 0.85
