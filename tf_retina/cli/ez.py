"""usage: tf-retina ez VOLUME... --out=DIR

Map and measure ellipsoid zone loss. A volume is a HEYEX XML export, a .vol file, a folder of
numbered B-scan pictures or one B-scan picture. Folders are searched for volumes."""

from absl import flags

from tf_retina.cli.analysis_flags import define_scan_flags, numbers, run_batch, scan_options

TAKES_PATHS = True


def define_flags(values: flags.FlagValues) -> None:
    define_scan_flags(values)
    flags.DEFINE_list("spacing_um", None, "ASCAN,DEPTH,BSCAN in µm. Pictures need it.", values)
    flags.DEFINE_enum(
        "first_bscan",
        None,
        ["inferior", "superior"],
        "Where the first stored B-scan lies.",
        values,
        case_sensitive=False,
    )


def run(values: flags.FlagValues, paths: list[str]) -> int:
    from tf_retina.options import EzOptions

    options = EzOptions(
        spacing_um=numbers(values, "spacing_um"),
        first_bscan=values.first_bscan,
        **scan_options(values),
    )
    return run_batch(values, paths, options)
