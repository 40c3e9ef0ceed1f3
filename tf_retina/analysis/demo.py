"""Analyse a simulated image and a simulated volume."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tf_retina.analysis.ez import analyse_volume
from tf_retina.analysis.flecks import analyse_image
from tf_retina.analysis.folder import REPORT_FILE, claim_folder, store_result, write_summaries
from tf_retina.analysis.tasks import EZ, FLECKS
from tf_retina.scans import Scan
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.oct_backgrounds import draw_oct_background
from tf_retina.simulate.volumes import simulate_volume

# Chosen for eyes that show a newcomer something.
_IMAGE_SEED, _VOLUME_SEED = 23, 10


def run_demo(out: Path | str) -> Path:
    """What `tf-retina demo` does. Returns the report's path."""
    out = Path(out)
    claim_folder(out)
    rng = np.random.default_rng(_IMAGE_SEED)
    image = simulate_image(rng, None, View(768, 11.5), "fishtail").image
    store_result(out, "simulated_flecks", analyse_image(_hide_fovea(image), FLECKS.open_model()))

    rng = np.random.default_rng(_VOLUME_SEED)
    raster = Raster(61, 768, 120, 11.5)
    volume = simulate_volume(rng, draw_oct_background(rng), raster, "ring", faults=False).volume
    store_result(out, "simulated_ez_loss", analyse_volume(_hide_fovea(volume), EZ.open_model()))
    write_summaries(out, {})
    return out / REPORT_FILE


def _hide_fovea(scan: Scan) -> Scan:
    return replace(scan, fovea_px=None, sources=replace(scan.sources, fovea="unknown"))
