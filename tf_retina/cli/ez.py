"""usage: tf-retina ez VOLUME... --out=DIR

Map and measure ellipsoid zone loss. A volume is a HEYEX XML export, a .vol file, a folder of
numbered B-scan pictures or one B-scan picture. Folders are searched for volumes."""

from absl import flags

from tf_retina.cli.analysis_flags import (
    define_oct_flags,
    define_scan_flags,
    oct_options,
    run_batch,
    scan_options,
)

TAKES_PATHS = True


def define_flags(values: flags.FlagValues) -> None:
    define_scan_flags(values)
    define_oct_flags(values)


def run(values: flags.FlagValues, paths: list[str]) -> int:
    from tf_retina.options import EzOptions

    return run_batch(values, paths, EzOptions(**oct_options(values), **scan_options(values)))
