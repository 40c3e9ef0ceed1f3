"""Cut cubes into the horizontal and vertical scans that a head learns from."""

import math
from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from tf_retina.card import ModelCard
from tf_retina.predict.ez import (
    LOST,
    PRESENT,
    UNGRADABLE,
    can_combine,
    vertical_length,
    window_px,
)
from tf_retina.prepare.bands import ROWS_ABOVE_RPE, vertical_scans
from tf_retina.prepare.filters import stretch, stretch_labels
from tf_retina.records.reading import Records
from tf_retina.records.shards import Example
from tf_retina.scans import LESION, NOT_GRADABLE
from tf_retina.simulate.fields import Rng, chance
from tf_retina.training.lessons import map_numpy, shuffled

# A cube's scans are much alike, so only so many are taken each time that it is read.
_SCANS_PER_CUBE = 32
_VALIDATION_COLUMNS = {"compact": 1_200_000, "mask_rcnn": 100_000, "deeplab": 20_000}


def to_answers(mask: np.ndarray) -> np.ndarray:
    return np.select([mask == LESION, mask == NOT_GRADABLE], [LOST, UNGRADABLE], PRESENT).astype(
        np.int32
    )


def combinable(cubes: tf.data.Dataset) -> tf.data.Dataset:
    """Those with enough B-scans, near enough together, for the vertical head and the CPN."""
    return cubes.filter(lambda cube: can_combine(tf.shape(cube["mask"])[0], cube["bscan_um"]))


def spans_bscans(records: Records, split: str) -> bool:
    name = f"cubes-{split}"
    return name in records.sets and _any(combinable(records.read(name)))


def has_lines(records: Records) -> bool:
    return all(
        "lines" in records.sets[name]["features"] and _any(_with_lines(records.read(name)))
        for name in ("cubes-train", "cubes-validation")
    )


def training_scans(records: Records, card: ModelCard, head: str, seed: int) -> tf.data.Dataset:
    cubes = records.read("cubes-train", seed=seed)
    return shuffled(_scans(cubes, card, head, seed, _SCANS_PER_CUBE), seed, at_most=4000)


def validation_scans(records: Records, card: ModelCard, head: str) -> tf.data.Dataset:
    """Always the same ones, from every cube, and not so many that validating holds training up."""
    scans = _VALIDATION_COLUMNS[card.architecture] / window_px(card, head)
    per_cube = math.ceil(scans / records.sets["cubes-validation"]["examples"])
    return _scans(records.read("cubes-validation"), card, head, 0, per_cube).cache()


def cut_scans(rng: Rng, cube: Example, card: ModelCard, head: str, most: int) -> Example:
    """Windows from anywhere in a cube's scans, about as many as fit."""
    scans = _vertical(cube, card) if head == "vertical" else _horizontal(cube, card)
    (count, length), width = scans["answers"].shape, window_px(card, head)
    chosen = rng.permutation(count * max(1, round(length / width)))[:most] % count
    places = window_places(rng, length, width, len(chosen))
    return {
        key: np.stack([value[i].take(at, axis=-1) for i, at in zip(chosen, places, strict=True)])
        for key, value in scans.items()
    }


def augment_scan(jitter: float, rng: Rng, scan: Example) -> Example:
    """Mirror it or not, shift it in depth, and change its gain and gamma by up to `jitter`."""
    if chance(rng, 0.5):
        scan = {key: value[..., ::-1] for key, value in scan.items()}
    shift = int(rng.integers(-1, 2))
    rows = np.clip(np.arange(len(scan["pixels"])) + shift, 0, len(scan["pixels"]) - 1)
    gamma, gain = np.exp(rng.uniform(-jitter, jitter, 2) * (1.3, 1))
    table = np.minimum((np.arange(256) / 190) ** gamma * 190 * gain, 255).astype(np.float32)
    moved = {key: scan[key] - np.float32(shift) for key in ("rpe", "lines") if key in scan}
    return scan | moved | {"pixels": table[scan["pixels"][rows]]}


def window_places(rng: Rng, length: int, width: int, count: int) -> np.ndarray:
    """(count, width) indices of windows from anywhere. What is too short is mirrored out."""
    starts = rng.integers(length - width + 1 if length >= width else 2 * length, size=count)
    places = (starts[:, None] + np.arange(width)) % (2 * length)
    return np.minimum(places, 2 * length - 1 - places)


def _any(dataset: Iterable) -> bool:
    return next(iter(dataset), None) is not None


def _with_lines(cubes: tf.data.Dataset) -> tf.data.Dataset:
    return cubes.filter(lambda cube: tf.reduce_any(tf.math.is_finite(cube["lines"])))


def _scans(
    cubes: tf.data.Dataset, card: ModelCard, head: str, seed: int, most: int
) -> tf.data.Dataset:
    if head == "vertical":
        cubes = combinable(cubes)
    elif card.architecture == "deeplab":
        cubes = _with_lines(cubes)

    def cut(number: int, cube: Example) -> Example:
        return cut_scans(np.random.default_rng((seed, number)), cube, card, head, most)

    return map_numpy(cubes.enumerate(), cut, fixed_from_axis=1).unbatch()


def _horizontal(cube: Example, card: ModelCard) -> Example:
    """Every array has a scan on its first axis and a column on its last."""
    scans = {"pixels": cube["bands"], "answers": to_answers(cube["mask"])}
    if card.architecture == "mask_rcnn":
        scans["rpe"] = cube.get("rpe", np.full(cube["mask"].shape, ROWS_ABOVE_RPE, np.float16))
    if card.architecture == "deeplab":
        scans["lines"] = cube["lines"]
    return scans


def _vertical(cube: Example, card: ModelCard) -> Example:
    scans, step = _horizontal(cube, card), card.design.vertical_step
    length = vertical_length(card, len(cube["bands"]), float(cube["bscan_um"]))
    pixels = stretch(vertical_scans(scans.pop("pixels"), step), length)
    labels = {key: stretch_labels(value[:, ::step].T, length) for key, value in scans.items()}
    return {"pixels": pixels, **labels}
