"""The flags and the steps that the two tasks' record verbs share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from tf_retina.card import Task

if TYPE_CHECKING:
    from tf_retina.records.options import RecordOptions

_SIMULATED_ONLY = ("backgrounds", "held_out_people", "cube_bscans")
_EITHER = ("out", "credit", "seed", "whole_bscans")


def define_record_flags(values: flags.FlagValues, *, unit: str, backgrounds: str) -> None:
    new: dict[str, Any] = {"flag_values": values}
    flags.DEFINE_string("out", None, "A new folder for the records.", required=True, **new)
    flags.DEFINE_string("credit", "", "The scans' source and licence, for the card.", **new)
    flags.DEFINE_integer("seed", 0, "The same seed gives the same records.", 0, **new)
    flags.DEFINE_string("manifest", None, "A CSV or xlsx table of scans and their labels.", **new)
    flags.DEFINE_float("test_share", 0.15, "Of the patients, kept for testing.", 0, 0.9, **new)
    flags.DEFINE_float("validation_share", 0.15, "Of the rest, for validation.", 0, 0.9, **new)
    flags.DEFINE_integer("simulate", None, f"In place of a manifest: so many {unit}.", 1, **new)
    flags.DEFINE_string("backgrounds", None, f"{backgrounds} Without it, all are drawn.", **new)
    flags.DEFINE_integer(
        "held_out_people", 10, "Backgrounds' people in each other split.", 1, **new
    )


def run_records(values: flags.FlagValues, task: Task) -> int:
    options = _record_options(values)
    from tf_retina.records import graded, simulated
    from tf_retina.records.reading import Records
    from tf_retina.records.showing import describe_split

    if values.manifest:
        graded.WRITERS[task](Path(values.manifest), options)
    else:
        simulated.WRITERS[task](values.simulate, options)
    print(describe_split(Records.open(options.out)))
    return 0


def _record_options(values: flags.FlagValues) -> "RecordOptions":
    if (values.manifest is None) == (values.simulate is None):
        raise flags.Error("give either --manifest or --simulate")
    from tf_retina.records.options import RecordOptions

    names = [name for name in RecordOptions.__dataclass_fields__ if name in values]
    _refuse_unused(values, names)
    given: dict[str, Any] = {name: values[name].value for name in names}
    given["out"] = Path(values.out)
    given["backgrounds"] = Path(values.backgrounds) if values.backgrounds else None
    return RecordOptions(**given)


def _refuse_unused(values: flags.FlagValues, names: Sequence[str]) -> None:
    for name in names:
        needs = "simulate" if name in _SIMULATED_ONLY else "manifest"
        if name not in _EITHER and values[name].present and values[needs].value is None:
            raise flags.Error(f"--{name} needs --{needs}")
