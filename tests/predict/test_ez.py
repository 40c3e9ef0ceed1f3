from dataclasses import replace

import numpy as np
import pytest

from tf_retina.analysis.tasks import EZ
from tf_retina.predict.ez import LOST, PRESENT, UNGRADABLE, to_mask
from tf_retina.prepare.bands import Bands
from tf_retina.scans import Volume

VOLUME = Volume(np.zeros((30, 1, 400), np.uint8), 10, 4, 100.0 * np.arange(30))
DISC = slice(8, 22), slice(330, 400), UNGRADABLE


def decide(*patches, shadow=slice(0), certainty=1.0):
    pixels = np.full((30, 64, 400), 150, np.uint8)
    pixels[..., shadow] = 80
    answers = np.full(VOLUME.shape, PRESENT)
    for rows, columns, answer in patches:
        answers[rows, columns] = answer
    bands = Bands(pixels, VOLUME.bscans, np.zeros(VOLUME.shape))
    probabilities = np.eye(3)
    probabilities[PRESENT, [PRESENT, LOST]] = certainty, 1 - certainty
    return to_mask(probabilities[answers], bands, EZ.open_model().card, VOLUME)


@pytest.mark.parametrize(("ascans", "expected"), [(4, 0), (10, 10)])
def test_a_speck_is_dropped_and_a_100_um_break_on_one_bscan_is_kept(ascans, expected):
    assert np.sum(decide((5, slice(100, 100 + ascans), LOST)) == 255) == expected


def test_a_fringe_of_the_disc_is_not_gradable_but_wide_loss_that_reaches_it_is_loss():
    assert set(decide((slice(10, 20), slice(300, 330), LOST), DISC)[15, 300:]) == {128}
    assert set(decide((slice(10, 20), slice(100, 330), LOST), DISC)[15, 100:330]) == {255}


def test_a_break_beside_a_vessel_shadow_is_loss():
    mask = decide((slice(None), slice(200, 208), UNGRADABLE), (5, slice(185, 200), LOST))
    assert np.sum(mask == 255) == 15


def test_loss_seen_only_in_a_shadow_is_not_gradable_but_loss_that_a_vessel_crosses_is_loss():
    vessel = slice(200, 212)
    assert set(decide((5, vessel, LOST), shadow=vessel)[5, vessel]) == {128}
    assert set(decide((5, slice(150, 250), LOST), shadow=vessel)[5, vessel]) == {255}


@pytest.mark.parametrize(("certainty", "expected"), [(0.7, 128), (0.95, 0)])
def test_an_island_that_is_nowhere_clear_is_not_gradable(certainty, expected):
    island = slice(10, 13), slice(100, 130)
    mask = decide((slice(None), slice(None), LOST), (*island, PRESENT), certainty=certainty)
    assert set(mask[island].flat) == {expected}


def test_what_is_left_of_a_failed_bscan_is_not_gradable():
    assert set(decide((5, slice(40, None), UNGRADABLE), (5, slice(20), LOST))[5]) == {128}


def analysed(cube, **changes):
    volume = replace(cube.volume, fovea_px=None, **changes)
    return EZ.analyse(volume, EZ.open_model())


def test_the_bundled_model_finds_the_ring_and_the_fovea(cube):
    result = analysed(cube)
    found, true = result.mask == 255, cube.mask == 255
    assert 2 * np.sum(found & true) / (found.sum() + true.sum()) > 0.9
    fovea = result.details["fovea"]
    assert fovea["source"] == "estimated"
    assert np.hypot((fovea["y_px"] - 12) * 180, (fovea["x_px"] - 191.5) * 11.5) < 150


def test_the_mask_keeps_the_scans_own_ascans(cube):
    fine = analysed(cube, bscans=cube.volume.bscans.repeat(2, axis=2), ascan_um=5.75)
    assert fine.mask.shape == (25, 768)
    area = "ez_loss_area_mm2"
    assert fine.value(area) == pytest.approx(analysed(cube).value(area), rel=0.01)


def test_blank_margins_and_failed_bscans_are_not_gradable(cube):
    bscans = cube.volume.bscans.copy()
    bscans[..., :30] = 0
    bscans[3] = np.random.default_rng(0).integers(0, 50, bscans[3].shape)
    bscans[20] = bscans[20, ::-1]
    mask = analysed(cube, bscans=bscans).mask
    assert set(mask[:, :29].flat) == {128}
    assert np.mean(mask[[3, 20]] == 128) > 0.97


@pytest.mark.parametrize("grey", [(0, 1), (255, 256), (100, 101), (0, 256), (0, 60)])
@pytest.mark.parametrize("count", [1, 6])
def test_a_scan_of_nothing_gives_no_numbers(cube, grey, count):
    bscans = np.random.default_rng(0).integers(*grey, (count, 496, 512)).astype(np.uint8)
    result = analysed(cube, bscans=bscans, bscan_y_um=120.0 * np.arange(count))
    assert not result.gradable
    assert {row.value for row in result.measurements} == {None}


@pytest.mark.parametrize("shape", [(1, 100, 45), (2, 320, 383), (5, 321, 101)])
def test_odd_and_small_sizes_are_analysed(cube, shape):
    bscans = cube.volume.bscans[: shape[0], -shape[1] :, : shape[2]]
    result = analysed(cube, bscans=bscans, bscan_y_um=120.0 * np.arange(shape[0]))
    assert result.mask.shape == (shape[0], shape[2])
