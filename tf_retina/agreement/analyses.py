"""From compared pairs to the summary tables."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from tf_retina.agreement.pairs import DIAMETERS_UM, TALLIES, Pair, tally_columns
from tf_retina.errors import RetinaError
from tf_retina.measure.scores import OVERLAPS
from tf_retina.options import CompareOptions
from tf_retina.stats import comparisons
from tf_retina.stats.agreement import agreement
from tf_retina.stats.intervals import mean_and_sd

_AREAS_MM2 = (0, 0.1, 1, 10)
_KEYS = ["task", "region", "metric"]

Row = dict[str, Any]


def with_visit_numbers(scans: pd.DataFrame) -> pd.DataFrame:
    """`person` is the patient, or the scan itself if that is not known. `visit` counts from 1."""
    scans = scans.assign(person=scans["patient"].fillna("scan " + scans["scan"]))
    eyes = pd.to_datetime(scans["date"]).groupby(
        [scans["person"], scans["eye"].fillna(""), scans["task"]]
    )
    return scans.assign(visit=eyes.rank(method="dense"))


def overlap_rows(scans: pd.DataFrame) -> Iterator[Row]:
    """Each score's mean over the scans that have it: all, and by the area of A's lesions."""
    for task, theirs in scans.groupby("task"):
        classes = {"all": theirs, "none": theirs[theirs["lesions_a"] == 0]}
        for name, (low, high) in _classes(_AREAS_MM2).items():
            classes[name] = theirs[theirs["area_a_mm2"].astype(float).between(low, high, "right")]
        for name, chosen in classes.items():
            empty = int(((chosen["lesions_a"] == 0) & (chosen["lesions_b"] == 0)).sum())
            for score in OVERLAPS if len(chosen) else ():
                known = chosen.dropna(subset=score)
                about = {"task": task, "area_a_mm2": name, "score": score, "scans": len(known)}
                spread = (
                    mean_and_sd(list(known[score]), list(known["person"])) if len(known) else {}
                )
                yield (
                    about
                    | {"both_empty": empty}
                    | {k: v and float(np.clip(v, 0, 1)) for k, v in spread.items()}
                )


def lesion_rows(pairs: Sequence[Pair]) -> Iterator[Row]:
    for task in sorted({pair.row["task"] for pair in pairs}):
        tallies = np.sum([pair.by_size for pair in pairs if pair.row["task"] == task], axis=0)
        for name, totals in zip(
            ["all", *_classes(DIAMETERS_UM)], [tallies.sum(axis=0), *tallies], strict=True
        ):
            if totals.any():
                yield {"task": task, "diameter_um": name} | tally_columns(
                    dict(zip(TALLIES, totals, strict=True))
                )


def agreement_rows(values: pd.DataFrame) -> Iterator[Row]:
    for key, rows in _by_measure(values):
        row = key | {"scans": len(rows), "patients": rows["person"].nunique()}
        found = agreement(
            rows["a"].to_numpy(float), rows["b"].to_numpy(float), list(rows["person"])
        )
        for name, estimate in found.items():
            row |= estimate.columns(name)
        yield row


def verdict_rows(
    values: pd.DataFrame, scans: pd.DataFrame, options: CompareOptions
) -> Iterator[Row]:
    for key, rows in _by_measure(values):
        a, b, people = rows["a"].to_numpy(float), rows["b"].to_numpy(float), list(rows["person"])
        both, sides = np.concatenate([a, b]), ["A"] * len(a) + ["B"] * len(b)
        found = comparisons.paired_t(a, b, people) + comparisons.between_groups(
            both, sides, people * 2
        )
        yield from _rows(key | {"of": "a and b", "by": "side"}, rows, found)
        # The last visits are often one patient's alone, and say nothing about the others.
        dated = rows[rows.groupby("visit")["person"].transform("nunique") > 1]
        factors = {
            "side": ["A"] * len(dated) + ["B"] * len(dated),
            "visit": list(dated["visit"]) * 2,
        }
        both = np.concatenate([dated["a"], dated["b"]]).astype(float)
        found = (
            comparisons.two_way_anova(both, factors, list(dated["person"]) * 2)
            if len(dated)
            else []
        )
        yield from _rows(key | {"of": "a and b", "by": "side and visit"}, dated, found)
        for of in ("a", "b", "absolute_error"):
            yield from _against_covariates(key | {"of": of}, rows, options)
    for task, theirs in scans.dropna(subset="dice").groupby("task"):
        yield from _against_covariates(
            {"task": task, "region": "whole", "of": "dice"}, theirs, options
        )


def positive_group(values: pd.DataFrame, options: CompareOptions) -> str | None:
    """Unless it is named: of two groups, the one in which A finds more lesion."""
    groups = sorted(values["group"].dropna().unique())
    if options.positive and options.positive.casefold() not in groups:
        raise RetinaError(
            f"--positive={options.positive} is none of the groups: {', '.join(groups)}"
        )
    if options.positive or len(groups) != 2:
        return options.positive and options.positive.casefold()
    lesion = values[
        (values["region"] == "whole") & ~values["metric"].str.contains("preserved|count")
    ]
    return lesion.groupby("group")["a"].mean().idxmax()


def _against_covariates(key: Row, rows: pd.DataFrame, options: CompareOptions) -> Iterator[Row]:
    of = key["of"]
    if len(known := rows.dropna(subset="group")):
        y, people, about = (
            known[of].to_numpy(float),
            list(known["person"]),
            key | {"by": options.group},
        )
        yield from _rows(about, known, comparisons.between_groups(y, list(known["group"]), people))
        if options.positive and of in ("a", "b") and "preserved" not in key["metric"]:
            found = comparisons.roc(y, (known["group"] == options.positive).to_numpy(), people)
            yield from _rows(about | {"term": options.positive}, known, found)
    for column in options.regress:
        known = rows.dropna(subset=f"x_{column}")
        x, y = (known[name].to_numpy(float) for name in (f"x_{column}", of))
        yield from _rows(
            key | {"by": column}, known, comparisons.regression(x, y, list(known["person"]))
        )


def _rows(about: Row, used: pd.DataFrame, verdicts: Sequence[comparisons.Verdict]) -> Iterator[Row]:
    counts = {"scans": len(used), "patients": used["person"].nunique()}
    for verdict in verdicts:
        yield vars(verdict) | verdict.estimate.columns("estimate") | verdict.extras | counts | about


def _by_measure(values: pd.DataFrame) -> Iterator[tuple[Row, pd.DataFrame]]:
    for key, rows in values.groupby(_KEYS, sort=False):
        yield dict(zip(_KEYS, key, strict=True)), rows


def _classes(starts: Sequence[float]) -> dict[str, tuple[float, float]]:
    names = {f"{low:g} to {high:g}": (low, high) for low, high in pairwise(starts)}
    return names | {f"over {starts[-1]:g}": (starts[-1], np.inf)}
