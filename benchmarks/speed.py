"""Time and memory through the command and the Python API, files and report included.

Inputs are simulated, and saved as HEYEX saves them: BMP with an info bar, and LZW-packed RGB TIFF.
"""

import os
import shutil
import tempfile
from dataclasses import astuple
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import Cost, run_command, verdict, warm_s
from tests.exports import raster_mm, with_info_bar, write_heyex
from tf_retina import EzOptions, FleckOptions, analyse
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.oct_backgrounds import draw_oct_background
from tf_retina.simulate.volumes import simulate_volume

# Side and scale; B-scans and A-scans; then the size of a batch and the target for it in seconds.
IMAGES = ((768, 11.4, 40, None), (1536, 5.7, 40, 0.25), (1536, 10.4, 40, 0.25))
VOLUMES = ((1, 768, 40, None), (49, 512, 8, None), (121, 768, 8, 2.5), (241, 1536, 2, None))


def write_images(folder: Path, side_px: int, um_per_px: float, count: int) -> None:
    folder.mkdir()
    view = View(side_px, um_per_px, round_field=side_px * um_per_px > 12000)
    for index in range(count):
        pattern = ("dot", "fishtail", "diffuse")[index % 3]
        pixels = simulate_image(np.random.default_rng(index), None, view, pattern).image.pixels
        Image.fromarray(with_info_bar(pixels)).convert("RGB").save(folder / f"{index}.bmp")


def write_volumes(folder: Path, bscans: int, ascans: int, count: int) -> None:
    rng = np.random.default_rng(5)
    raster = Raster(bscans, min(ascans, 768), 7200 / max(bscans - 1, 1), 11.5)
    volume = simulate_volume(rng, draw_oct_background(rng), raster, "ring", faults=False).volume
    pixels = volume.bscans.repeat(ascans // raster.ascans, axis=2)
    ascan_um = 11.5 * raster.ascans / ascans
    ends_mm = raster_mm(1 + volume.bscan_y_um / 1000, ascans, ascan_um)
    write_heyex(folder / "0", pixels, ends_mm, ascan_um=ascan_um)
    for index in range(1, count):
        shutil.copytree(folder / "0", folder / str(index), copy_function=os.link)


def timed(*arguments: object) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        # A few simulated images are refused, which makes the status 1.
        cost = run_command(*arguments, f"--out={out}", statuses=(0, 1))
        assert Path(out, "report.html").exists()
        return cost


def report(
    label: str, folder: Path, options: FleckOptions | EzOptions, target_s: float | None
) -> None:
    scans = sorted(folder.iterdir())
    flecks = isinstance(options, FleckOptions)
    verb = ["flecks", f"--um_per_px={options.um_per_px}"] if flecks else ["ez"]
    cold_s = timed(*verb, scans[0]).seconds
    batch_s, _, peak_gb = astuple(timed(*verb, folder))
    api_s, each_s = warm_s(analyse, scans[-1], options), batch_s / len(scans)
    line = (
        f"{label:24} batch of {len(scans):2}: {each_s:5.2f} s each, {peak_gb:.2f} GB; "
        f"one, cold: {cold_s:5.2f} s; analyse(): {api_s:5.2f} s"
    )
    if target_s:
        verdict(f"{line} (≤ {target_s} s, 1.5 GB)", each_s <= target_s and peak_gb < 1.5)
    else:
        print(f"       {line}")


def main() -> None:
    print(f"{os.cpu_count()} cores")
    for side_px, um_per_px, count, target_s in IMAGES:
        with tempfile.TemporaryDirectory() as scratch:
            write_images(folder := Path(scratch, "in"), side_px, um_per_px, count)
            label = f"{side_px}² at {um_per_px} µm"
            report(label, folder, FleckOptions(um_per_px=um_per_px), target_s)
    for bscans, ascans, count, target_s in VOLUMES:
        with tempfile.TemporaryDirectory() as scratch:
            write_volumes(folder := Path(scratch, "in"), bscans, ascans, count)
            report(f"{bscans} × 496 × {ascans}", folder, EzOptions(), target_s)


if __name__ == "__main__":
    main()
