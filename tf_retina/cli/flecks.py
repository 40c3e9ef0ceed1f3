"""usage: tf-retina flecks IMAGE_OR_FOLDER... --out=DIR (--um_per_px=N | --field_deg=N)

Segment, count and measure flecks on autofluorescence images (BMP, PNG, TIFF or JPEG)."""

from absl import flags

from tf_retina.cli.analysis_flags import define_scan_flags, run_batch, scan_options

TAKES_PATHS = True


def define_flags(values: flags.FlagValues) -> None:
    define_scan_flags(values)
    flags.DEFINE_float("um_per_px", None, "The scale that the device gives.", flag_values=values)
    flags.DEFINE_float(
        "field_deg", None, "30 or 55: a nominal scale, for uncropped images.", flag_values=values
    )
    flags.DEFINE_bool(
        "paper_tiles", False, "As in Charng et al.: 3 × 3 tiles, each averaged eight ways.", values
    )


def run(values: flags.FlagValues, paths: list[str]) -> int:
    from tf_retina.options import FleckOptions

    scale = {"um_per_px": values.um_per_px, "field_deg": values.field_deg}
    options = FleckOptions(**scale, paper_tiles=values.paper_tiles, **scan_options(values))
    return run_batch(values, paths, options)
