"""Write and read sets of examples as sharded TFRecords, with a description beside them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_retina.card import ModelCard
from tf_retina.errors import RetinaError
from tf_retina.storage import new_folder, read_json, write_json

Example = dict[str, np.ndarray]
DESCRIPTION_FILE = "records.json"
_DRAWS_PER_SHARD = 100


@dataclass(frozen=True)
class ExampleSet:
    """One split of one kind of example.

    Attributes:
        name: such as `cubes-train`; the start of its shards' names.
        draw: makes some examples from a random generator. It is called `draws` times.
        people: whose scans it draws on.
    """

    name: str
    draw: Callable[[np.random.Generator], Iterable[Example]]
    draws: int
    people: list[str]


def write_records(out: Path, card: ModelCard, sets: Sequence[ExampleSet], *, seed: int) -> None:
    """Write every set, on all cores. The same seed gives the same bytes on any number of them."""
    with new_folder(out) as folder:
        description = {
            examples.name: _write_set(folder, examples, (seed, index))
            for index, examples in enumerate(sets)
        }
        card.save(folder)
        write_json(folder / DESCRIPTION_FILE, {"seed": seed, "sets": description})


def read_description(records: Path) -> dict:
    if not (records / DESCRIPTION_FILE).is_file():
        raise RetinaError(f"{records}: holds no records; write them first, with data_prep/")
    return read_json(records / DESCRIPTION_FILE)


def read_examples(records: Path, name: str, *, seed: int | None = None) -> tf.data.Dataset:
    """One set: once in order, or, given a seed, for ever with its shards mixed."""
    described = read_description(records)["sets"][name]
    paths = [records / shard for shard in described["shards"]]
    for path in paths:
        if not path.is_file():
            raise RetinaError(f"{path}: missing; write the records again")
    shards = tf.data.Dataset.from_tensor_slices([str(path) for path in paths])
    if seed is not None:
        shards = shards.shuffle(len(paths), seed=seed).repeat()
    features = described["features"]

    def parse(serialised: tf.Tensor) -> dict[str, tf.Tensor]:
        spec = {key: tf.io.FixedLenFeature([], tf.string) for key in features}
        return {
            key: tf.ensure_shape(
                tf.io.parse_tensor(value, features[key]["dtype"]), features[key]["shape"]
            )
            for key, value in tf.io.parse_single_example(serialised, spec).items()
        }

    return shards.interleave(tf.data.TFRecordDataset, cycle_length=8).map(parse)


def _write_set(folder: Path, examples: ExampleSet, seed: tuple[int, int]) -> dict:
    starts = range(0, examples.draws, _DRAWS_PER_SHARD)
    shards = [f"{examples.name}-{i:05d}-of-{len(starts):05d}.tfrecord" for i in range(len(starts))]
    jobs = (
        joblib.delayed(_write_shard)(
            folder / shard, examples, range(start, examples.draws)[:_DRAWS_PER_SHARD], seed
        )
        for shard, start in zip(shards, starts, strict=True)
    )
    parallel = joblib.Parallel(n_jobs=-1 if len(shards) > 1 else 1, return_as="generator")
    written = list(tqdm(parallel(jobs), examples.name, len(shards), unit="shard", disable=None))
    return {
        "examples": sum(count for count, _ in written),
        "features": written[0][1],
        "people": examples.people,
        "shards": shards,
    }


def _write_shard(
    path: Path, examples: ExampleSet, draws: range, seed: tuple[int, int]
) -> tuple[int, dict]:
    count = 0
    with tf.io.TFRecordWriter(str(path)) as writer:
        for draw in draws:
            for example in examples.draw(np.random.default_rng((*seed, draw))):
                writer.write(_serialise(example))
                count += 1
    return count, {key: {"dtype": v.dtype.name, "shape": v.shape} for key, v in example.items()}


def _serialise(example: Example) -> bytes:
    message = tf.train.Example()
    for key, value in example.items():
        tensor = tf.make_tensor_proto(value).SerializeToString()
        message.features.feature[key].bytes_list.value.append(tensor)
    return message.SerializeToString(deterministic=True)
