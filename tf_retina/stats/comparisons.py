"""The papers' tests. A patient's rows are averaged first, since they are not independent."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_curve
from statsmodels.formula.api import ols
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.anova import anova_lm

from tf_retina.stats.intervals import Estimate, finite, over_patients


@dataclass(frozen=True)
class Verdict:
    """A test's answer. `extras` are further columns of its row."""

    test: str
    term: str = ""
    statistic: float | None = None
    p: float | None = None
    estimate: Estimate = field(default_factory=Estimate)
    extras: dict[str, float | None] = field(default_factory=dict)


def paired_t(a: np.ndarray, b: np.ndarray, patients: Sequence[str]) -> list[Verdict]:
    differences = pd.Series(b - a).groupby(list(patients)).mean()
    if len(differences) < 2:
        return []
    with _quietly():
        return [
            _t_verdict("paired_t", "B - A", differences.mean(), stats.ttest_1samp(differences, 0))
        ]


def between_groups(
    values: np.ndarray, groups: Sequence[str], patients: Sequence[str]
) -> list[Verdict]:
    """One-way ANOVA, and Welch's t-test as well if there are two groups."""
    means = pd.Series(values).groupby([list(groups), list(patients)]).mean()
    samples = {name: each.to_numpy() for name, each in means.groupby(level=0)}
    if not 2 <= len(samples) < len(means):
        return []
    with _quietly():
        f, p = stats.f_oneway(*samples.values())
        found = [Verdict("one_way_anova", "", finite(f), finite(p))]
        if len(samples) == 2:
            (first, a), (second, b) = samples.items()
            test = stats.ttest_ind(b, a, equal_var=False)
            found.append(_t_verdict("unpaired_t", f"{second} - {first}", b.mean() - a.mean(), test))
    return found


def two_way_anova(
    values: np.ndarray, factors: Mapping[str, Sequence], patients: Sequence[str]
) -> list[Verdict]:
    """Type II, with the interaction."""
    table = pd.DataFrame({"value": values, "patient": patients, **factors})
    table = table.groupby([*factors, "patient"], as_index=False).mean()
    cells = len(table.groupby(list(factors)))
    if table[list(factors)].nunique().min() < 2 or len(table) <= cells or not np.ptp(values):
        return []
    with _quietly():
        fitted = ols("value ~ " + " * ".join(f"C({name})" for name in factors), table).fit()
        found = anova_lm(fitted, typ=2)
    terms = [*factors, " by ".join(factors)]
    return [
        Verdict("two_way_anova", term, finite(f), finite(p))
        for term, f, p in zip(terms, found["F"], found["PR(>F)"], strict=False)
    ]


def roc(values: np.ndarray, positive: np.ndarray, patients: Sequence[str]) -> list[Verdict]:
    """The AUC; and the cut-off with the highest Youden index, from which a scan is positive."""
    if positive.all() or not positive.any():
        return []

    def area(rows: np.ndarray) -> list[float]:
        ranks, are = stats.rankdata(values[rows]), positive[rows]
        return [
            np.divide(ranks[are].sum() - are.sum() * (are.sum() + 1) / 2, are.sum() * np.sum(~are))
        ]

    [auc] = over_patients(area, patients)
    false_rate, true_rate, cuts = roc_curve(positive, values, drop_intermediate=False)
    best = 1 + np.argmax((true_rate - false_rate)[1:])
    point = {
        "cut_off": cuts[best],
        "sensitivity": true_rate[best],
        "specificity": 1 - false_rate[best],
    }
    extras = {name: finite(value) for name, value in point.items()}
    return [Verdict("roc", estimate=auc.changed(lambda x: np.clip(x, 0, 1)), extras=extras)]


def regression(x: np.ndarray, y: np.ndarray, patients: Sequence[str]) -> list[Verdict]:
    """Least squares on every row. With several rows a patient, errors are clustered by patient."""
    people = np.unique(patients, return_inverse=True)[1]
    if len(set(patients)) < 3 or not np.ptp(x) or not np.ptp(y):
        return []
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": people}}
    with _quietly():
        model = OLS(y, np.column_stack([np.ones(len(x)), x]))
        fitted = model.fit(use_t=True, **(clustered if len(set(patients)) < len(x) else {}))
        slope = Estimate(*map(finite, (fitted.params[1], *fitted.conf_int()[1])))
        extras = {"intercept": finite(fitted.params[0]), "r2": finite(fitted.rsquared)}
        t, p = finite(fitted.tvalues[1]), finite(fitted.pvalues[1])
    return [Verdict("regression", "", t, p, slope, extras)]


def _t_verdict(name: str, term: str, difference: float, test: Any) -> Verdict:
    estimate = Estimate(*map(finite, (difference, *test.confidence_interval())))
    return Verdict(name, term, finite(test.statistic), finite(test.pvalue), estimate)


@contextmanager
def _quietly() -> Iterator[None]:
    """Values that do not vary give NaN, which becomes a blank, and pages of warnings."""
    with warnings.catch_warnings(action="ignore"):
        yield
