"""Read one manifest row as an image with its flecks."""

from dataclasses import dataclass, replace

import numpy as np

from tf_retina.errors import RetinaError, naming
from tf_retina.io.fundus import read_image, to_fundus
from tf_retina.io.images import read_pixels
from tf_retina.io.manifest import Entry
from tf_retina.labels.masks import read_mask
from tf_retina.labels.outlines import read_drawing
from tf_retina.labels.results import read_result, read_result_mask
from tf_retina.scans import LESION, FundusImage, with_fovea

COLUMNS = ("mask", "outlines", "result")


@dataclass(frozen=True)
class GradedImage:
    scan: FundusImage
    mask: np.ndarray


def read_graded_image(entry: Entry, *, channels: int = 1) -> GradedImage:
    column = entry.one_of(COLUMNS)
    path, label, options = entry.path(), entry.path(column), entry.fleck_options()
    if column == "result" and options.um_per_px is None and options.field_deg is None:
        options = replace(options, um_per_px=read_result(label)["scale"].get("um_per_px"))
    with naming(path):
        whole = read_image(path)
        stored, image = whole.pixels, to_fundus(whole, options, channels)
        panel = slice(image.shape[0]), slice(image.shape[1])
        if path.samefile(label) or (channels == 1 and _has_ink(stored[panel])):
            raise RetinaError("is drawn on; path must name the image as the device exported it")
    if column == "result":
        mask, fovea = read_result_mask(label, image), read_result(label)["fovea"]
        if fovea["source"] == "flag":
            image = with_fovea(image, (fovea["y_px"], fovea["x_px"]), "flag")
    elif column == "mask":
        mask = read_mask(label, image.shape, stored.shape[:2])
    else:
        with naming(label):
            drawn = read_pixels(label)
            if drawn.shape[:2] not in (image.shape, stored.shape[:2]):
                raise RetinaError("is not the size of the image in this row")
            drawing = read_drawing(drawn[panel], image.pixels)
        mask, image = drawing.mask, with_fovea(image, drawing.fovea_px, "flag")
    if np.count_nonzero(mask == LESION) > mask.size / 2:
        with naming(label):
            raise RetinaError("is mostly lesion; a mask shows flecks in white on black")
    return GradedImage(image, mask)


def _has_ink(pixels: np.ndarray) -> bool:
    return pixels.ndim == 3 and bool(
        np.any(np.ptp(pixels, axis=2) > np.iinfo(pixels.dtype).max / 4)
    )
