import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_retina.prepare.bands import BAND_ROWS, prepare_bands, vertical_scans
from tf_retina.prepare.filters import sample_rows
from tf_retina.prepare.layers import best_paths, find_thickness
from tf_retina.scans import Volume
from tf_retina.simulate.fields import bell
from tf_retina.simulate.oct_backgrounds import ROWS_ABOVE, draw_oct_background

BACKGROUND = draw_oct_background(np.random.default_rng(0), 512)
X = np.linspace(-1, 1, 512)


def bent(rpe):
    bscan = sample_rows(BACKGROUND.pixels, np.arange(496)[:, None] - rpe + ROWS_ABOVE)
    return Volume(bscan.clip(0, 255).astype(np.uint8)[None], 11.5, 3.87, np.zeros(1))


@given(st.integers(0, 10**6))
def test_best_paths_matches_trying_every_path(seed):
    scores = np.random.default_rng(seed).random((1, 4, 5), np.float32)

    def total(path):
        return scores[0, path, range(5)].sum() - 0.1 * np.sum(np.diff(path) ** 2)

    allowed = (p for p in itertools.product(range(4), repeat=5) if np.abs(np.diff(p)).max() <= 2)
    found = best_paths(scores, max_step=2, step_cost=0.1)[0]
    assert total(found) == pytest.approx(max(map(total, allowed)), abs=1e-5)


@pytest.mark.parametrize(
    "rpe",
    [280 + 0 * X, 280 + 150 * X, 380 - 220 * X**2, 280 - 22 * bell(X, 0.2, 0.05)],
    ids=["level", "tilted", "steep", "druse"],
)
def test_the_rpe_and_the_surface_are_found(rpe):
    bands = prepare_bands(bent(rpe))
    assert np.percentile(np.abs(bands.rpe[0] - rpe), 97) < 4
    assert np.median(np.abs(find_thickness(bands.bscans, bands.rpe)[0] - BACKGROUND.ilm)) < 3


def test_a_hazy_vitreous_is_not_taken_for_the_surface():
    volume = bent(280 + 0 * X)
    hazy = np.maximum(volume.bscans, 15)
    hazy[:, 140:240] = np.maximum(hazy[:, 140:240], 85)
    bands = prepare_bands(replace(volume, bscans=hazy))
    assert np.median(np.abs(find_thickness(bands.bscans, bands.rpe)[0] - BACKGROUND.ilm)) < 3


def test_white_padding_changes_nothing():
    volume = bent(280 + 40 * X)
    padded, rows = volume.bscans.copy(), np.arange(496)[:, None]
    padded[0, (rows < 60 + 55 * X) | (rows > 440 + 50 * X)] = 255
    found = prepare_bands(replace(volume, bscans=padded))
    np.testing.assert_allclose(found.rpe, prepare_bands(volume).rpe, atol=1)


def test_finer_sampling_gives_the_same_bands():
    volume = bent(280 + 40 * X)
    fine = Volume(volume.bscans.repeat(2, 1).repeat(2, 2), 5.75, 1.935, np.zeros(1))
    assert prepare_bands(fine).pixels.shape == (1, BAND_ROWS, 512)
    np.testing.assert_array_equal(prepare_bands(fine).pixels, prepare_bands(volume).pixels)


def test_vertical_scans_run_across_the_bscans():
    bands = np.zeros((3, BAND_ROWS, 8), np.uint8)
    bands[2, 5, 6:] = 250, 254
    assert np.argwhere(vertical_scans(bands) == 252).tolist() == [[3, 5, 2]]
