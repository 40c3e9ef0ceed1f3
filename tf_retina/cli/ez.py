"""usage: tf-retina ez VOLUME... --out=DIR

Map and measure ellipsoid zone loss. A volume is a HEYEX XML export, a .vol, .e2e, DICOM or .npy
file, a TIFF with pages, a folder of numbered B-scan pictures or one B-scan picture. Folders are
searched for volumes."""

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
    flags.DEFINE_integer(
        "series_number", None, "Which series, of a file with several.", 1, flag_values=values
    )


def run(values: flags.FlagValues, paths: list[str]) -> int:
    from tf_retina.options import EzOptions

    given = oct_options(values) | scan_options(values)
    return run_batch(values, paths, EzOptions(**given, series_number=values.series_number))
