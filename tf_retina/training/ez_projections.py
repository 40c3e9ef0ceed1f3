"""What the CPN learns from: the trained heads' projections of whole cubes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_retina.card import HEADS, ModelCard
from tf_retina.models.networks import predictor, traced_predictor
from tf_retina.models.replicas import batch_mean
from tf_retina.predict.ez import ANSWERS, LOST, project
from tf_retina.records.reading import Records
from tf_retina.records.shards import Example
from tf_retina.simulate.fields import Rng, chance
from tf_retina.training import ez_scans
from tf_retina.training.ez_losses import answer_loss, judge_answers
from tf_retina.training.lessons import Batch, Judgement, Lesson, floats, map_numpy, shuffled
from tf_retina.training.options import TrainOptions

# The part of a projection that the CPN learns from at a time: (bscan, ascan).
_MAP_SHAPE = 12, 256


@dataclass
class _Heads:
    """The trained heads, as a `Model`."""

    card: ModelCard
    functions: dict[str, Callable]
    sha256: str = ""
    location: str = ""

    def run(self, name: str, batch: np.ndarray) -> np.ndarray:
        return self.functions[name](batch).numpy()


def projection_lesson(
    parts: Mapping[str, keras.Model], card: ModelCard, records: Records, options: TrainOptions
) -> Lesson:
    """The heads are frozen, so each cube is projected once and kept."""
    heads = _Heads(card, {head: traced_predictor(head, card, parts) for head in HEADS})
    network, predict = parts["cpn"], predictor("cpn", card, parts)

    @cache
    def projected(split: str) -> tf.data.Dataset:
        cubes = ez_scans.combinable(records.read(f"cubes-{split}"))
        if options.cpn_cubes:
            cubes = cubes.take(options.cpn_cubes if split == "combine" else options.cpn_cubes // 3)
        maps = [
            {
                "stacked": project(heads, c["bands"], c["bscan_um"]).stacked(c["bscan_um"]),
                "answers": ez_scans.to_answers(c["mask"]),
            }
            for c in tqdm(cubes.as_numpy_iterator(), "projecting", unit="cube", disable=None)
        ]
        spec = {
            key: tf.TensorSpec((None, None, *value.shape[2:]), value.dtype)
            for key, value in maps[0].items()
        }
        return tf.data.Dataset.from_generator(lambda: iter(maps), output_signature=spec)

    def examples(seed: int) -> tf.data.Dataset:
        def cut(number: int, whole: Example) -> Example:
            return _map_window(np.random.default_rng((seed, number)), whole)

        windows = map_numpy(projected("combine").repeat().enumerate(), cut, fixed_from_axis=0)
        return shuffled(windows, seed, at_most=256)

    def losses(batch: Batch) -> dict[str, tf.Tensor]:
        outputs = floats(network(batch["stacked"], training=True))
        if card.architecture == "compact":
            return {"loss": answer_loss(batch["answers"], outputs)}
        return {"loss": batch_mean(tf.square(outputs - tf.one_hot(batch["answers"], ANSWERS)))}

    def judge(batch: Batch) -> Judgement:
        horizontal = 255 * tf.exp(batch["stacked"][..., LOST])
        return judge_answers(batch["answers"], predict(batch["stacked"]), horizontal)

    per_epoch = records.cells("cubes-combine") / np.prod(_MAP_SHAPE)
    validation = projected("validation").batch(1)
    return Lesson(examples, _flip, options.batch_size, float(per_epoch), losses, validation, judge)


def _map_window(rng: Rng, whole: Example) -> Example:
    for axis, side in enumerate(_MAP_SHAPE):
        places = ez_scans.window_places(rng, whole["answers"].shape[axis], side, 1)[0]
        whole = {key: value.take(places, axis) for key, value in whole.items()}
    return whole


def _flip(rng: Rng, example: Example) -> Example:
    axes = tuple(axis for axis in (0, 1) if chance(rng, 0.5))
    return {key: np.flip(value, axes) for key, value in example.items()}
