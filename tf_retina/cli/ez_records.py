"""Write TFRecords of EZ loss: from a manifest of graded volumes, or simulated."""

from typing import Any

from absl import flags

from tf_retina.cli.record_flags import define_record_flags, run_records


def define_flags(values: flags.FlagValues) -> None:
    define_record_flags(
        values, unit="small cubes", backgrounds="A folder of healthy Spectralis B-scans."
    )
    new: dict[str, Any] = {"flag_values": values}
    flags.DEFINE_integer("cube_bscans", 12, "B-scans in a simulated cube.", 5, 128, **new)
    flags.DEFINE_float("combine_share", 0.2, "Of training patients, for the CPN.", 0, 0.9, **new)
    flags.DEFINE_bool("whole_bscans", False, "As in the paper, in place of flat bands.", **new)


def run(values: flags.FlagValues, _: list[str]) -> int:
    return run_records(values, "ez")
