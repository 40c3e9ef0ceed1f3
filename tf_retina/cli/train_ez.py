"""Train the horizontal head, the vertical head, then the combined projection network."""

from absl import flags

from tf_retina.cli.training_flags import define_train_flags, train_options


def define_flags(values: flags.FlagValues) -> None:
    define_train_flags(values, {"horizontal": 6000, "vertical": 2000, "cpn": 1000})


def run(values: flags.FlagValues, _: list[str]) -> int:
    from tf_retina.training.ez import train_ez

    train_ez(train_options(values, "ez"))
    return 0
