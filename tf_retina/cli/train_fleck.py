"""Train the fleck network, then the landmark network."""

from absl import flags

from tf_retina.cli.training_flags import define_train_flags, train_options


def define_flags(values: flags.FlagValues) -> None:
    define_train_flags(values, {"flecks": 6000, "landmarks": 3000})


def run(values: flags.FlagValues, _: list[str]) -> int:
    from tf_retina.training.flecks import train_flecks

    train_flecks(train_options(values, "flecks"))
    return 0
