"""Write sets of examples as sharded TFRecords, with a description beside them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_retina.card import ModelCard
from tf_retina.formats import write_json
from tf_retina.labels.splits import write_splits
from tf_retina.storage import new_folder
from tf_retina.workers import in_processes, in_threads

Example = dict[str, np.ndarray]
DESCRIPTION_FILE = "records.json"


@dataclass(frozen=True)
class Shard:
    """One file: `draw` makes some examples from each of the random generators numbered `draws`.

    A shard of graded scans holds one patient's, so that cross-validation can deal them out anew.
    """

    draw: Callable[[np.random.Generator], Iterable[Example]]
    draws: range
    patient: str | None = None


@dataclass(frozen=True)
class ExampleSet:
    """One split of one kind of example.

    Attributes:
        name: such as `cubes-train`; the start of its shards' names.
        people: whose scans it draws on.
    """

    name: str
    shards: list[Shard]
    people: list[str]


def write_records(
    out: Path,
    card: ModelCard,
    sets: Sequence[ExampleSet],
    *,
    seed: int,
    sides: Mapping[str, str] | None = None,
) -> None:
    """Write every set, on all cores. The same seed gives the same bytes on any number of them."""
    with new_folder(out) as folder:
        description = {
            examples.name: _write_set(folder, examples, (seed, index))
            for index, examples in enumerate(sets)
        }
        card.save(folder)
        if sides:
            write_splits(folder, sides)
        write_json(folder / DESCRIPTION_FILE, {"seed": seed, "sets": description, "sides": sides})


def common_features(features: Iterable[dict]) -> dict:
    """Each feature's type and shape, with None for a side that varies."""
    first, *others = features
    return {
        key: {
            "dtype": feature["dtype"],
            "shape": [
                side if all(other[key]["shape"][axis] == side for other in others) else None
                for axis, side in enumerate(feature["shape"])
            ],
        }
        for key, feature in first.items()
    }


def label_cells(shapes: Mapping[str, Sequence[int]]) -> int:
    """An example's size: its A-scans, or its pixels."""
    return math.prod(shapes["mask" if "mask" in shapes else "labels"][:2])


def _write_set(folder: Path, examples: ExampleSet, seed: tuple[int, int]) -> dict:
    count = len(examples.shards)
    names = [f"{examples.name}-{index:05d}-of-{count:05d}.tfrecord" for index in range(count)]
    jobs = [
        (folder / name, shard, seed) for name, shard in zip(names, examples.shards, strict=True)
    ]
    # Simulation keeps Python busy. A graded scan takes less time than a process takes to start.
    if examples.shards[0].patient or count == 1:
        results = in_threads(lambda job: _write_shard(*job), jobs)
    else:
        results = in_processes((joblib.delayed(_write_shard)(*job) for job in jobs), -1)
    written = list(tqdm(results, examples.name, count, unit="shard", disable=None))
    return {
        "examples": sum(content["examples"] for content, _ in written),
        "features": common_features(features for _, features in written),
        "people": examples.people,
        "shards": names,
        "contents": [content for content, _ in written],
    }


def _write_shard(path: Path, shard: Shard, seed: tuple[int, int]) -> tuple[dict, dict]:
    features, cells = [], 0
    with tf.io.TFRecordWriter(str(path)) as writer:
        for draw in shard.draws:
            for example in shard.draw(np.random.default_rng((*seed, draw))):
                writer.write(_serialise(example))
                features.append(
                    {key: {"dtype": v.dtype.name, "shape": v.shape} for key, v in example.items()}
                )
                cells += label_cells({key: value.shape for key, value in example.items()})
    content = {"patient": shard.patient, "examples": len(features), "cells": cells}
    return content, common_features(features)


def _serialise(example: Example) -> bytes:
    message = tf.train.Example()
    for key, value in example.items():
        tensor = tf.make_tensor_proto(value).SerializeToString()
        message.features.feature[key].bytes_list.value.append(tensor)
    return message.SerializeToString(deterministic=True)
