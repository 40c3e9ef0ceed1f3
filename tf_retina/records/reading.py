"""Read a folder of records as tf.data datasets."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import tensorflow as tf

from tf_retina.card import ModelCard
from tf_retina.errors import RetinaError
from tf_retina.formats import read_json
from tf_retina.records.shards import DESCRIPTION_FILE, common_features, label_cells

_OPEN_SHARDS = 64


@dataclass(frozen=True)
class Records:
    """`description` is what records.json holds; sets go by names such as `cubes-train`."""

    folder: Path
    card: ModelCard
    description: dict

    @classmethod
    def open(cls, folder: Path) -> "Records":
        if not (folder / DESCRIPTION_FILE).is_file():
            raise RetinaError(f"{folder}: holds no records; write them first, with data_prep/")
        records = cls(folder, ModelCard.load(folder), read_json(folder / DESCRIPTION_FILE))
        for described in records.sets.values():
            for shard in described["shards"]:
                if not (folder / shard).is_file():
                    raise RetinaError(f"{folder / shard}: missing; write the records again")
        return records

    @property
    def sets(self) -> dict[str, dict]:
        return self.description["sets"]

    @property
    def sides(self) -> dict[str, str]:
        """Each patient's split; empty for simulated records."""
        return self.description.get("sides") or {}

    def cells(self, name: str) -> int:
        """The A-scans or pixels in a set."""
        described = self.sets[name]
        if "contents" in described:
            return sum(content["cells"] for content in described["contents"])
        shapes = {key: feature["shape"] for key, feature in described["features"].items()}
        return described["examples"] * label_cells(shapes)

    def read(self, name: str, *, seed: int | None = None) -> tf.data.Dataset:
        """One set: once in order, or, given a seed, for ever with its shards mixed."""
        paths = [str(self.folder / shard) for shard in self.sets[name]["shards"]]
        features = self.sets[name]["features"]

        def parse(serialised: tf.Tensor) -> dict[str, tf.Tensor]:
            spec = {key: tf.io.FixedLenFeature([], tf.string) for key in features}
            return {
                key: tf.ensure_shape(
                    tf.io.parse_tensor(value, features[key]["dtype"]), features[key]["shape"]
                )
                for key, value in tf.io.parse_single_example(serialised, spec).items()
            }

        if seed is None:
            return tf.data.TFRecordDataset(paths).map(parse)
        shards = tf.data.Dataset.from_tensor_slices(paths).shuffle(len(paths), seed=seed).repeat()
        return shards.interleave(tf.data.TFRecordDataset, min(len(paths), _OPEN_SHARDS)).map(parse)

    @contextmanager
    def naming_damage(self) -> Iterator[None]:
        """It shows only when an example is reached."""
        try:
            yield
        except tf.errors.DataLossError as error:
            if "record" not in error.message:
                raise
            raise RetinaError(
                f"{self.folder}: a shard is damaged; write the records again"
            ) from error

    def resplit(self, sides: Mapping[str, str]) -> "Records":
        """The same shards of graded scans, with the patients on other sides."""
        dealt = defaultdict(list)
        for name, described in self.sets.items():
            for shard, content in zip(described["shards"], described["contents"], strict=True):
                moved = f"{name.partition('-')[0]}-{sides[content['patient']]}"
                dealt[moved].append((shard, content, described["features"]))
        sets = {}
        for name, members in dealt.items():
            shards, contents, features = map(list, zip(*members, strict=True))
            sets[name] = {
                "examples": sum(content["examples"] for content in contents),
                "features": common_features(features),
                "people": sorted({content["patient"] for content in contents}),
                "shards": shards,
                "contents": contents,
            }
        return replace(self, description=self.description | {"sets": sets, "sides": dict(sides)})
