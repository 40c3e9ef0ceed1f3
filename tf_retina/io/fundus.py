"""Read a fundus image with its scale."""

from pathlib import Path

import numpy as np

from tf_retina.errors import RetinaError
from tf_retina.io.images import green, is_colour, read_pixels, to_grey
from tf_retina.io.overlays import find_scale_mark, strip_info_bar
from tf_retina.options import FleckOptions, require_range
from tf_retina.scans import UM_PER_DEGREE, FundusImage, Sources


def read_fundus(path: Path, options: FleckOptions, channels: int = 1) -> FundusImage:
    return to_fundus(read_pixels(path), options, channels)


def to_fundus(stored: np.ndarray, options: FleckOptions, channels: int) -> FundusImage:
    """`channels` is what the model takes: 1 refuses colour, and 3 refuses grey."""
    if channels == 3 and not is_colour(stored):
        raise RetinaError("a grey picture; this model takes colour photographs")
    grey = strip_info_bar(green(stored) if channels == 3 else to_grey(stored))
    height, width = grey.shape
    if options.um_per_px is not None:
        um_per_px, scale_source = options.um_per_px, "flag"
    elif options.field_deg is None:
        raise RetinaError("no scale: give --um_per_px, or --field_deg for an uncropped image")
    elif abs(height - width) > 1:
        raise RetinaError(
            f"{width} × {height} pixels is not square, so it is cropped and --field_deg "
            "cannot give its scale; give --um_per_px"
        )
    else:
        um_per_px, scale_source = options.field_deg * UM_PER_DEGREE / width, "nominal"
    require_range(
        "at this scale, the image's size", max(height, width) * um_per_px / 1e3, 1, 25, "mm"
    )
    return FundusImage(
        stored[:height] if channels == 3 else grey,
        um_per_px,
        marks=find_scale_mark(grey),
        eye=options.eye,
        fovea_px=options.fovea_within(grey.shape),
        sources=Sources(
            scale=scale_source,
            eye="flag" if options.eye else "unknown",
            fovea="flag" if options.fovea else "unknown",
        ),
    )
