"""From records and options to the card of the model that will be trained, and where it starts."""

from dataclasses import replace
from pathlib import Path

from tf_retina.analysis.tasks import PIPELINES
from tf_retina.card import NETWORKS, ModelCard, Task
from tf_retina.errors import RetinaError, naming
from tf_retina.predict.model import BUNDLED, load_card
from tf_retina.prepare import bands
from tf_retina.records.reading import Records
from tf_retina.training.ez_scans import has_lines, spans_bscans
from tf_retina.training.options import TrainOptions


def plan_card(task: Task, records: Records, options: TrainOptions) -> ModelCard:
    """Refuses records that do not fit the task, the architecture or the model to start from."""
    card = records.card
    with naming(records.folder):
        card.require(task, PIPELINES[task].preparations)
        if options.architecture == "compact" and card.preparation == bands.WHOLE_PREPARATION:
            raise RetinaError("holds whole B-scans, and the compact networks take bands")
        if options.architecture == "deeplab" and not has_lines(records):
            raise RetinaError("holds no layer lines, which DeepLab learns from")
        card = replace(
            card,
            name=options.name or options.out.resolve().name,
            architecture=options.architecture,
            design=replace(options.design, crop_px=_crop_px(records, options)),
            networks=teachable(records, options),
            min_lesion_um=options.min_lesion_um,
        )
    if options.init:
        start = load_card(options.init)
        for key in ("task", "preparation", "channels", "working_scale_um"):
            if (theirs := getattr(start, key)) != (ours := getattr(card, key)):
                raise RetinaError(f"{options.init}: its {key} is {theirs}, and the records' {ours}")
        origin = f" It started from {start.name}, which was t{start.trained_on[1:]}"
        card = replace(card, networks=start.networks, trained_on=card.trained_on + origin)
    for name in card.networks:
        if not options.steps.get(name, options.epochs.get(name)) and not starting_model(
            name, records, options
        ):
            raise RetinaError(f"the {name} network has no steps, and no --init to be taken from")
    starts = {starting_model(name, records, options) for name in card.networks} - {None}
    credits = [source for start in starts if start for source in load_card(start).sources]
    return replace(card, sources=list(dict.fromkeys(card.sources + sorted(credits))))


def teachable(records: Records, options: TrainOptions) -> tuple[str, ...]:
    """The networks that these records hold examples for."""
    if records.card.task == "flecks":
        return NETWORKS["flecks"][: 1 + ("overviews-train" in records.sets)]
    splits = ("train", "combine", "validation")
    if options.architecture != "deeplab" and all(spans_bscans(records, split) for split in splits):
        return NETWORKS["ez"]
    return ("horizontal",)


def starting_model(part: str, records: Records, options: TrainOptions) -> Path | None:
    """Only simulated records teach landmarks from nothing, and only the compact run asks to."""
    from_nothing = options.architecture == "compact" and not records.sides
    if part == "landmarks" and not options.init and not from_nothing:
        return BUNDLED / "flecks"
    return options.init


def _crop_px(records: Records, options: TrainOptions) -> int:
    asked = options.design.crop_px
    if asked % 32:
        raise RetinaError(f"--crop_px={asked} is no multiple of 32")
    if records.card.task == "ez":
        return asked or (256 if records.card.preparation == bands.PREPARATION else 768)
    patch_px = records.sets["patches-train"]["features"]["pixels"]["shape"][0]
    if asked > patch_px:
        raise RetinaError(f"its patches are {patch_px} pixels a side, less than --crop_px")
    return asked or min(patch_px // 32 * 32, 128 if options.architecture == "compact" else 512)
