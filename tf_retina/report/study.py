"""A study's page, and a page for each patient. They link to the pictures in its folder."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from tf_retina.analysis.names import numbered, safe_name
from tf_retina.report.page import RADII_UM, write_page
from tf_retina.report.wording import MAIN_REGIONS

PATIENTS_FOLDER = "patients"

Row = dict[str, Any]


def write_study_pages(
    path: Path,
    scans: Sequence[Row],
    cohort: Sequence[Row],
    eyes: Iterable[tuple[str, Row]],
    dictionary: Mapping[str, Mapping[str, str]],
) -> None:
    """`eyes` are the names and contents of the eyes' folders, each patient's together."""
    by_name = {row["scan"]: row for row in scans}
    patients = sorted({row["patient"] for row in scans if row["status"] != "failed"})
    pages = dict(zip(patients, numbered(safe_name(p[:80]) for p in patients), strict=True))
    folder, ordered = path.parent / PATIENTS_FOLDER, []
    for stale in {*folder.glob("*.html")} - {folder / f"{page}.html" for page in pages.values()}:
        stale.unlink()
    failed = [row for row in scans if row["status"] == "failed"]
    for patient, theirs in groupby(eyes, key=lambda eye: eye[1]["visits"][0]["patient"]):
        ordered.append(patient)
        series = [_series(name, content, by_name) for name, content in theirs]
        write_page(
            folder / f"{pages[patient]}.html",
            "patient.html",
            patient=patient,
            series=sorted(series, key=lambda s: (s["first"]["task"], s["first"]["series"])),
            failed=[row for row in failed if row["patient"] == patient],
        )
    write_page(
        path,
        "study.html",
        scans=sorted(scans, key=lambda row: -row["review_priority"]),
        pages={patient: pages[patient] for patient in ordered},
        cohort=_shown(row for row in cohort if row["eyes"]),
        models={row["model"]: row["trained_on"] for row in scans if "model" in row},
        dictionary=dictionary,
    )


def _series(name: str, content: Row, by_name: Mapping[str, Row]) -> Row:
    visits = [by_name[visit["scan"]] for visit in content["visits"]]
    baseline = by_name.get(visits[0]["baseline"])
    rates = _shown(content["rates"])
    return {
        "name": name,
        "first": visits[0],
        "visits": visits,
        "baseline": baseline,
        "later": [v for v in visits if v["new_mm2"] is not None],
        "rates": rates,
        "trends": [
            _trend(r) for r in rates if r["region"] == "whole" and r["per_year"] is not None
        ],
        "radii_um": RADII_UM[visits[0]["task"]],
    }


def _shown(rows: Iterable[Row]) -> list[Row]:
    """The rest are in the tables only."""
    return sorted(
        (
            row
            for row in rows
            if row["region"] in MAIN_REGIONS
            and (row["region"] == "whole" or "area" in row["metric"])
            and (row["region"] == "whole" or "preserved" not in row["metric"])
            and row["metric"] != "ez_preserved_sqrt_mm"
        ),
        key=lambda row: (row["task"], row["series"], MAIN_REGIONS.index(row["region"])),
    )


def _trend(rate: Row) -> Row:
    """Points and the fitted line, as shares of a plot that starts from zero."""
    years, values = np.array(rate["values"]).T
    top = 1.15 * values.max() or 1
    ends = values.mean() + rate["per_year"] * (np.array([0, years.max()]) - years.mean())
    return rate | {
        "top": top,
        "points": list(zip(years / years.max(), values / top, values, strict=True)),
        "line": np.clip(ends / top, 0, 1),
    }
