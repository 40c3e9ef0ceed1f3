"""Write TFRecords of flecks: from a manifest of graded images, or simulated."""

from typing import Any

from absl import flags

from tf_retina.cli.record_flags import define_record_flags, run_records


def define_flags(values: flags.FlagValues) -> None:
    define_record_flags(
        values, unit="images", backgrounds="A folder with fundus images in images/, masks in disc/."
    )
    new: dict[str, Any] = {"flag_values": values}
    flags.DEFINE_integer("patches", 50, "From each graded image.", 1, **new)
    flags.DEFINE_integer("patch_px", 512, "Their side.", 64, 2048, **new)
    flags.DEFINE_float("lesion_share", 0, "Of the patches, cut round a lesion.", 0, 1, **new)
    flags.DEFINE_float(
        "working_um", 11.5, "Their pixels' size; 0 keeps each image's.", 0, 60, **new
    )
    flags.DEFINE_bool("colour", False, "Colour photographs, not autofluorescence.", **new)


def run(values: flags.FlagValues, _: list[str]) -> int:
    if 0 < values.working_um < 3:
        raise flags.Error("--working_um is 0, or from 3 to 60")
    return run_records(values, "flecks")
