"""Decode picture files to grey pixels."""

from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns
from PIL import Image, UnidentifiedImageError

from tf_retina.errors import RetinaError

SUFFIXES = (".bmp", ".png", ".tif", ".tiff", ".jpg", ".jpeg")
MAX_PIXELS = 40_000_000
MIN_SIDE_PX = 32


def list_files(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """A folder's files of these kinds, with 2 before 10, and without hidden ones."""
    found = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and path.is_file()
    ]
    return natsorted(found, key=lambda path: path.name, alg=ns.IGNORECASE)


def read_pixels(path: Path, *, min_side_px: int = MIN_SIDE_PX) -> np.ndarray:
    """(y, x), or (y, x, 3) if the file is stored in colour; 8 or 16 bit."""
    try:
        with Image.open(path, formats=["BMP", "PNG", "TIFF", "JPEG"]) as image:
            _check_header(image, min_side_px)
            if image.mode.startswith("I;16"):
                return np.asarray(image).astype(np.uint16)
            deep_colour = ";16" in str(image.tile[0].args)
            pixels = np.asarray(image.convert("L" if image.mode in ("1", "L", "LA") else "RGB"))
            if deep_colour:  # Pillow has checked the file, but keeps only eight of its bits.
                flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
                return np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), flags))
            return pixels
    except UnidentifiedImageError as error:
        raise RetinaError("not a BMP, PNG, TIFF or JPEG image") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise RetinaError(getattr(error, "strerror", None) or f"damaged image: {error}") from error


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """One channel of a grey image that may be stored as RGB. A colour picture is refused."""
    if is_colour(pixels):
        raise RetinaError("a colour picture; expected a grey autofluorescence image or B-scan")
    return green(pixels)


def is_colour(pixels: np.ndarray) -> bool:
    # JPEG tints grey a little, and a logo or scan line may be coloured.
    sample = pixels[::8, ::8]
    return pixels.ndim == 3 and np.mean(np.ptp(sample, axis=2) > max(sample.max() / 16, 4)) > 0.1


def green(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else np.ascontiguousarray(pixels[..., 1])


def _check_header(image: Image.Image, min_side_px: int) -> None:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise RetinaError(f"{width} × {height} pixels is over the limit of {MAX_PIXELS:,}")
    if min(width, height) < min_side_px:
        raise RetinaError(f"{width} × {height} pixels is too small to be a scan")
    if image.mode in ("I", "F"):
        raise RetinaError("32-bit pixels; save the image with 8 or 16 bits")
    if image.format == "TIFF" and getattr(image, "n_frames", 1) > 1:
        raise RetinaError("a TIFF with several pages; save each page as its own file")
