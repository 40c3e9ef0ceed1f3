import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import sampled_from

from tf_retina.measure.common_area import Placed, measure_for_change
from tf_retina.measure.tracks import follow_flecks
from tf_retina.scans import FundusImage


def placed(mask):
    return Placed.on(FundusImage(mask, 10.0), mask)


def drawn(text):
    return placed(np.array([[{"#": 255, "?": 128, ".": 0}[c] for c in text]] * 3, np.uint8))


def test_each_fate():
    before = drawn("##..##......###.##..######..##..??")
    after = drawn(".##......##.######..###.##..??..##")
    steps = [s for s in follow_flecks([before, after]) if s.visit]
    assert [(s.fate, s.track, s.parents) for s in sorted(steps, key=lambda s: s.x_px)] == [
        ("stable", 1, (1,)),
        ("faded", 2, (2,)),
        ("new", 8, ()),
        ("merged", 3, (3, 4)),
        ("split", 5, (5,)),
        ("split", 7, (5,)),
        ("unseen", 6, (6,)),
        ("unseen", 9, ()),
    ]


@given(arrays(np.uint8, (3, 8, 8), elements=sampled_from([0, 0, 128, 255])))
def test_every_fleck_has_one_step_and_its_own_track(masks):
    visits = [placed(mask) for mask in masks]
    steps = list(follow_flecks(visits))
    for index, visit in enumerate(visits):
        tracks = [step.track for step in steps if step.visit == index and step.area_mm2]
        assert len(set(tracks)) == len(tracks) == len(visit.lesions)


def test_the_leading_edge_is_not_led_by_a_stray_spot():
    distance_px = np.hypot(*(np.indices((400, 400)) - 200))
    mask = np.uint8(255) * (np.abs(distance_px - 100) < 2)
    mask[5:9, 5:9] = 255
    rows = measure_for_change(
        placed(mask), mask != 128, FundusImage(mask, 10.0, fovea_px=(200, 200))
    )
    assert 1010 < rows[-1].value < 1020
