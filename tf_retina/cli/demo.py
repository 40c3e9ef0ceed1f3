"""Analyse a simulated autofluorescence image and a simulated OCT volume."""

from absl import flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", "demo", "The folder for results.", values)


def run(values: flags.FlagValues, _: list[str]) -> int:
    from tf_retina.analysis.demo import run_demo

    print(f"Measured 2 simulated scans; open {run_demo(values.out)}")
    return 0
