from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_retina.measure.flecks import list_flecks, measure_flecks
from tf_retina.measure.grids import FLECK_RINGS, region_names
from tf_retina.measure.touching import separate_flecks
from tf_retina.scans import FundusImage, Sources

IMAGE = FundusImage(np.full((501, 501), 100, np.uint8), um_per_px=20, fovea_px=(250, 250))


def table(mask, image=IMAGE):
    return {(r.region, r.metric): r for r in measure_flecks(mask, image, list_flecks(mask, image))}


def discs(radius, *centres):
    mask = np.zeros((100, 100), np.uint8)
    for centre in centres:
        cv2.circle(mask, centre, radius, 1, -1)
    return mask > 0


def test_a_fleck_is_placed_sized_and_compared_with_its_surround():
    mask = np.zeros((501, 501), np.uint8)
    mask[248:253, 348:353] = 255
    [fleck] = list_flecks(mask, replace(IMAGE, pixels=IMAGE.pixels + mask // 5))
    assert (fleck.x_px, fleck.y_px, fleck.area_mm2) == (350, 250, 0.01)
    assert (fleck.eccentricity_um, fleck.eccentricity_deg) == (2000, 6.9)
    assert (fleck.relative_brightness, fleck.region) == (1.51, "ring_10_20deg")


def test_a_fleck_across_a_ring_counts_once_and_shares_its_area():
    mask = np.zeros((501, 501), np.uint8)
    mask[250, 316:326] = 255
    rows = table(mask)
    regions = region_names(FLECK_RINGS)[:2]
    assert [rows[region, "fleck_count"].value for region in regions] == [1, 0]
    assert [rows[region, "fleck_area_mm2"].value for region in regions] == [0.0028, 0.0012]


@given(seed=st.integers(0, 10**6), y=st.floats(0, 500), x=st.floats(0, 500))
def test_rings_add_up_to_the_whole(seed, y, x):
    coarse = np.random.default_rng(seed).choice([0, 128, 255], (40, 40), p=[0.85, 0.05, 0.1])
    mask = cv2.resize(coarse.astype(np.uint8), (501, 501), interpolation=cv2.INTER_NEAREST)
    rows = table(mask, replace(IMAGE, fovea_px=(y, x)))
    for metric in ("fleck_count", "fleck_area_mm2"):
        total = sum(rows[region, metric].value or 0 for region in region_names(FLECK_RINGS))
        assert total == pytest.approx(rows["whole", metric].value, abs=1e-5)


def test_no_fovea_blanks_the_rings_and_a_nominal_scale_is_said():
    image = replace(IMAGE, fovea_px=None, sources=Sources(scale="nominal"))
    rows = table(np.zeros((501, 501), np.uint8), image)
    whole, disc = rows["whole", "fleck_area_mm2"], rows["disc_10deg", "fleck_area_mm2"]
    assert (whole.value, whole.status) == (0, "nominal_scale")
    assert (disc.value, disc.status) == (None, "fovea_unknown")


@given(st.floats(0, np.pi))
def test_touching_flecks_with_two_cores_are_two_at_any_angle(angle):
    centres = (50, 50), (round(50 + 18 * np.cos(angle)), round(50 + 18 * np.sin(angle)))
    joined = discs(10, *centres)
    for core_radius, expected in ((6, 2), (10, 1)):
        cores = discs(core_radius, *centres)
        flecks = separate_flecks(joined, cores, um_per_px=10, min_diameter_um=50)
        assert cv2.connectedComponents(flecks.view(np.uint8), connectivity=4)[0] - 1 == expected
        assert flecks.sum() > 0.97 * joined.sum()


def test_specks_are_dropped():
    flecks = discs(2, (20, 20)) | discs(3, (70, 70))
    kept = separate_flecks(flecks, flecks, um_per_px=10, min_diameter_um=50)
    np.testing.assert_array_equal(kept, discs(3, (70, 70)))
