"""Train the horizontal and vertical heads, then the combined projection network (CPN)."""

from typing import Any

from absl import flags

from tf_retina.cli.training_flags import define_train_flags, run_training


def define_flags(values: flags.FlagValues) -> None:
    define_train_flags(values, "ez", ["mask_rcnn", "deeplab", "compact"])
    new: dict[str, Any] = {"flag_values": values}
    flags.DEFINE_float("cpn_learning_rate", None, "Otherwise --learning_rate.", 1e-9, **new)
    flags.DEFINE_integer("cpn_cubes", None, "Project only so many for the CPN.", 3, **new)
    flags.DEFINE_bool("shared_backbone", None, "Both heads on one, as by default.", **new)
    flags.DEFINE_enum("anchors", None, ["strips", "paper"], "By default thin strips.", **new)
    flags.DEFINE_integer("rois", None, "Regions sampled in a scan; 512 by default.", 8, **new)
    flags.DEFINE_integer("vertical_step", None, "A-scans to a vertical scan.", 1, 2, **new)


def run(values: flags.FlagValues, _: list[str]) -> int:
    return run_training(values, "ez")
