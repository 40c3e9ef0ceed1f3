from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_retina.measure.ez import measure_ez
from tf_retina.measure.fovea import find_fovea
from tf_retina.measure.grids import DAMAGE_ZONES, ETDRS, region_names
from tf_retina.scans import Volume
from tf_retina.simulate.fields import bell

LOSS, KEPT = "ez_loss_area_mm2", "ez_preserved_area_mm2"
VOLUME = Volume(
    np.zeros((61, 1, 701), np.uint8),
    ascan_um=10,
    depth_um=4,
    bscan_y_um=120.0 * np.arange(61),
    order_known=True,
    eye="OD",
    fovea_px=(30, 350),
)
CLEAR = np.zeros(VOLUME.shape, np.uint8)


def table(mask, **changes):
    return {(r.region, r.metric): r for r in measure_ez(mask, replace(VOLUME, **changes))}


def patch(rows, columns, value=255):
    mask = CLEAR.copy()
    mask[rows, columns] = value
    return mask


def test_regions_have_their_textbook_areas():
    rows = table(CLEAR)
    areas = [rows[region, KEPT].value for region in region_names(ETDRS)[:9]]
    assert areas == pytest.approx([0.785, *[1.571] * 4, *[5.301] * 4], rel=0.005)
    assert rows["whole", KEPT].value == pytest.approx(61 * 0.12 * 7.01)
    assert rows["parafoveal_zone", KEPT].value == pytest.approx(np.pi * (1.74**2 - 0.58**2), 1e-3)
    assert {row.coverage for row in rows.values()} == {1}


@pytest.mark.parametrize(
    ("where", "changes", "region"),
    [
        ((30, slice(440, 450)), {}, "etdrs_inner_nasal"),
        ((30, slice(440, 450)), {"eye": "OS"}, "etdrs_inner_temporal"),
        ((10, slice(345, 355)), {}, "etdrs_outer_superior"),
        ((50, slice(345, 355)), {}, "etdrs_outer_inferior"),
        ((30, slice(440, 450)), {"angle_rad": np.pi / 2}, "etdrs_inner_inferior"),
    ],
)
def test_loss_lands_in_its_subfield(where, changes, region):
    assert table(patch(*where), **changes)[region, LOSS].value == pytest.approx(0.012)


@given(seed=st.integers(0, 10**6), y=st.floats(0, 60), x=st.floats(0, 700), angle=st.floats(-1, 1))
def test_every_grid_adds_up_to_the_whole(seed, y, x, angle):
    rng = np.random.default_rng(seed)
    mask = rng.choice(np.array([0, 128, 255], np.uint8), VOLUME.shape)
    uneven = np.cumsum(rng.uniform(30, 90, 61))
    rows = table(mask, fovea_px=(y, x), angle_rad=angle, bscan_y_um=uneven - uneven[0])
    for regions in (
        region_names(ETDRS),
        region_names(DAMAGE_ZONES),
        ["etdrs_6mm", "outside_etdrs"],
    ):
        total = sum(rows[region, LOSS].value or 0 for region in regions)
        assert total == pytest.approx(rows["whole", LOSS].value, abs=1e-4)
    assert all(0 <= row.coverage <= 1 for row in rows.values())


def test_what_was_not_seen_is_blank_and_percentages_are_of_the_rest():
    mask = patch(slice(24, 37), slice(290, 410), 128)
    mask[:, :100] = 255
    rows = table(mask)
    centre = rows["etdrs_centre", LOSS]
    assert (centre.value, centre.coverage, centre.status) == (None, 0, "not_gradable")
    assert rows["whole", "ez_loss_percent"].value == pytest.approx(100 * 6100 / (61 * 701 - 1560))


def test_a_region_beyond_the_scan_is_not_covered_there():
    rows = table(CLEAR, fovea_px=(30, 0))
    assert rows["etdrs_6mm", LOSS].coverage == pytest.approx(0.5, abs=0.005)
    assert rows["etdrs_outer_temporal", LOSS].value is None
    assert table(CLEAR, fovea_px=(30, 290))["etdrs_6mm", LOSS].coverage == pytest.approx(
        0.9966, 1e-3
    )


@pytest.mark.parametrize(
    ("changes", "blank"),
    [
        ({"eye": None}, lambda region: region.endswith(("nasal", "temporal"))),
        ({"order_known": False}, lambda region: region.endswith(("superior", "inferior"))),
        ({"fovea_px": None}, lambda region: region != "whole"),
    ],
)
def test_an_unknown_fact_blanks_only_what_needs_it(changes, blank):
    for (region, metric), row in table(patch(30, slice(0, 9)), **changes).items():
        if "distance" not in metric:
            assert (row.value is None) == blank(region) == row.status.endswith("_unknown")


def test_distance_and_width():
    distance = "whole", "ez_loss_distance_to_fovea_um"
    rows = table(patch(30, slice(400, 430)))
    assert (rows[distance].value, rows["foveal_bscan", "ez_loss_width_um"].value) == (495, 300)
    assert table(patch(25, 350))[distance].value == 540
    assert table(patch(30, 350))[distance].value == 0
    assert (table(CLEAR)[distance].value, table(CLEAR)[distance].status) == (None, "no_loss_found")


def test_a_line_scan_has_widths_and_no_areas():
    line = {"bscans": VOLUME.bscans[:1], "bscan_y_um": np.zeros(1), "fovea_px": (0, 350)}
    rows = table(patch(0, slice(100, 125))[:1], **line)
    assert rows["whole", "ez_loss_width_um"].value == 250
    assert not any("mm2" in metric for _, metric in rows)


@given(y=st.floats(12, 48), x=st.floats(150, 550))
def test_the_fovea_is_the_pit_and_not_the_deeper_cup(y, x):
    rows, columns = np.indices(VOLUME.shape)
    cup = np.hypot((rows - 5) * 120, (columns - 650) * 10)
    pit = bell(np.hypot((rows - y) * 120, (columns - x) * 10), 0, 400)
    thickness = 320 - 100 * pit - 250 * bell(cup, 0, 200)
    found = find_fovea(thickness, cup > 500, VOLUME)
    assert np.hypot((found[0] - y) * 120, (found[1] - x) * 10) < 40


def test_a_deeper_patch_of_thinning_off_centre_is_not_the_fovea():
    rows, columns = np.indices(VOLUME.shape)
    pit, patch = (bell(np.hypot((rows - 30) * 120, (columns - x) * 10), 0, 300) for x in (350, 150))
    found = find_fovea(320 - 70 * pit - 110 * patch, CLEAR == 0, VOLUME)
    assert found == pytest.approx((30, 350), abs=3)


def test_a_retina_with_no_pit_has_no_fovea():
    slope = np.broadcast_to(np.linspace(200, 400, 701, dtype=np.float32), VOLUME.shape).copy()
    assert find_fovea(slope, CLEAR == 0, VOLUME) is None
