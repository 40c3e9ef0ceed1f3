"""Write simulated studies to disk."""

import csv

import numpy as np
from PIL import Image

from tests.exports import write_heyex
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.visits import fundus_visit

DATES = ("2020-03-25", "2021-03-25", "2022-03-25", "2023-03-25")


def write_manifest(path, rows):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_rows(path, **wanted):
    with path.open(newline="", encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def write_image(folder, name, pixels, um_per_px, **cells):
    Image.fromarray(pixels).save(folder / name)
    return {"path": name, "eye": "OD", "um_per_px": um_per_px, **cells}


def write_export(folder, seed, visit, oct_visit, raster):
    """A HEYEX export whose infrared image has moved as its B-scans have."""
    view = View(768, 10.0)
    infrared = fundus_visit(seed, visit, view, "none", (0, 0)).image.pixels
    middle_mm, half_mm = 3.84, raster.ascans * raster.ascan_um / 2000
    y_mm = middle_mm + raster.y_um[:, 0].astype(float) / 1000
    ends_mm = [(middle_mm - half_mm, y, middle_mm + half_mm, y) for y in np.round(y_mm, 4)]
    # HEYEX stores the inferior B-scan first.
    write_heyex(folder, oct_visit.volume.bscans[::-1], ends_mm[::-1], infrared=infrared)
