"""Flags that the two tasks' record and training verbs share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from tf_retina.card import NETWORKS, Task

if TYPE_CHECKING:
    from tf_retina.records.simulated import RecordOptions
    from tf_retina.training.runs import TrainOptions


def define_record_flags(values: flags.FlagValues, *, unit: str, backgrounds: str) -> None:
    new: dict[str, Any] = {"flag_values": values}
    flags.DEFINE_string("out", None, "A new folder for the records.", required=True, **new)
    flags.DEFINE_integer("simulate", None, f"How many {unit} to train on.", 1, required=True, **new)
    flags.DEFINE_string("backgrounds", None, f"{backgrounds} Without it, all are drawn.", **new)
    flags.DEFINE_string("credit", "", "The backgrounds' source and licence, for the card.", **new)
    flags.DEFINE_integer("held_out_people", 10, "People in each split but training.", 1, **new)
    flags.DEFINE_integer("seed", 0, "The same seed gives the same records.", 0, **new)


def record_options(values: flags.FlagValues) -> "RecordOptions":
    from tf_retina.records.simulated import RecordOptions

    return RecordOptions(
        out=Path(values.out),
        simulate=values.simulate,
        backgrounds=Path(values.backgrounds) if values.backgrounds else None,
        credit=values.credit,
        held_out_people=values.held_out_people,
        seed=values.seed,
    )


def define_train_flags(values: flags.FlagValues, steps: Mapping[str, int]) -> None:
    new: dict[str, Any] = {"flag_values": values}
    flags.DEFINE_string("records", None, "A folder of records.", required=True, **new)
    flags.DEFINE_string(
        "out", None, "A new folder, or this run's own to resume.", required=True, **new
    )
    flags.DEFINE_enum("architecture", None, ["compact"], "Which networks.", required=True, **new)
    flags.DEFINE_string("name", "", "The model's name in reports; otherwise the folder's.", **new)
    for network, default in steps.items():
        flags.DEFINE_integer(
            f"{network}_steps", default, f"Batches for the {network} network.", 1, **new
        )
    flags.DEFINE_integer("batch_size", 16, "Examples in a batch.", 1, **new)
    flags.DEFINE_float("learning_rate", 4e-3, "AdamW's peak rate, before cosine decay.", 0, **new)
    flags.DEFINE_float(
        "threshold", 0.5, "Probability from which to call a lesion.", 0.01, 0.99, **new
    )
    flags.DEFINE_float("min_lesion_um", 50, "Narrower lesions are dropped.", 0, **new)
    flags.DEFINE_integer("seed", 0, "For initial weights and the order of examples.", 0, **new)


def train_options(values: flags.FlagValues, task: Task) -> "TrainOptions":
    from tf_retina.training.runs import TrainOptions

    return TrainOptions(
        records=Path(values.records),
        out=Path(values.out),
        architecture=values.architecture,
        name=values.name,
        steps={network: getattr(values, f"{network}_steps") for network in NETWORKS[task]},
        batch_size=values.batch_size,
        learning_rate=values.learning_rate,
        threshold=values.threshold,
        min_lesion_um=values.min_lesion_um,
        seed=values.seed,
    )
