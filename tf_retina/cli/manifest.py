"""usage: tf-retina manifest FOLDER --out=FILE

Draft a study's manifest from the names of the scans in a folder. Then fill in its blanks."""

from pathlib import Path

from absl import flags

TAKES_PATHS = True


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A new .csv or .xlsx file.", values, required=True)


def run(values: flags.FlagValues, paths: list[str]) -> int:
    from tf_retina.study.draft import draft_manifest

    if len(paths) != 1:
        raise flags.Error("name one folder")
    rows = draft_manifest(Path(paths[0]), Path(values.out))
    unfinished = sum(not all(row.values()) for row in rows)
    print(
        f"Listed {len(rows)} scans in {values.out}; {unfinished} lack a patient, eye or date. "
        "Check every row, and give each picture its scale."
    )
    return 0
