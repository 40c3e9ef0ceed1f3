"""How well two readings of the same scans agree."""

from collections.abc import Sequence

import numpy as np

from tf_retina.stats.intervals import Estimate, over_patients

_Z = 1.96


def limits_of_agreement(
    differences: np.ndarray, patients: np.ndarray
) -> tuple[float, float, float]:
    """Bias and both limits, from the variance between patients and that within them.

    Bland and Altman 2007, where the true value varies. With one row a patient it is their 1986.

    Args:
        patients: a small whole number for each row.
    """
    counts = np.bincount(patients)
    means = np.bincount(patients, differences) / np.maximum(counts, 1)
    rows, people, bias = len(differences), np.count_nonzero(counts), differences.mean()
    within = np.sum((differences - means[patients]) ** 2) / max(rows - people, 1)
    between = np.divide(counts @ (means - bias) ** 2, people - 1) if people > 1 else np.nan
    divisor = np.divide(rows**2 - counts @ counts, (people - 1) * rows)
    reach = _Z * np.sqrt(within + np.maximum(between - within, 0) / divisor)
    return bias, bias - reach, bias + reach


def icc(ratings: np.ndarray) -> float:
    """ICC(2,1) of Shrout and Fleiss, for (scan, rater): the absolute agreement of single raters."""
    scans, raters = ratings.shape
    centred = ratings - ratings.mean()
    by_scan, by_rater = centred.mean(axis=1, keepdims=True), centred.mean(axis=0)
    ms_scans = np.divide(raters * np.sum(by_scan**2), scans - 1)
    ms_raters = scans * np.sum(by_rater**2) / (raters - 1)
    ms_error = np.divide(np.sum((centred - by_scan - by_rater) ** 2), (scans - 1) * (raters - 1))
    spread = ms_scans + (raters - 1) * ms_error + raters * (ms_raters - ms_error) / scans
    return (ms_scans - ms_error) / spread


def agreement(a: np.ndarray, b: np.ndarray, patients: Sequence[str]) -> dict[str, Estimate]:
    """Differences are `b` less `a`."""
    people = np.unique(patients, return_inverse=True)[1]
    pairs, differences = np.column_stack([a, b]), b - a

    def statistics(rows: np.ndarray) -> list[float]:
        x, y = (pairs[rows] - pairs[rows].mean(axis=0)).T
        correlations = icc(pairs[rows]), np.abs(x @ y) / np.sqrt((x @ x) * (y @ y))
        return [
            *limits_of_agreement(differences[rows], people[rows]),
            np.abs(differences[rows]).mean(),
            # On Fisher's scale, so that an interval stays under 1.
            *np.arctanh(np.clip(correlations, -1 + 1e-9, 1 - 1e-9)),
        ]

    bias, lower, upper, error, icc_z, r_z = over_patients(statistics, patients)
    return {
        "bias": bias,
        "lower_limit": lower,
        "upper_limit": upper,
        "absolute_error": error.changed(lambda x: max(x, 0)),
        "icc": icc_z.changed(np.tanh),
        "r2": r_z.changed(lambda z: np.tanh(max(z, 0)) ** 2),
    }
