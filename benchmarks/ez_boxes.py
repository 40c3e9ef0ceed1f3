"""A Mask R-CNN's average precision for boxes of loss, at IoU 0.5, on simulated dense cubes."""

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf

from benchmarks.ez_simulated import simulated_cubes
from benchmarks.harness import parser
from tf_retina.card import HEADS
from tf_retina.models.networks import load_parts, part_of
from tf_retina.models.rcnn.boxes import overlaps
from tf_retina.predict.ez import LOST
from tf_retina.predict.model import load_card
from tf_retina.prepare.bands import prepare_bands
from tf_retina.prepare.cubes import cube_example
from tf_retina.training.ez_scans import cut_scans
from tf_retina.training.ez_targets import instances

CUBES, SCANS_PER_CUBE, BSCAN_UM = 12, 32, 60


def hits(found: np.ndarray, true: np.ndarray) -> list[bool]:
    """For each box, best first, whether it takes a true box that none before it has."""
    taken, result = np.zeros(len(true), bool), []
    for fits in overlaps(found, true).numpy():
        fits = np.where(taken, 0, fits)
        result.append(fits.max(initial=0) >= 0.5)
        if result[-1]:
            taken[fits.argmax()] = True
    return result


def main() -> None:
    run = Path(parser(__doc__).parse_args().model)
    card = load_card(run)
    parts = load_parts(run, card)
    detect = {head: tf.function(partial(parts[part_of(head, card)].detect, head)) for head in HEADS}
    ranked, totals = defaultdict(list), Counter()
    for _, cube in simulated_cubes(CUBES, BSCAN_UM):
        bands = prepare_bands(cube.volume)
        example = cube_example(bands, card.preparation, cube.mask, cube.lines, BSCAN_UM)
        for head in HEADS:
            scans = cut_scans(np.random.default_rng(0), example, card, head, SCANS_PER_CUBE)
            found = detect[head](np.float32(scans["pixels"][..., None]))
            for index in range(len(scans["pixels"])):
                true = instances({key: value[index] for key, value in scans.items()})
                lost = true["boxes"][true["classes"] == LOST]
                own = (found.owners == index) & (found.classes == LOST)
                ranked[head] += zip(
                    found.scores[own].numpy(), hits(found.boxes[own], lost), strict=True
                )
                totals[head] += len(lost)
    for head in HEADS:
        right = np.array([hit for _, hit in sorted(ranked[head], key=lambda pair: -pair[0])], bool)
        precision = np.cumsum(right) / np.arange(1, len(right) + 1)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        print(f"{head:11} AP {envelope[right].sum() / totals[head]:.3f} over {totals[head]} boxes")


if __name__ == "__main__":
    main()
