"""Write TFRecords of simulated flecks."""

from absl import flags

from tf_retina.cli.training_flags import define_record_flags, record_options


def define_flags(values: flags.FlagValues) -> None:
    define_record_flags(
        values, unit="images", backgrounds="A folder with fundus images in images/, masks in disc/."
    )


def run(values: flags.FlagValues, _: list[str]) -> int:
    from tf_retina.records.simulated import write_fleck_records

    write_fleck_records(record_options(values))
    return 0
