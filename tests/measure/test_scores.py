import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score

from tf_retina.measure.scores import Tally, overlap_scores


@given(st.integers(0, 999))
def test_pooled_scores_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    probability = rng.random(4000) ** 3
    true, tally = rng.random(4000) < probability, Tally()
    for half in (slice(2000), slice(2000, None)):
        tally.add(true[half], probability[half])
    assert tally.aupr() == pytest.approx(average_precision_score(true, probability), abs=1e-3)
    assert tally.dice(0.3) == pytest.approx(f1_score(true, probability >= 0.3))
    assert tally.dice(tally.best_threshold()) >= tally.dice(0.5)


def test_the_threshold_parts_what_can_be_parted_and_stays_near_a_half():
    tally = Tally()
    tally.add(np.array([False, True]), np.array([0.105, 0.305]))
    assert tally.best_threshold() == 0.3
    tally = Tally()
    tally.add(np.arange(1000) > 0, np.where(np.arange(1000) > 0, 0.95, 0.8))
    assert tally.best_threshold() == 0.5


def test_two_empty_masks_have_no_score():
    nothing, found = np.zeros(4, bool), np.arange(4) < 2
    assert set(overlap_scores(nothing, nothing).values()) == {None}
    assert overlap_scores(found, ~nothing) == {
        "dice": 2 / 3,
        "precision": 1,
        "recall": 0.5,
        "iou": 0.5,
    }
