"""On public check scans; skipped unless TF_RETINA_DATA names them."""

import cv2
import numpy as np
import pytest

from benchmarks.etdrs_grid import thicknesses_um
from tf_retina import EzOptions, FleckOptions, RetinaError, analyse

STACK = EzOptions(spacing_um=(11.5, 3.87, 120))


def test_our_grid_gives_the_devices_nine_thicknesses(data):
    [export] = (data / "oct/rp_graded/export").glob("*.xml")
    ours, device = zip(*thicknesses_um(export).values(), strict=True)
    assert len(ours) == 9
    assert ours == pytest.approx(device, abs=2)


@pytest.mark.parametrize(("name", "options"), [("heyex", EzOptions()), ("stacks", STACK)])
def test_healthy_eyes_have_no_loss(data, name, options):
    result = analyse(data / "oct" / name / "healthy", options)
    assert result.value("ez_loss_area_mm2") <= 0.01
    assert result.measurements[0].coverage >= 0.95


def test_a_dystrophy_has_a_central_island_and_its_failed_bscan_is_not_gradable(data):
    result = analyse(data / "oct/stacks/dystrophy_b", STACK)
    assert result.value("ez_loss_percent", "etdrs_centre") < 1
    assert result.value("ez_loss_percent", "pericentral_zone") > 99
    assert set(result.mask[-1]) == {128}


def test_vol_line_scan_is_measured_and_circle_scan_refused(data):
    result = analyse(data / "oct/vol/line.vol", EzOptions())
    assert result.value("ez_loss_width_um") == 0
    assert result.details["eye"]["value"] == "OD"
    assert result.details["scale"]["ascan_um"] == pytest.approx(11.82, abs=0.01)
    with pytest.raises(RetinaError, match=r"circle\.vol: a circle scan"):
        analyse(data / "oct/vol/circle.vol", EzOptions())


def test_a_faint_resized_scale_mark_holds_no_fleck(data):
    path = data / "fundus/atrophy_faf/eye3_bright_rim.png"
    assert 255 not in analyse(path, FleckOptions(um_per_px=8.8)).mask[-150:]


def test_atrophy_is_clear_and_the_disc_and_margins_are_not_gradable(data):
    mask = analyse(data / "fundus/atrophy_faf/eye2_export.png", FleckOptions(um_per_px=5.7)).mask
    atrophy = cv2.circle(np.zeros_like(mask), (750, 680), 200, 1, -1) > 0
    assert mask.shape == (1536, 1536)
    assert set(mask[atrophy]) == {0}
    assert set(mask[540:640, :60].flat) == set(mask[:, 1340:].flat) == {128}
