"""Our default pipeline, each paper's, and merely decoding the files, side by side on all cores.

Ours is a batch, files and report included. The papers' networks have the sizes in their flagfiles,
and run in TensorFlow, whose start-up is not counted. They are timed with random weights; give
trained runs to see their accuracy too. The Mask R-CNN is timed on a sample of scans, and scaled.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.ez_simulated import simulated_cubes
from benchmarks.harness import dice, verdict, warm_s
from benchmarks.papers import MASK_RCNN, UNET, untrained
from benchmarks.speed import write_images, write_volumes
from tf_retina import EzOptions, FleckOptions, analyse_batch
from tf_retina.analysis.tasks import EZ, FLECKS
from tf_retina.io.images import SUFFIXES, read_pixels
from tf_retina.scans import LESION, NOT_GRADABLE
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.workers import in_threads

IMAGES, CUBES, SAMPLED = 40, 6, 4
SIDE_PX, BSCANS, ASCANS = 1536, 121, 768
SCORED_IMAGES, SCORED_CUBES = 60, 24


def batch_s(scans: Path, options: FleckOptions | EzOptions) -> float:
    def run() -> None:
        with tempfile.TemporaryDirectory() as out:
            assert analyse_batch(scans, out, options).outcomes[0].stored

    return warm_s(run)


def floor_s(folder: Path) -> float:
    files = [path for path in folder.rglob("*") if path.suffix in SUFFIXES]
    return warm_s(lambda: list(in_threads(lambda path: read_pixels(path).size, files)))


def fleck_dices(source: str | None) -> Iterator[float]:
    for seed in range(SCORED_IMAGES):
        pattern = ("dot", "fishtail", "diffuse")[seed % 3]
        eye = simulate_image(np.random.default_rng((7, seed)), None, View(768, 11.4), pattern)
        found = FLECKS.analyse(eye.image, FLECKS.open_model(source)).mask
        yield dice(found == LESION, eye.mask() == LESION)


def ez_f1s(source: str | None) -> Iterator[float]:
    for pattern, cube in simulated_cubes(SCORED_CUBES, 60):
        if pattern != "none":
            found = EZ.analyse(cube.volume, EZ.open_model(source)).mask == LESION
            yield dice(found & (cube.mask != NOT_GRADABLE), cube.mask == LESION)


def report_times(what: str, ours_s: float, paper_s: float, least_s: float, target: int) -> None:
    verdict(
        f"{what}: ours {ours_s:.3f} s, the paper's {paper_s:.1f} s; "
        f"{paper_s / ours_s:.0f} times as fast (≥ {target}). "
        f"Decoding alone {least_s:.4f} s; ours is {ours_s / least_s:.1f} times that",
        paper_s >= target * ours_s,
    )


def report_accuracy(name: str, scores: Callable[..., Iterator[float]], trained: str | None) -> None:
    ours = np.array([*scores(None)])
    line = f"{name} on {len(ours)} simulated scans: ours {ours.mean():.3f}"
    if not trained:
        print(f"       {line}; no trained run of the paper's network was given")
        return
    gains = ours - (theirs := np.array([*scores(trained)]))
    verdict(
        f"{line}, the paper's network {theirs.mean():.3f}; {gains.mean():+.3f} (≥ -0.01), "
        f"with a standard error of {gains.std(ddof=1) / len(gains) ** 0.5:.3f}",
        gains.mean() >= -0.01,
    )


def flecks(folder: Path, trained: str | None) -> None:
    write_images(images := folder / "images", SIDE_PX, 5.7, IMAGES)
    options = FleckOptions(um_per_px=5.7)
    ours_s, least_s = batch_s(images, options) / IMAGES, floor_s(images) / IMAGES
    model = untrained(folder / "unet", UNET)
    paper_s = batch_s(images / "0.bmp", replace(options, model=model, paper_tiles=True))
    report_times(f"A {SIDE_PX}² image", ours_s, paper_s, least_s, 100)
    report_accuracy("Dice", fleck_dices, trained)


def ez(folder: Path, trained: str | None) -> None:
    write_volumes(cubes := folder / "cubes", BSCANS, ASCANS, CUBES)
    ours_s, least_s = batch_s(cubes, EzOptions()) / CUBES, floor_s(cubes) / CUBES
    detector = untrained(folder / "rcnn", MASK_RCNN)
    model, paper_s = EZ.open_model(detector), 0.0
    # A vertical scan is interpolated to the A-scans' spacing: 7.2 mm in 626 columns.
    for count, columns in ((BSCANS, ASCANS), (ASCANS, 626)):
        scans = np.random.default_rng(0).integers(256, size=(SAMPLED, 512, columns, 1))
        paper_s += count / SAMPLED * warm_s(model.run, "horizontal", scans)
    report_times(f"A {BSCANS} × 496 × {ASCANS} cube", ours_s, paper_s, least_s, 300)
    report_accuracy("F1", ez_f1s, trained)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--flecks", help="a trained ResNet34-UNet")
    arguments.add_argument("--ez", help="a trained Mask R-CNN")
    asked = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        flecks(Path(scratch), asked.flecks)
        ez(Path(scratch), asked.ez)


if __name__ == "__main__":
    main()
