"""Published worked examples, and the coverage of our intervals."""

import numpy as np
import pytest
from scipy import stats

from tf_retina.stats import comparisons
from tf_retina.stats.agreement import agreement, icc
from tf_retina.stats.intervals import mean_and_sd, slope


def numbers(text):
    return np.array(text.split(), float)


def singly(values):
    return [str(index) for index in range(len(values))]


def test_bland_and_altman_1986_peak_flow():
    wright = numbers("494 395 516 434 476 557 413 442 650 433 417 656 267 478 178 423 427")
    mini = numbers("512 430 520 428 500 600 364 380 658 445 432 626 260 477 259 350 451")
    found = agreement(mini, wright, singly(mini))
    assert list(vars(found["bias"]).values()) == pytest.approx([-2.1, -22.0, 17.8], abs=0.06)
    assert (found["upper_limit"].value - found["bias"].value) / 1.96 == pytest.approx(
        38.8, abs=0.05
    )
    assert found["r2"].value ** 0.5 == pytest.approx(0.94, abs=0.005)


def test_bland_and_altman_2007_repeated_ejection_fractions():
    rv = numbers("""7.83 7.42 7.89 7.12 7.88 6.16 7.26 6.71 6.54 4.75 5.24 4.86 4.78 6.05 5.42 4.21
        3.61 3.72 3.87 3.92 3.13 2.98 2.85 3.17 3.09 3.12 5.92 6.42 5.92 6.27 7.13 6.62 6.58 6.93
        4.54 4.81 5.11 5.29 5.39 5.57 4.48 4.92 3.97 4.22 4.65 4.74 4.44 4.50 6.78 6.07 6.52 6.42
        6.41 5.76 5.06 4.72 4.90 4.80 4.90 5.10""")
    ic = numbers("""6.57 5.62 6.90 6.57 6.35 4.06 4.29 4.26 4.09 4.71 5.50 5.08 5.02 6.01 5.67 4.14
        4.20 4.61 4.68 5.04 3.03 2.86 2.77 2.46 2.32 2.43 5.90 5.81 5.70 5.76 5.09 4.63 4.61 5.09
        4.72 4.61 4.36 4.20 4.36 4.20 3.17 3.12 2.96 4.35 4.62 3.16 3.53 3.53 7.20 6.09 7.00 7.10
        7.40 6.80 4.50 4.20 3.80 3.80 4.20 4.50""")
    found = agreement(ic, rv, np.repeat(range(12), [5, 4, 6, 5, 6, 4, 4, 6, 3, 5, 6, 6]))
    ours = [found[name].value for name in ("bias", "lower_limit", "upper_limit")]
    assert ours == pytest.approx([0.6021667, -1.3394565, 2.5437899], abs=1e-5)


def test_shrout_and_fleiss_1979_judges():
    ratings = numbers("9 2 5 8  6 1 3 2  8 4 6 8  7 1 2 6  10 5 6 9  6 2 4 7").reshape(6, 4)
    assert icc(ratings) == pytest.approx(0.29, abs=0.005)


def test_students_1908_sleep_data_as_r_prints_it():
    a = numbers("0.7 -1.6 -0.2 -1.2 -0.1 3.4 3.7 0.8 0.0 2.0")
    b = numbers("1.9 0.8 1.1 0.1 -0.1 4.4 5.5 1.6 4.6 3.4")
    [paired] = comparisons.paired_t(a, b, singly(a))
    assert (paired.statistic, paired.p) == pytest.approx((4.0621, 0.002833), rel=1e-3)
    assert (paired.estimate.low, paired.estimate.high) == pytest.approx(
        (0.70011, 2.45989), rel=1e-4
    )
    anova, welch = comparisons.between_groups(np.r_[a, b], ["a"] * 10 + ["b"] * 10, singly(a) * 2)
    assert (welch.statistic, welch.p, anova.p) == pytest.approx(
        (1.8608, 0.07939, 0.07919), rel=1e-3
    )


def test_cramptons_tooth_growth_as_r_prints_it():
    lengths = numbers("""4.2 11.5 7.3 5.8 6.4 10 11.2 11.2 5.2 7 16.5 16.5 15.2 17.3 22.5 17.3 13.6
        14.5 18.8 15.5 23.6 18.5 33.9 25.5 26.4 32.5 26.7 21.5 23.3 29.5 15.2 21.5 17.6 9.7 14.5 10
        8.2 9.4 16.5 9.7 19.7 23.3 23.6 26.4 20 25.2 25.8 21.2 14.5 27.3 25.5 26.4 22.4 24.5 24.8
        30.9 26.4 27.3 29.4 23""")
    factors = {"supp": np.repeat(["VC", "OJ"], 30), "dose": np.tile(np.repeat([0.5, 1, 2], 10), 2)}
    found = comparisons.two_way_anova(lengths, factors, singly(lengths))
    assert [each.statistic for each in found] == pytest.approx([15.572, 92.0, 4.107], abs=1e-3)


def test_hanley_and_mcneil_1982_ratings():
    normal, abnormal = (np.repeat(range(1, 6), n) for n in ([33, 6, 6, 11, 2], [3, 2, 2, 11, 33]))
    ratings = np.r_[normal, abnormal].astype(float)
    [found] = comparisons.roc(ratings, np.arange(109) >= 58, singly(ratings))
    assert found.estimate.value == pytest.approx(0.893, abs=5e-4)
    assert (found.estimate.high - found.estimate.value) / 1.98 == pytest.approx(0.032, abs=0.002)
    expected = {"cut_off": 4, "sensitivity": 44 / 51, "specificity": 45 / 58}
    assert found.extras == pytest.approx(expected, abs=1e-5)


def test_anscombes_1973_first_set():
    x = numbers("10 8 13 9 11 14 6 4 12 7 5")
    y = numbers("8.04 6.95 7.58 8.81 8.33 9.96 7.24 4.26 10.84 4.82 5.68")
    [found] = comparisons.regression(x, y, singly(x))
    assert found.extras == pytest.approx({"intercept": 3, "r2": 0.667}, abs=1e-3)
    assert found.estimate == slope(list(x), list(y))
    assert found.estimate.value == pytest.approx(0.5, abs=1e-3)
    assert (found.estimate.high - 0.5) / stats.t.ppf(0.975, 9) == pytest.approx(0.118, abs=1e-3)


def test_intervals_hold_with_two_eyes_and_four_visits_a_patient():
    rng, patients, held = np.random.default_rng(0), np.repeat(range(30), 8), []
    for _ in range(150):
        errors = sum(rng.normal(size=240 // n).repeat(n) for n in (8, 4, 1))
        found = agreement(a := rng.normal(0, 3, 240), a + errors, patients)
        truths = {"bias": 0, "upper_limit": 1.96 * 3**0.5, "icc": 9 / 10.5}
        held.append([found[name].low < true < found[name].high for name, true in truths.items()])
    assert np.all(np.mean(held, axis=0) > 0.89) and np.all(np.mean(held, axis=0) < 1)


def test_a_patients_repeats_narrow_nothing():
    values = numbers("1 4 2 8 5")
    once, often = (
        mean_and_sd(values, singly(values)),
        mean_and_sd([*values] * 6, singly(values) * 6),
    )
    assert often["mean_low"] == once["mean_low"]
    once, often = (
        comparisons.paired_t(np.tile(values, n), np.zeros(5 * n), singly(values) * n)
        for n in (1, 6)
    )
    assert once == often


def test_too_few_give_blanks_and_no_errors():
    assert slope([0, 0], [1, 2]).value is None
    assert vars(slope([0, 2], [1, 2])) == {"value": 0.5, "low": None, "high": None}
    found = agreement(np.array([1.0]), np.array([2.0]), ["a"])
    assert (found["bias"].value, found["bias"].low, found["icc"].value) == (1, None, None)
    assert agreement(np.zeros(4), np.zeros(4), singly(range(4)))["icc"].value is None
