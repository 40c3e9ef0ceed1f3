"""A run: every network of one task, trained in turn into one folder."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import keras

from tf_retina.card import CARD_FILE, NETWORKS, ModelCard, Task
from tf_retina.errors import RetinaError, naming
from tf_retina.models.networks import build_network, weights_file
from tf_retina.records.shards import read_description
from tf_retina.storage import read_json, require_unused, write_json
from tf_retina.training.loop import Lesson, train_network

SETTINGS_FILE = "settings.json"

# Makes a network's lesson from its name, the options and the networks trained before it.
LessonMaker = Callable[[str, "TrainOptions", Mapping[str, keras.Model]], Lesson]


@dataclass(frozen=True)
class TrainOptions:
    """See the flags of `tf-retina train_ez` and `train_fleck`."""

    records: Path
    out: Path
    architecture: str
    name: str
    steps: dict[str, int]
    batch_size: int = 16
    learning_rate: float = 4e-3
    threshold: float = 0.5
    min_lesion_um: float = 50.0
    seed: int = 0


def train_run(
    task: Task, preparation: str, make_lesson: LessonMaker, options: TrainOptions
) -> None:
    """Train, or resume. The card is written last, so a run that has one is complete."""
    description = read_description(options.records)
    card = ModelCard.load(options.records)
    with naming(options.records):
        card.require(task, preparation)
    _claim(options, description)

    trained: dict[str, keras.Model] = {}
    scores = {}
    for name in NETWORKS[task]:
        keras.utils.set_random_seed(options.seed)
        network = build_network(name)
        scores[name] = train_network(
            network,
            make_lesson(name, options, trained),
            options.out,
            steps=options.steps[name],
            learning_rate=options.learning_rate,
            seed=options.seed,
        )
        trained[name] = network
    replace(
        card,
        name=options.name or options.out.resolve().name,
        architecture=options.architecture,
        threshold=options.threshold,
        min_lesion_um=options.min_lesion_um,
        scores=scores,
    ).save(options.out)


def load_run(folder: Path) -> tuple[ModelCard, dict[str, keras.Model]]:
    """The card and networks of a finished run or an exported model."""
    if not (folder / CARD_FILE).is_file():
        raise RetinaError(f"{folder}: not a finished run; run its training command to the end")
    card = ModelCard.load(folder)
    networks = {name: build_network(name) for name in NETWORKS[card.task]}
    for name, network in networks.items():
        with naming(folder / weights_file(name)):
            network.load_weights(folder / weights_file(name))
    return card, networks


def _claim(options: TrainOptions, description: dict) -> None:
    """Take an unused folder, or this same run's. Folders may move, so paths are not compared."""
    settings = {key: value for key, value in asdict(options).items() if not isinstance(value, Path)}
    settings["records"] = description
    path = options.out / SETTINGS_FILE
    if not path.exists():
        require_unused(options.out)
        write_json(path, settings)
        return
    stored = read_json(path)
    if changed := [key for key in settings if stored.get(key) != settings[key]]:
        raise RetinaError(
            f"{options.out}: holds a run with other {', '.join(changed)}; choose another --out"
        )
