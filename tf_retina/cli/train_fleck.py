"""Train the fleck network, then the landmark network."""

from typing import Any

from absl import flags

from tf_retina.cli.training_flags import define_train_flags, run_training

_ARCHITECTURES = ("resnet_unet", "compact", "sm_unet", "sm_linknet", "sm_fpn", "sm_pspnet")
_LOSSES = (
    "bce",
    "dice",
    "jaccard",
    "binary_focal",
    "bce_dice",
    "bce_jaccard",
    "binary_focal_dice",
    "binary_focal_jaccard",
)


def define_flags(values: flags.FlagValues) -> None:
    define_train_flags(values, "flecks", _ARCHITECTURES)
    new: dict[str, Any] = {"flag_values": values}
    flags.DEFINE_string("encoder", None, "For an sm_ architecture; by default resnet34.", **new)
    flags.DEFINE_enum("loss", None, _LOSSES, "By default bce.", **new)
    flags.DEFINE_float("max_zoom", None, "Patches are magnified from 1 to this.", 1, 4, **new)


def run(values: flags.FlagValues, _: list[str]) -> int:
    return run_training(values, "flecks")
