"""One row of the measurements table, and the rule that what was not seen is blank, not zero."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

LOW_COVERAGE = 0.5


@dataclass(frozen=True)
class Measurement:
    """`status` is `ok`, or why the value is blank or needs care; several are joined by `;`."""

    region: str
    metric: str
    value: float | None
    coverage: float | None
    status: str


def measured(
    region: str, values: Mapping[str, float], coverage: float, notes: Iterable[str] = ()
) -> list[Measurement]:
    if coverage == 0:
        return [Measurement(region, metric, None, 0.0, "not_gradable") for metric in values]
    status = ";".join([*notes, *["low_coverage"] * (coverage < LOW_COVERAGE)]) or "ok"
    return [
        Measurement(region, metric, round(value, 6), round(coverage, 6), status)
        for metric, value in values.items()
    ]


def unknown(region: str, metrics: Iterable[str], reason: str) -> list[Measurement]:
    return [Measurement(region, metric, None, None, reason) for metric in metrics]


def percent(part: float, rest: float) -> float:
    return 100 * part / (part + rest) if part else 0.0
