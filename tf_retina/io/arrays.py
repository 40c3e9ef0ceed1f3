"""Read a volume that is one array, (bscan, depth, ascan): a NumPy file or a TIFF with pages."""

import tokenize
from pathlib import Path

import numpy as np

from tf_retina.errors import RetinaError
from tf_retina.io.images import decode, opened, require_pixels, to_grey
from tf_retina.io.raster import MAX_BSCANS, StoredScan, require_size, to_eight_bits


def read_npy(path: Path) -> StoredScan:
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, "r")
    except (FileNotFoundError, PermissionError):
        raise
    # Windows says of a truncated file that memory has run out.
    except (
        OSError,
        ValueError,
        SyntaxError,
        TypeError,
        OverflowError,
        tokenize.TokenError,
    ) as error:
        raise RetinaError("not a NumPy array of numbers, or a truncated one") from error
    if array.ndim not in (2, 3) or array.dtype.kind not in "uif":
        raise RetinaError("expected an array of numbers shaped (B-scan, depth, A-scan)")
    array = array[None] if array.ndim == 2 else array
    require_size(*array.shape)
    require_pixels(*array.shape[:0:-1])
    return StoredScan(to_eight_bits(np.array(array, order="C")))


def has_pages(path: Path) -> bool:
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    try:
        with opened(path) as image:
            return getattr(image, "is_animated", False)
    except RetinaError:
        return False


def read_pages(path: Path) -> StoredScan:
    with opened(path) as image:
        count, size = 0, image.size
        try:
            while count <= MAX_BSCANS:
                image.seek(count)
                if image.size != size:
                    raise RetinaError(f"page {count + 1} is not the size of the first")
                count += 1
        except EOFError:
            pass
        require_pixels(*size)
        require_size(count, *size[::-1])
        pages = []
        for index in range(count):
            image.seek(index)
            pages.append(np.asarray(image) if image.mode in ("I", "F") else to_grey(decode(image)))
    return StoredScan(to_eight_bits(np.stack(pages)))
