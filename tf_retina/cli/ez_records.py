"""Write TFRecords of simulated EZ loss."""

from absl import flags

from tf_retina.cli.training_flags import define_record_flags, record_options


def define_flags(values: flags.FlagValues) -> None:
    define_record_flags(
        values, unit="small cubes", backgrounds="A folder of healthy Spectralis B-scans."
    )


def run(values: flags.FlagValues, _: list[str]) -> int:
    from tf_retina.records.simulated import write_ez_records

    write_ez_records(record_options(values))
    return 0
