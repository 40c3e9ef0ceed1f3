"""The page of a comparison. It holds its own plots."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from tf_retina.measure.scores import OVERLAPS
from tf_retina.options import CompareOptions
from tf_retina.report import plots
from tf_retina.report.page import write_page
from tf_retina.report.wording import MAIN_REGIONS, figure, metric_words, region_words

Row = dict[str, Any]


def write_comparison_page(
    path: Path,
    tables: Mapping[str, list[Row]],
    scans: pd.DataFrame,
    values: pd.DataFrame,
    options: CompareOptions,
    dictionary: Mapping[str, Mapping[str, str]],
) -> None:
    """`tables` go by their files' stems."""
    tasks = []
    for task, theirs in scans.groupby("task"):
        own = {name: [row for row in rows if row["task"] == task] for name, rows in tables.items()}
        own["agreement"] = [row for row in own["agreement"] if "preserved" not in row["metric"]]
        own["tests"] = [
            row
            for row in own["tests"]
            if row["region"] == "whole" and "preserved" not in str(row["metric"])
        ]
        scores = {name: theirs[name].dropna().to_numpy(float) for name in OVERLAPS}
        drawn = [
            plots.violins("Overlap, a scan", scores),
            *_plots(own, values[values["task"] == task], options),
        ]
        worst = sorted(
            (row for row in own["pairs"] if row["dice"] is not None), key=lambda row: row["dice"]
        )
        tasks.append(own | {"task": task, "plots": drawn, "worst": worst[:10]})
    write_page(
        path,
        "comparison.html",
        tasks=tasks,
        left_out=[row for row in tables["pairs"] if row["problem"]],
        no_patient=int(scans["patient"].isna().sum()),
        dictionary=dictionary,
    )


def _plots(
    tables: Mapping[str, list[Row]], values: pd.DataFrame, options: CompareOptions
) -> Iterator[str]:
    for found in tables["agreement"]:
        if found["region"] in MAIN_REGIONS:
            rows = values[
                (values["region"] == found["region"]) & (values["metric"] == found["metric"])
            ]
            a, b = (rows[side].to_numpy(float) for side in "ab")
            title = f"{metric_words(found['metric'])}: {region_words(found['region'])}"
            if found["region"] == "whole":
                yield plots.scatter(title, ("A", a), ("B", b), (0, 1))
            yield plots.bland_altman(title, a, b, found)
    whole = values[
        (values["region"] == "whole") & ~values["metric"].str.contains("preserved|count")
    ]
    for metric, rows in whole.groupby("metric"):
        tests = [row for row in tables["tests"] if row["metric"] == metric]
        yield from _against_covariates(metric_words(metric), rows, tests, options)


def _against_covariates(
    title: str, rows: pd.DataFrame, tests: list[Row], options: CompareOptions
) -> Iterator[str]:
    known = rows.dropna(subset="group")
    groups = known.groupby("group") if len(known) else [("", rows)]
    samples = {
        f"{g} {s.upper()}".strip(): part[s].to_numpy(float) for g, part in groups for s in "ab"
    }
    yield plots.violins(title, samples)
    curves = {
        f"{test['of'].upper()}: AUC {figure(test['estimate'])}": known[test["of"]].to_numpy(float)
        for test in tests
        if test["test"] == "roc"
    }
    if curves:
        positive = (known["group"] == options.positive).to_numpy()
        yield plots.roc(f"{title}: {options.positive}", positive, curves)
    for test in tests:
        if test["test"] == "regression" and test["of"] in ("a", "b"):
            x, y = rows[[f"x_{test['by']}", test["of"]]].dropna().to_numpy(float).T
            line = test["intercept"], test["estimate"]
            yield plots.scatter(title, (test["by"], x), (test["of"].upper(), y), line)
