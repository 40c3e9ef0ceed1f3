"""Flags that the two tasks' training verbs share. One not given follows the architecture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from tf_retina.card import NETWORKS, Task
from tf_retina.cli.analysis_flags import numbers

_PRECISIONS = ("auto", "float32", "mixed_float16", "mixed_bfloat16")


class _Length(flags.Flag):
    """A network's steps or its epochs. Whichever comes later holds, as with any flag."""

    def __init__(self, name: str, parser: flags.ArgumentParser, purpose: str) -> None:
        self.rival: flags.Flag | None = None
        super().__init__(parser, flags.ArgumentSerializer(), name, None, purpose)

    def parse(self, argument: Any) -> None:
        super().parse(argument)
        if self.rival is not None:
            self.rival.value = None


def define_train_flags(values: flags.FlagValues, task: Task, architectures: Sequence[str]) -> None:
    new: dict[str, Any] = {"flag_values": values}
    text, whole, real, choice = (
        flags.DEFINE_string,
        flags.DEFINE_integer,
        flags.DEFINE_float,
        flags.DEFINE_enum,
    )
    text("records", None, "A folder of records.", required=True, **new)
    text("out", None, "A new folder, or this run's own to resume.", required=True, **new)
    text("name", None, "The model's name in reports; otherwise the folder's.", **new)
    choice("architecture", None, architectures, f"By default {architectures[0]}.", **new)
    text("init", None, "Fine-tune this: bundled, a run or an export.", **new)
    text("pretrained", None, "The encoder: imagenet, coco, none or a .safetensors file.", **new)
    whole("width", None, "Channels after the encoder; 256 in the papers.", 8, **new)
    flags.DEFINE_bool("batch_norm", None, "Train the encoder's batch normalisation.", **new)
    whole("crop_px", None, "The width of what a network is shown; a multiple of 32.", 32, **new)
    for network in NETWORKS[task]:
        steps = _Length(f"{network}_steps", flags.IntegerParser(0), f"Batches for {network}.")
        epochs = _Length(f"{network}_epochs", flags.FloatParser(0), "Or passes over the records.")
        steps.rival, epochs.rival = epochs, steps
        flags.DEFINE_flag(steps, values)
        flags.DEFINE_flag(epochs, values)
    whole("batch_size", None, "Examples in a batch, over all devices.", 1, **new)
    choice("optimizer", None, ["adamw", "adam", "sgd"], "SGD has a momentum of 0.9.", **new)
    real("learning_rate", None, "The peak rate.", 1e-9, **new)
    choice("schedule", None, ["cosine", "constant"], "Cosine decay has a warm-up.", **new)
    real("weight_decay", None, "As PyTorch's AdamW and SGD take it.", 0, **new)
    real("frozen_share", None, "Of the steps, taken first with the encoder frozen.", 0, 1, **new)
    flags.DEFINE_list("encoder_rates", None, "Shares of the rate, first layers to last.", **new)
    real("gain_jitter", None, "How far brightness is varied, as a share.", 0, 1, **new)
    real("threshold", None, "For a lesion; otherwise the best on validation.", 0.01, 0.99, **new)
    real("min_lesion_um", None, "Narrower lesions are dropped.", 0, **new)
    whole("seed", None, "For initial weights and the order of examples.", 0, **new)
    choice("precision", None, _PRECISIONS, "auto is mixed_float16 on a GPU, else float32.", **new)
    whole("devices", None, "Local GPUs to use. For several machines, set TF_CONFIG.", 1, **new)
    whole("folds", None, "Cross-validate by patient, in so many runs.", 2, **new)
    text("manifest", None, "With --folds: the records' manifest, for the scans to score.", **new)


def run_training(values: flags.FlagValues, task: Task) -> int:
    given: dict[str, Any] = {k: v for k, v in values.flag_values_dict().items() if v is not None}
    folds, manifest = given.pop("folds", None), given.pop("manifest", None)
    if bool(folds) != bool(manifest):
        raise flags.Error("--folds and --manifest go together")
    if "encoder_rates" in given:
        given["encoder_rates"] = rates = numbers(values, "encoder_rates")
        if not rates or not all(0 <= rate <= 1 for rate in rates):
            raise flags.Error("--encoder_rates takes shares from 0 to 1")
    for unit in ("steps", "epochs"):
        named = {network: f"{network}_{unit}" for network in NETWORKS[task]}
        given[unit] = {network: given.pop(flag) for network, flag in named.items() if flag in given}
    given |= {"records": Path(values.records), "out": Path(values.out)}

    from tf_retina.records.reading import Records
    from tf_retina.training.cluster import join_cluster
    from tf_retina.training.folds import cross_validate
    from tf_retina.training.options import train_options
    from tf_retina.training.runs import train_run

    options = train_options(task, given)
    records = Records.open(options.records)
    cluster = join_cluster(options.devices)
    with records.naming_damage():
        if folds:
            scans = Path(manifest)
            print(cross_validate(task, records, options, cluster, folds=folds, manifest=scans))
        else:
            train_run(task, records, options, cluster)
            print(f"Trained {options.out}; use it with --model={options.out}")
    return 0
