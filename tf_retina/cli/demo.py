"""Analyse an autofluorescence image, an OCT volume and a small study, all simulated."""

from absl import flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", "demo", "The folder for results.", values)


def run(values: flags.FlagValues, _: list[str]) -> int:
    from tf_retina.analysis.demo import STUDY_FOLDER, run_demo

    report = run_demo(values.out)
    print(f"Measured 2 simulated scans; open {report}")
    print(f"Followed 2 simulated patients; open {report.parent / STUDY_FOLDER / report.name}")
    return 0
