"""A run: every network of one task, trained in turn into one folder."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import keras

from tf_retina.card import CARD_FILE, ModelCard, Task
from tf_retina.errors import RetinaError
from tf_retina.formats import read_json, write_json
from tf_retina.labels.splits import SPLITS_FILE, write_splits
from tf_retina.models import networks
from tf_retina.models.pretrained import find_weights, load_pretrained
from tf_retina.predict.litert import has_litert
from tf_retina.predict.model import SAVED_MODEL_FOLDER
from tf_retina.records.reading import Records
from tf_retina.serving.litert import write_litert
from tf_retina.serving.saved_model import write_saved_model
from tf_retina.storage import replacing, require_fit_for_tensorflow, require_unused
from tf_retina.training import loop
from tf_retina.training.cluster import Cluster, computing_in, share_batch_statistics
from tf_retina.training.ez import ez_lesson
from tf_retina.training.flecks import fleck_lesson
from tf_retina.training.lessons import Lesson
from tf_retina.training.optimizers import Stage
from tf_retina.training.options import TrainOptions
from tf_retina.training.plan import plan_card, starting_model, teachable
from tf_retina.training.validation import validator

SETTINGS_FILE = "settings.json"
_VALIDATIONS, _MOST_STEPS_TO_LOSE = 12, 2000
LESSONS = {"ez": ez_lesson, "flecks": fleck_lesson}
# These may change when a run is resumed: folders move, and so does the work.
_NOT_COMPARED = ("out", "init", "devices", "precision")


def train_run(task: Task, records: Records, options: TrainOptions, cluster: Cluster) -> None:
    """Train, or resume. The card is written last, so a run that has one is complete."""
    options = _with_stored_threshold(options)
    card = plan_card(task, records, options)
    if options.batch_size % cluster.replicas:
        raise RetinaError(f"--batch_size cannot be shared equally by {cluster.replicas} devices")
    encoder_file, credits = _pretrained(options)
    card = replace(card, sources=card.sources + credits)
    if cluster.is_chief:
        claim(options, records)
    cluster.wait_for_all()
    if not (options.out / CARD_FILE).exists():
        with computing_in(options.precision):
            card = _train_parts(card, records, options, cluster, encoder_file)
    else:
        card = ModelCard.load(options.out)
    if cluster.is_chief:
        _finish(options.out, card, records, options.init)
    cluster.wait_for_all()


def claim(options: TrainOptions, records: Records, **more: int) -> None:
    """Take an unused folder, or this same run's."""
    require_fit_for_tensorflow(options.out)
    path = options.out / SETTINGS_FILE
    settings = _settings(options) | more | {"records": records.description}
    if not path.exists():
        require_unused(options.out)
        write_json(path, settings)
        return
    # A setting that a run does not state had its default then.
    unstated = _settings(TrainOptions(records=options.records, out=options.out))
    stored = unstated | read_json(path)
    if changed := [key for key in settings | stored if stored.get(key) != settings.get(key)]:
        raise RetinaError(
            f"{options.out}: holds a run with other {', '.join(changed)}; choose another --out"
        )


def _with_stored_threshold(options: TrainOptions) -> TrainOptions:
    """A run that began with a fixed threshold keeps it, unless another is asked for."""
    path = options.out / SETTINGS_FILE
    if options.threshold is None and path.exists():
        return replace(options, threshold=read_json(path).get("threshold"))
    return options


def _settings(options: TrainOptions) -> dict:
    settings = {key: value for key, value in asdict(options).items() if key not in _NOT_COMPARED}
    settings["init_card"] = options.init and asdict(ModelCard.load(options.init))
    return json.loads(json.dumps(settings | {"records": None}))


def _pretrained(options: TrainOptions) -> tuple[Path | None, list[str]]:
    """The encoder's weights, unless segmentation-models fetches its own, and their credit."""
    if options.pretrained == "none":
        return None, []
    if options.architecture.startswith("sm_"):
        if options.pretrained != "imagenet":
            raise RetinaError("segmentation-models takes --pretrained=imagenet or none")
        return None, ["ImageNet weights from segmentation-models"]
    path, credit = find_weights(options.pretrained, 34 if "unet" in options.architecture else 50)
    return path, [credit]


def _train_parts(
    card: ModelCard,
    records: Records,
    options: TrainOptions,
    cluster: Cluster,
    encoder_file: Path | None,
) -> ModelCard:
    """The card with each part's scores, and the threshold of the part that has the last word."""
    parts: dict[str, keras.Model] = {}
    scores, threshold = {}, card.threshold
    taught = {networks.part_of(name, card) for name in teachable(records, options)}
    for part in networks.parts_of(card):
        start = starting_model(part, records, options)
        parts[part] = network = _start(part, card, options, cluster, start, encoder_file)
        lesson = LESSONS[card.task](part, parts, card, records, options) if part in taught else None
        stages = list(_stages(network, lesson, options, trained=bool(start))) if lesson else []
        for stage in stages:
            assert lesson is not None
            loop.train_stage(network, lesson, stage, options, cluster)
        if cluster.is_chief and not stages:
            loop.save_weights(network, options.out)
        if cluster.is_chief and lesson:
            validation = validator(lesson)()
            scores[part], tally = validation.scores, validation.tally
            if part != "landmarks":
                threshold = tally.best_threshold() if tally.has_lesions else card.threshold
    return replace(card, scores=scores, threshold=options.threshold or threshold)


def _start(
    part: str,
    card: ModelCard,
    options: TrainOptions,
    cluster: Cluster,
    start: Path | None,
    encoder_file: Path | None,
) -> keras.Model:
    keras.utils.set_random_seed(options.seed)
    with cluster.strategy.scope():
        network = networks.build_part(part, card, zoo_imagenet=options.pretrained == "imagenet")
    if start:
        networks.load_weights(network, start)
    elif encoder_file and networks.encoder_layers(network):
        load_pretrained(network.get_layer("encoder"), encoder_file)
    if cluster.replicas > 1:
        share_batch_statistics(network)
    return network


def _stages(
    network: keras.Model, lesson: Lesson, options: TrainOptions, *, trained: bool
) -> Iterator[Stage]:
    """With the encoder frozen, and then with all layers."""
    name = "horizontal" if network.name == networks.DETECTOR else network.name
    steps = options.steps.get(name)
    if steps is None:
        steps = math.ceil(options.epochs[name] * lesson.examples_per_epoch / lesson.batch_size)
    rate = (name == "cpn" and options.cpn_learning_rate) or options.learning_rate
    frozen = round(steps * options.frozen_share) if networks.encoder_layers(network) else 0
    every = min(max(math.ceil(steps / _VALIDATIONS), 20), _MOST_STEPS_TO_LOSE)
    if frozen:
        yield Stage(f"{network.name}-frozen", frozen, every, rate, trained, frozen=True)
    if steps > frozen:
        yield Stage(network.name, steps - frozen, every, rate, trained or bool(frozen))


def _finish(run: Path, card: ModelCard, records: Records, init: Path | None) -> None:
    parts = networks.load_parts(run, card)
    if card.architecture == "compact" and not has_litert(run, card):
        write_litert(run, card, parts)
    if not (run / SAVED_MODEL_FOLDER).exists():
        with replacing(run / SAVED_MODEL_FOLDER) as folder:
            write_saved_model(folder, card, parts)
    if records.sides or (init and (init / SPLITS_FILE).exists()):
        write_splits(run, records.sides, init)
    card.save(run)
