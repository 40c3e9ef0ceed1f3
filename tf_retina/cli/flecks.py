"""usage: tf-retina flecks IMAGE_OR_FOLDER... --out=DIR [--um_per_px=N | --field_deg=N]

Segment, count and measure flecks on autofluorescence images: BMP, PNG, TIFF or JPEG, which need a
scale; DICOM; or a HEYEX XML export."""

from absl import flags

from tf_retina.cli.analysis_flags import (
    define_fundus_flags,
    define_scan_flags,
    fundus_options,
    run_batch,
    scan_options,
)

TAKES_PATHS = True


def define_flags(values: flags.FlagValues) -> None:
    define_scan_flags(values)
    define_fundus_flags(values)
    flags.DEFINE_bool(
        "paper_tiles", False, "As in Charng et al.: 3 × 3 tiles, each averaged eight ways.", values
    )


def run(values: flags.FlagValues, paths: list[str]) -> int:
    from tf_retina.options import FleckOptions

    options = FleckOptions(
        **fundus_options(values), paper_tiles=values.paper_tiles, **scan_options(values)
    )
    return run_batch(values, paths, options)
