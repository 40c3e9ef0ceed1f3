import cv2
import numpy as np
import pytest
from PIL import Image

from tf_retina import RetinaError
from tf_retina.prepare.bands import ROWS_ABOVE_RPE, prepare_bands
from tf_retina.prepare.filters import grow
from tf_retina.simulate import ez_maps, fleck_shapes
from tf_retina.simulate.ez_examples import simulate_cubes
from tf_retina.simulate.fields import bell
from tf_retina.simulate.fleck_examples import simulate_overviews, simulate_patches
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.oct_backgrounds import draw_oct_background, read_oct_background
from tf_retina.simulate.vessels import MAP_PX, read_vessels


@pytest.mark.parametrize("simulator", [simulate_cubes, simulate_patches, simulate_overviews])
def test_a_seed_gives_one_example(simulator):
    first, again, other = (next(simulator(np.random.default_rng(seed), [])) for seed in (1, 1, 2))
    np.testing.assert_equal(first, again)
    assert any(not np.array_equal(first[key], other[key]) for key in first)


@pytest.mark.parametrize("pattern", ez_maps.PATTERNS)
def test_each_pattern_of_loss_has_its_shape(pattern):
    raster = ez_maps.Raster(161, 161, 50, 50)
    lost = ez_maps.draw_loss_map(np.random.default_rng(3), raster, pattern) > 0
    assert lost.any() == (pattern != "none")
    if pattern in ("ring", "arc", "island"):
        _, preserved = cv2.connectedComponents((~lost).view(np.uint8))
        assert not lost[80, 80]
        assert (preserved[80, 80] == preserved[0, 0]) == (pattern == "arc")


def test_the_ez_is_dark_where_the_mask_says_it_is_lost(cube):
    at_ez = prepare_bands(cube.volume).pixels[:, ROWS_ABOVE_RPE - 18 : ROWS_ABOVE_RPE - 10].mean(1)
    assert at_ez[cube.mask == 255].mean() < 0.8 * at_ez[cube.mask == 0].mean()


@pytest.mark.parametrize("pattern", fleck_shapes.PATTERNS)
def test_flecks_are_bright_and_lie_outside_atrophy(pattern):
    simulated = simulate_image(np.random.default_rng(4), None, View(512, 17), pattern)
    flecks, pixels = simulated.mask() == 255, simulated.image.pixels
    assert flecks.any() == (pattern != "none")
    assert not (flecks & (simulated.atrophy | simulated.ungradable)).any()
    if flecks.any():
        assert pixels[flecks].mean() > 1.05 * pixels[grow(flecks, 6) & ~flecks].mean()


def test_the_ez_of_a_background_is_traced(tmp_path):
    drawn = draw_oct_background(np.random.default_rng(0), 1024)
    bscan = np.pad(drawn.pixels[:, :512].clip(0, 255).astype(np.uint8), ((100, 172), (0, 0)))
    Image.fromarray(bscan).save(tmp_path / "healthy.png")
    assert read_oct_background(tmp_path / "healthy.png").ez.mean() == pytest.approx(
        drawn.ez[:512].mean(), abs=1.5
    )
    Image.fromarray(bscan * 0).save(tmp_path / "blank.png")
    assert read_oct_background(tmp_path / "blank.png") is None


def test_real_vessels_are_turned_to_put_the_disc_on_the_right(tmp_path):
    y, x = np.indices((900, 1100))
    photo = 150 - 40 * bell(np.hypot(y - 450, x - 600), 0, 40) - 50 * bell(x, 209, 4)
    photo += np.random.default_rng(0).normal(0, 1, photo.shape)
    for folder in ("images", "disc"):
        (tmp_path / folder).mkdir()
    Image.fromarray(photo.astype(np.uint8)).save(tmp_path / "images/1.png")
    with pytest.raises(RetinaError, match="mask of its optic disc"):
        read_vessels(tmp_path / "images/1.png")
    Image.fromarray(np.hypot(y - 450, x - 209) < 78).save(tmp_path / "disc/1.png")
    darkness = read_vessels(tmp_path / "images/1.png").darkness
    assert darkness.sum(axis=0).argmax() == pytest.approx(MAP_PX / 2 + 391, abs=8)
