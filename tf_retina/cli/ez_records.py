"""Write TFRecords of EZ loss: from a manifest of graded volumes, or simulated."""

from pathlib import Path
from typing import Any

from absl import flags

from tf_retina.cli.record_flags import define_record_flags, record_options


def define_flags(values: flags.FlagValues) -> None:
    define_record_flags(
        values, unit="small cubes", backgrounds="A folder of healthy Spectralis B-scans."
    )
    new: dict[str, Any] = {"flag_values": values}
    flags.DEFINE_integer("cube_bscans", 12, "B-scans in a simulated cube.", 5, 128, **new)
    flags.DEFINE_float("combine_share", 0.2, "Of training patients, for the CPN.", 0, 0.9, **new)
    flags.DEFINE_bool("whole_bscans", False, "As in the paper, in place of flat bands.", **new)


def run(values: flags.FlagValues, _: list[str]) -> int:
    options = record_options(values)
    from tf_retina.records import graded, simulated

    if values.manifest:
        graded.write_ez_records(Path(values.manifest), options)
    else:
        simulated.write_ez_records(values.simulate, options)
    return 0
