"""Our default pipeline, each paper's, and merely decoding the files, side by side on all cores.

Ours is a batch, files and report included. The papers' networks have the sizes in their flagfiles,
and run in TensorFlow, whose start-up is not counted. They are timed with random weights; give
trained runs to see their accuracy too. The Mask R-CNN is timed on a sample of scans, and scaled.
"""

import argparse
import os
import tempfile
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.ez_simulated import simulated_cubes
from benchmarks.harness import dice, verdict
from benchmarks.speed import write_images, write_volumes
from tf_retina import EzOptions, FleckOptions, analyse_batch
from tf_retina.analysis.tasks import EZ, FLECKS
from tf_retina.card import Design
from tf_retina.io.images import SUFFIXES, read_pixels
from tf_retina.models.networks import build_part
from tf_retina.predict.model import BUNDLED, load_card
from tf_retina.prepare.bands import WHOLE_PREPARATION
from tf_retina.scans import LESION, NOT_GRADABLE
from tf_retina.serving.saved_model import write_saved_model
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View

IMAGES, CUBES, SAMPLED = 40, 6, 4


def seconds(call: Callable[[], object]) -> float:
    """The second call's, when all is loaded."""
    return timeit.repeat(call, number=1, repeat=2)[1]


def batch_s(scans: Path, options: FleckOptions | EzOptions) -> float:
    def run() -> None:
        with tempfile.TemporaryDirectory() as out:
            assert analyse_batch(scans, out, options).outcomes[0].stored

    return seconds(run)


def floor_s(folder: Path) -> float:
    files = [path for path in folder.rglob("*") if path.suffix in SUFFIXES]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return seconds(lambda: list(pool.map(lambda path: read_pixels(path).size, files)))


def untrained(folder: Path, task: str, **changes: object) -> Path:
    card = replace(load_card(BUNDLED / task), **changes)
    folder.mkdir()
    write_saved_model(folder, card, {name: build_part(name, card) for name in card.networks})
    return folder


def fleck_dice(source: str | None) -> str:
    scores = []
    for seed, pattern in enumerate(("dot", "fishtail", "diffuse") * 6):
        eye = simulate_image(np.random.default_rng((7, seed)), None, View(768, 11.4), pattern)
        found = FLECKS.analyse(eye.image, FLECKS.open_model(source)).mask
        scores.append(dice(found == LESION, eye.mask() == LESION))
    return f"Dice {np.mean(scores):.3f}, simulated"


def ez_f1(source: str | None) -> str:
    scores = []
    for pattern, cube in simulated_cubes(12, 60):
        found = EZ.analyse(cube.volume, EZ.open_model(source)).mask == LESION
        if pattern != "none":
            scores.append(dice(found & (cube.mask != NOT_GRADABLE), cube.mask == LESION))
    return f"F1 {np.mean(scores):.3f}, simulated"


def report(what: str, times_s: tuple[float, float, float], scores: list[str], target: int) -> None:
    ours_s, paper_s, least_s = times_s
    verdict(
        f"{what}: ours {ours_s:.3f} s ({scores[0]}); the paper's {paper_s:.1f} s ({scores[1]}); "
        f"{paper_s / ours_s:.0f} times as fast (≥ {target}). "
        f"Decoding alone {least_s:.4f} s; ours is {ours_s / least_s:.1f} times that",
        paper_s >= target * ours_s,
    )


def flecks(folder: Path, trained: str | None) -> None:
    write_images(images := folder / "images", 1536, 5.7, IMAGES)
    options = FleckOptions(um_per_px=5.7)
    ours_s, least_s = batch_s(images, options) / IMAGES, floor_s(images) / IMAGES
    model = untrained(
        folder / "unet",
        "flecks",
        architecture="resnet_unet",
        networks=("flecks",),
        working_scale_um={},
        design=Design(crop_px=512, batch_norm=True),
        threshold=1.0,
    )
    paper_s = batch_s(images / "0.bmp", replace(options, model=model, paper_tiles=True))
    scores = [fleck_dice(None), fleck_dice(trained) if trained else "no trained run given"]
    report("A 1536² image", (ours_s, paper_s, least_s), scores, 100)


def ez(folder: Path, trained: str | None) -> None:
    write_volumes(cubes := folder / "cubes", 121, 768, CUBES)
    ours_s, least_s = batch_s(cubes, EzOptions()) / CUBES, floor_s(cubes) / CUBES
    detector = untrained(
        folder / "rcnn",
        "ez",
        architecture="mask_rcnn",
        networks=("horizontal",),
        preparation=WHOLE_PREPARATION,
        design=Design(crop_px=768, anchors="paper", shared_backbone=False),
    )
    model, paper_s = EZ.open_model(detector), 0.0
    # A vertical scan is interpolated to the A-scans' spacing: 7.2 mm in 626 columns.
    for count, columns in ((121, 768), (768, 626)):
        scans = np.random.default_rng(0).integers(256, size=(SAMPLED, 512, columns, 1))
        paper_s += count / SAMPLED * seconds(lambda s=scans: model.run("horizontal", s))
    scores = [ez_f1(None), ez_f1(trained) if trained else "no trained run given"]
    report("A 121 × 496 × 768 cube", (ours_s, paper_s, least_s), scores, 300)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--flecks", help="a trained ResNet34-UNet")
    arguments.add_argument("--ez", help="a trained Mask R-CNN")
    asked = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        flecks(Path(scratch), asked.flecks)
        ez(Path(scratch), asked.ez)
