"""Flecks and the fovea on SynthEye's GAN-made autofluorescence, which has no masks.

The foveas to match are model-labelled: placed by eye, before any estimate had been made.
"""

import csv
from pathlib import Path

import numpy as np

from benchmarks.harness import data_folder, parser, verdict
from tf_retina import FleckOptions, analyse

FIELD_DEG, SIDE_PX = 55, 512


def main() -> None:
    options = FleckOptions(field_deg=FIELD_DEG, model=parser(__doc__).parse_args().model)
    folder = data_folder() / "fundus/syntheye"
    labels = Path(__file__).with_name("syntheye_foveas_model_labelled.csv")
    areas_mm2, errors_deg = {"flecks": [], "no_flecks": []}, {"flecks": [], "no_flecks": []}
    for row in csv.DictReader(labels.read_text().splitlines()):
        result = analyse(folder / row["image"], options)
        fovea, group = result.details["fovea"], row["image"].split("/")[0]
        offset_px = [
            np.inf if fovea[k] is None else fovea[k] - float(row[k]) for k in ("x_px", "y_px")
        ]
        areas_mm2[group].append(result.value("fleck_area_mm2"))
        errors_deg[group].append(np.hypot(*offset_px) * FIELD_DEG / SIDE_PX)
        print(f"{row['image']:28}{areas_mm2[group][-1]:7.3f} mm², {errors_deg[group][-1]:.2f}° off")

    median_mm2 = np.median(areas_mm2["no_flecks"])
    verdict(f"no_flecks: median area {median_mm2:.3f} mm² (≤ 0.02)", median_mm2 <= 0.02)
    shown = sum(area > 0.2 for area in areas_mm2["flecks"])
    verdict(f"flecks: {shown} of 21 show over 0.2 mm² (≥ 19)", shown >= 19)
    for group, errors in errors_deg.items():
        near = np.less_equal(errors, 1)
        verdict(
            f"{group}: fovea within 1° in {near.sum()} of {len(near)} (≥ 90%)", near.mean() >= 0.9
        )


if __name__ == "__main__":
    main()
