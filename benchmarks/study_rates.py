"""Yearly rates of a simulated study against its known growth, and eyes that do not change.

Each eye has four yearly visits, moved, turned and bent between them, with fresh noise and gain.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import parser, verdict
from tests.exports import write_stack
from tests.studies import DATES, read_rows, write_export, write_image, write_manifest
from tf_retina import StudyOptions, run_study
from tf_retina.measure.flecks import list_flecks, measure_flecks
from tf_retina.scans import LESION
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.visits import fundus_visit, oct_visit

VIEW, RASTER = View(768, 11.5), Raster(61, 608, 115, 11.5)
# Regions that every sitting covers, so that the truth needs no alignment.
INNER = ("disc_10deg", "ring_10_20deg")
YEARS = np.arange(len(DATES))


def fleck_eye(folder: Path, seed: int, patient: str, um_a_year: float) -> tuple[list, dict]:
    rows, true = [], {"fleck_count": [], "fleck_area_mm2": []}
    for visit, day in enumerate(DATES):
        lit_um = 0, 2700 - (3 - visit) * um_a_year
        eye = fundus_visit(seed, visit, VIEW, ("dot", "fishtail")[seed % 2], lit_um)
        name = f"{patient}_{visit}.png"
        rows.append(write_image(folder, name, eye.image.pixels, 11.5, patient=patient, date=day))
        measured = measure_flecks(mask := eye.mask(), eye.image, list_flecks(mask, eye.image))
        for metric, values in true.items():
            values.append(
                sum(r.value or 0 for r in measured if r.metric == metric and r.region in INNER)
            )
    return rows, true


def ez_eye(folder: Path, seed: int, patient: str, um_a_year: float) -> tuple[list, dict]:
    """Every other eye has infrared images; the rest are aligned by their foveas."""
    rows, areas_mm2 = [], []
    for visit, day in enumerate(DATES):
        seen = oct_visit(seed, visit, RASTER, ("ring", "arc", "ring")[seed % 3], um_a_year * visit)
        row = {"path": f"{patient}_{visit}", "patient": patient, "eye": "OD", "date": day}
        if seed % 2:
            write_export(folder / row["path"], seed, visit, seen, RASTER)
        else:
            write_stack(folder / row["path"], seen.volume.bscans)
            row |= {"spacing_um": "11.5 3.87 115", "first_bscan": "superior"}
        rows.append(row)
        inside = (seen.loss == LESION) & (seen.eye.distance_um(0, 0) < 3000)
        areas_mm2.append(inside.sum() * seen.eye.ascan_um * seen.eye.bscan_um / 1e6)
    return rows, {"ez_loss_area_mm2": areas_mm2, "ez_loss_sqrt_mm": np.sqrt(areas_mm2)}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--eyes", type=int, default=10, help="that grow, for each task")
    arguments.add_argument("--keep", type=Path, help="a new folder to work in")
    asked = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := asked.keep or Path(scratch)).mkdir(exist_ok=True)
        rows, truths = [], {}
        for index in range(asked.eyes * 3 // 2):
            grows = index < asked.eyes
            for make, um_a_year in ((fleck_eye, 400), (ez_eye, 70)):
                patient = f"{'grows' if grows else 'still'}_{make.__name__}_{index}"
                theirs, true = make(folder, 700 + index, patient, um_a_year * grows)
                rows += theirs
                truths |= {(patient, metric): values for metric, values in true.items()}
        options = StudyOptions(models=(asked.model,) if asked.model else ())
        study = run_study(write_manifest(folder / "study.csv", rows), folder / "out", options)
        rates = read_rows(folder / "out/rates.csv")

    later = [row for row in study.scans if row["baseline"] != row["scan"]]
    print(f"{sum(bool(row['aligned_by']) for row in later)} of {len(later)} later visits aligned")
    for metric in dict.fromkeys(metric for _, metric in truths):
        regions = INNER if metric.startswith("fleck") else ("etdrs_6mm",)
        eyes = {"grows": [], "still": []}
        for (patient, theirs), values in truths.items():
            own = [r for r in rates if (r["patient"], r["metric"]) == (patient, metric)]
            found = [float(r["per_year"]) for r in own if r["region"] in regions and r["per_year"]]
            whole = next((r for r in own if r["region"] == "whole" and r["per_year_low"]), None)
            if theirs == metric and found and whole:
                spans_zero = float(whole["per_year_low"]) <= 0 <= float(whole["per_year_high"])
                true_rate = np.polyfit(YEARS, values, 1)[0]
                eyes[patient[:5]].append((sum(found), true_rate, np.mean(values), spans_zero))
        found, true, _, _ = np.array(eyes["grows"]).T
        errors = np.abs(found / np.maximum(true, 1e-9) - 1)
        verdict(
            f"{metric}: {found.mean():.3g} a year, truly {true.mean():.3g} "
            f"({found.sum() / true.sum() - 1:+.1%}); {np.sum(errors <= 0.1)} of {len(found)} eyes "
            f"within 10%, median error {np.median(errors):.1%}",
            abs(found.sum() / true.sum() - 1) <= 0.1,
        )
        found, _, size, spans_zero = np.array(eyes["still"]).T
        verdict(
            f"  unchanged: at most {np.abs(found).max():.2g} a year, "
            f"{np.max(np.abs(found) / np.maximum(size, 1e-9)):.1%} of the eye's own; "
            f"{spans_zero.sum():.0f} of {len(found)} intervals hold 0",
            np.abs(found).max() <= 0.1 * true.mean() and spans_zero.all(),
        )


if __name__ == "__main__":
    main()
