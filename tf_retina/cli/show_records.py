"""Say what a folder of records holds, and draw some examples with their labels."""

from pathlib import Path

from absl import flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("records", None, "A folder of records.", values, required=True)
    flags.DEFINE_string("out", None, "A new folder for a picture of each set.", values)


def run(values: flags.FlagValues, _: list[str]) -> int:
    from tf_retina.records.reading import Records
    from tf_retina.records.showing import describe_records, draw_records

    records = Records.open(Path(values.records))
    with records.naming_damage():
        print(describe_records(records))
        if values.out:
            draw_records(records, Path(values.out))
    return 0
