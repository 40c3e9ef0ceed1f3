"""Read B-scans that are stored as one picture each."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tf_retina.errors import RetinaError, naming
from tf_retina.io.images import green, list_files, read_pixels, to_grey
from tf_retina.io.overlays import split_panels, strip_info_bar
from tf_retina.io.raster import StoredScan, require_size, to_eight_bits
from tf_retina.workers import in_threads

# They hide a network drive's delay too. More would crowd the other scans of a batch.
_READERS = 4
_LINES = "For separate line scans, name the files: FOLDER/*"


def read_stack(path: Path) -> StoredScan:
    """A folder of numbered B-scans, or one picture as a line scan."""
    return StoredScan(read_bscans(stack_pictures(path), decorated=True))


def stack_pictures(path: Path) -> list[Path]:
    return _in_numbered_order(list_files(path)) if path.is_dir() else [path]


def looks_like_stack(pictures: list[Path]) -> bool:
    """Several pictures that are numbered in a run, and are not square as fundus images are."""
    try:
        height, width = strip_info_bar(green(read_pixels(_in_numbered_order(pictures)[0]))).shape
    except RetinaError:
        return False
    return len(pictures) >= 5 and height != width


def read_bscans(paths: Sequence[Path], *, decorated: bool = False) -> np.ndarray:
    """(bscan, depth, ascan), 8 bit. `decorated` ones may have an info bar, or a fundus panel."""

    def read(path: Path) -> np.ndarray:
        with naming(path.name):
            return read_pixels(path)

    first = read(paths[0])
    require_size(len(paths), *first.shape[:2])
    panels = split_panels(first) if decorated else [first]
    left = first.shape[1] - panels[-1].shape[1]
    bscans = np.empty((len(paths), len(first), panels[-1].shape[1]), first.dtype)

    def fill(index: int) -> None:
        bscan, name = read(paths[index]) if index else first, paths[index].name
        if _size(bscan) != _size(first):
            raise RetinaError(f"{name} is {_size(bscan)}, but {paths[0].name} is {_size(first)}")
        with naming(name):
            bscans[index] = to_grey(bscan[:, left:])

    list(in_threads(fill, range(len(paths)), _READERS))
    if left:
        bscans = bscans[:, : len(panels[-1])]
        # Beside a taller panel, the B-scan is filled up with black.
        bscans = bscans[:, : max(np.flatnonzero(bscans.any(axis=(0, 2))), default=0) + 1]
    elif decorated and len(first) > 512:
        bscans = bscans[:, : min(len(strip_info_bar(bscan)) for bscan in bscans)]
    return to_eight_bits(bscans)


def _size(bscan: np.ndarray) -> str:
    return f"{bscan.shape[1]} × {bscan.shape[0]} in {8 * bscan.itemsize} bits"


def _in_numbered_order(paths: list[Path]) -> list[Path]:
    """Order by the first number that differs between the names. A gap would misplace B-scans."""
    if not paths:
        raise RetinaError("holds no B-scan pictures")
    if len(paths) == 1:
        return paths
    numbers = [[int(digits) for digits in re.findall(r"\d+", path.stem)] for path in paths]
    counters = [row for row in zip(*numbers, strict=False) if len(set(row)) == len(paths)]
    if not counters:
        raise RetinaError(
            "the file names do not number the B-scans once each; keep one volume in a folder, "
            f"and nothing else. {_LINES}"
        )
    ordered = sorted(zip(counters[0], paths, strict=True))
    steps = np.diff([number for number, _ in ordered])
    usual = Counter(sorted(steps)).most_common(1)[0][0]
    if np.any(steps != usual):
        index = np.argmax(steps != usual)
        before, after = ordered[index][1].name, ordered[index + 1][1].name
        raise RetinaError(
            f"the numbering jumps from {before} to {after}; is a B-scan missing? {_LINES}"
        )
    return [path for _, path in ordered]
