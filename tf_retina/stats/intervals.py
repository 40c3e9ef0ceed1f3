"""95% intervals: of one eye's slope, and of anything over a cohort."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

# With more patients, they are left out several at a time. The interval is about the same.
_MAX_GROUPS = 100


@dataclass(frozen=True)
class Estimate:
    """What the data cannot give is None."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, value: float, error: float, degrees: int) -> "Estimate":
        """From a standard error, by Student's t."""
        reach = error * stdtrit(degrees, 0.975) if degrees > 0 else np.nan
        return cls(*map(finite, (value, value - reach, value + reach)))

    def changed(self, change: Callable[[float], float]) -> "Estimate":
        return Estimate(*(None if x is None else finite(change(x)) for x in vars(self).values()))

    def columns(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def finite(value: float) -> float | None:
    """To six significant digits."""
    return float(f"{value:.6g}") + 0.0 if np.isfinite(value) else None


def slope(years: Sequence[float], values: Sequence[float]) -> Estimate:
    """By least squares. It needs two dates, and its interval three scans."""
    if len(set(years)) < 2:
        return Estimate()
    times, rises = np.subtract(years, np.mean(years)), np.subtract(values, values[0])
    rate = times @ rises / (times @ times)
    scatter = np.sum((rises - rises.mean() - rate * times) ** 2) / max(len(times) - 2, 1)
    return Estimate.of(rate, np.sqrt(scatter / (times @ times)), len(times) - 2)


def over_patients(
    statistics: Callable[[np.ndarray], Sequence[float]], patients: Sequence[str]
) -> list[Estimate]:
    """By the jackknife, leaving out one patient at a time, however alike that patient's rows are.

    Args:
        statistics: takes booleans that choose rows.
    """
    groups = np.unique(patients, return_inverse=True)[1] % _MAX_GROUPS
    count = groups.max() + 1
    with np.errstate(all="ignore"):
        whole = statistics(groups >= 0)
        without = [statistics(groups != group) for group in range(count)] if count > 1 else [whole]
        errors = np.sqrt((count - 1) * np.var(without, axis=0))
    return [Estimate.of(v, error, count - 1) for v, error in zip(whole, errors, strict=True)]


def mean_and_sd(values: Sequence[float], patients: Sequence[str]) -> dict[str, float | None]:
    numbers = np.asarray(values)
    [mean] = over_patients(lambda rows: [numbers[rows].mean()], patients)
    return mean.columns("mean") | {"sd": finite(numbers.std(ddof=1)) if len(values) > 1 else None}
