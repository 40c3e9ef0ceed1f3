"""Decode picture files to pixels, and encode our own."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns
from PIL import Image, ImageFile, UnidentifiedImageError

from tf_retina.errors import RetinaError
from tf_retina.scans import Eye

SUFFIXES = (".bmp", ".png", ".tif", ".tiff", ".jpg", ".jpeg")
MAX_PIXELS = 40_000_000
MIN_SIDE_PX = 32

# Before its error, Pillow warns of a damaged or huge picture in several lines.
warnings.filterwarnings("ignore", module=r"PIL\.(TiffImagePlugin|Image)$")


@dataclass(frozen=True)
class StoredImage:
    """A fundus picture, with whatever its file says.

    Attributes:
        spacing_um: between rows, and between columns.
        light: what kind of image it is, if not autofluorescence.
    """

    pixels: np.ndarray
    spacing_um: tuple[float, float] | None = None
    eye: Eye | None = None
    light: str | None = None


def list_files(folder: Path, suffixes: tuple[str, ...] | None = SUFFIXES) -> list[Path]:
    """A folder's files of these kinds, or of any, with 2 before 10, and without hidden ones."""
    with os.scandir(folder) as entries:
        names = [
            entry.name
            for entry in entries
            if entry.name.lower().endswith(suffixes or "")
            and entry.name[0] != "."
            and entry.is_file()
        ]
    return [folder / name for name in natsorted(names, alg=ns.IGNORECASE)]


def read_pixels(path: Path, *, min_side_px: int = MIN_SIDE_PX) -> np.ndarray:
    """(y, x), or (y, x, 3) if the file is stored in colour; 8 or 16 bit."""
    with opened(path) as image:
        require_pixels(*image.size, min_side_px)
        if image.mode in ("I", "F"):
            raise RetinaError("32-bit pixels; save the image with 8 or 16 bits")
        if image.format == "TIFF" and getattr(image, "is_animated", False):
            raise RetinaError("a TIFF with several pages; save each page as its own file")
        deep_colour = ";16" in str(image.tile[0].args) and not image.mode.startswith("I;16")
        pixels = decode(image)
        if deep_colour:  # Pillow has checked the file, but keeps only eight of its bits.
            flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
            return np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), flags))
        return pixels


@contextmanager
def opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    """What goes wrong inside is the picture's fault."""
    try:
        with Image.open(path, formats=["BMP", "PNG", "TIFF", "JPEG"]) as image:
            yield image
    except UnidentifiedImageError as error:
        raise RetinaError("not a BMP, PNG, TIFF or JPEG image") from error
    except Image.DecompressionBombError as error:
        raise RetinaError(f"over the limit of {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError, TypeError, LookupError) as error:
        raise RetinaError(getattr(error, "strerror", None) or f"damaged image: {error}") from error


def decode(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.uint16)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def to_png(pixels: np.ndarray) -> bytes:
    """Of grey, or of blue, green and red."""
    return cv2.imencode(".png", pixels)[1].tobytes()


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """One channel of a grey image that may be stored as RGB. A colour picture is refused."""
    if is_colour(pixels):
        raise RetinaError("a colour picture; expected a grey autofluorescence image or B-scan")
    return green(pixels)


def is_colour(pixels: np.ndarray) -> bool:
    # JPEG tints grey a little, and a logo or scan line may be coloured.
    if pixels.ndim == 2:
        return False
    planes = np.ascontiguousarray(pixels[::8, ::8].transpose(2, 0, 1))
    return bool(np.mean(np.ptp(planes, axis=0) > max(planes.max() / 16, 4)) > 0.1)


def green(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else cv2.extractChannel(pixels, 1)


def require_pixels(width: int, height: int, min_side_px: int = MIN_SIDE_PX) -> None:
    if width * height > MAX_PIXELS:
        raise RetinaError(f"{width} × {height} pixels is over the limit of {MAX_PIXELS:,}")
    if min(width, height) < min_side_px:
        raise RetinaError(f"{width} × {height} pixels is too small to be a scan")
