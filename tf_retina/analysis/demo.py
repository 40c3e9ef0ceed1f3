"""Analyse a simulated image, a simulated volume and a small simulated study."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tf_retina.analysis.corrections import Draft
from tf_retina.analysis.folder import REPORT_FILE, claim_folder, folder_for, write_summaries
from tf_retina.analysis.tasks import EZ, FLECKS, Pipeline
from tf_retina.formats import write_table
from tf_retina.io.images import to_png
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.oct_backgrounds import draw_oct_background
from tf_retina.simulate.visits import fundus_visit, oct_visit
from tf_retina.simulate.volumes import simulate_volume
from tf_retina.storage import write_bytes
from tf_retina.study.run import run_study

STUDY_FOLDER, INPUTS_FOLDER = "study", "study_inputs"
_DATES = ("2023-03-14", "2024-04-02", "2025-03-25")
_COLUMNS = ("path", "patient", "eye", "date", "um_per_px", "spacing_um", "first_bscan", "simulated")
# Chosen for eyes that show a newcomer something.
_IMAGE_SEED, _VOLUME_SEED = 23, 10
_FLECK_SEEDS, _EZ_SEED = {"OD": 23, "OS": 5}, 1


def run_demo(out: Path | str) -> Path:
    """What `tf-retina demo` does. Returns the report's path."""
    out = Path(out)
    with claim_folder(out):
        rng = np.random.default_rng(_IMAGE_SEED)
        image = simulate_image(rng, None, View(768, 11.5), "fishtail").image
        _analyse(out, "simulated_flecks", FLECKS, image)

        rng = np.random.default_rng(_VOLUME_SEED)
        raster = Raster(61, 768, 120, 11.5)
        volume = simulate_volume(rng, draw_oct_background(rng), raster, "ring", faults=False).volume
        _analyse(out, "simulated_ez_loss", EZ, volume)
        write_summaries(out, {})

        manifest = out / INPUTS_FOLDER / "manifest.csv"
        rows = (row | {"simulated": "yes"} for row in _write_visits(manifest.parent))
        write_table(manifest, _COLUMNS, list(rows))
        run_study(manifest, out / STUDY_FOLDER)
    return out / REPORT_FILE


def _analyse(out: Path, name: str, pipeline: Pipeline, scan: Any) -> None:
    scan = replace(scan, fovea_px=None, sources=replace(scan.sources, fovea="unknown"))
    analysis = pipeline.prepare(scan, pipeline.open_model(), None)
    Draft(folder_for(out, name, scan), scan, analysis).store()


def _write_visits(folder: Path) -> Iterator[dict[str, Any]]:
    def save(name: str, pixels: np.ndarray) -> None:
        write_bytes(folder / name, to_png(pixels))

    for visit, day in enumerate(_DATES):
        for eye, seed in _FLECK_SEEDS.items():
            lit_um = 900 + 250 * visit, 2400 + 350 * visit
            image = fundus_visit(seed, visit, View(768, 11.5), "fishtail", lit_um).image
            name = f"A_{eye}_{day}.png"
            save(name, image.pixels if image.eye == eye else image.pixels[:, ::-1])
            yield {"path": name, "patient": "A", "eye": eye, "date": day, "um_per_px": 11.5}
        volume = oct_visit(_EZ_SEED, visit, Raster(37, 448, 140, 11.5), "ring", 70 * visit).volume
        for index, bscan in enumerate(volume.bscans):
            save(f"B_OD_{day}/{index}.png", bscan)
        geometry = {"spacing_um": "11.5 3.87 140", "first_bscan": "superior"}
        yield {"path": f"B_OD_{day}", "patient": "B", "eye": "OD", "date": day, **geometry}
