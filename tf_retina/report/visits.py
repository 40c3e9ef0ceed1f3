"""Pictures of a later visit, laid on its baseline."""

from pathlib import Path

import numpy as np

from tf_retina.errors import naming
from tf_retina.io.images import read_pixels
from tf_retina.register.visits import Alignment, take, to_cells
from tf_retina.report.pictures import to_jpeg, to_overlay
from tf_retina.scans import LESION, NOT_GRADABLE, AnyScan, Volume

_SIDE_PX = 768
# Clear, not gradable in one of the two, lesion in both, new, gone; as in the page's legend.
_PALETTE = bytes(
    [0, 0, 0, 0, 96, 140, 205, 120, 255, 140, 26, 120, 255, 40, 110, 230, 60, 230, 200, 230]
)


def aligned_picture(
    picture: Path, visit: AnyScan, baseline: AnyScan, alignment: Alignment
) -> bytes:
    with naming(picture):
        pixels = read_pixels(picture, min_side_px=1)
    rows, columns = alignment.in_visit(visit, *_places_um(baseline))
    edges_um = _edges_um(visit)[0]
    down = np.interp(rows + 0.5, np.arange(len(edges_um)), edges_um - edges_um[0], -1e4, 1e6)
    cells = (
        down / np.ptp(edges_um) * pixels.shape[0] - 0.5,
        (columns + 0.5) / visit.shape[1] * pixels.shape[1] - 0.5,
    )
    return to_jpeg(take(pixels, cells, 0, smooth=True))


def change_map(then: np.ndarray, now: np.ndarray, baseline: AnyScan) -> bytes:
    y_um, x_um = _places_um(baseline)
    rows, columns = (np.rint(at).astype(int) for at in to_cells(baseline, y_um, x_um))
    then, now = (
        mask.take(rows, 0, mode="clip").take(columns, 1, mode="clip") for mask in (then, now)
    )
    was, is_now = then == LESION, now == LESION
    kinds = [(then == NOT_GRADABLE) | (now == NOT_GRADABLE), was & is_now, is_now, was]
    return to_overlay(np.select(kinds, [1, 2, 3, 4]).astype(np.uint8), _PALETTE)


def _edges_um(scan: AnyScan) -> tuple[np.ndarray, np.ndarray]:
    down, across = (np.append(axis, axis[-1] + axis[1]) - axis[1] / 2 for axis in scan.axes_um)
    return scan.strip_edges_um if isinstance(scan, Volume) else down, across


def _places_um(scan: AnyScan) -> list[np.ndarray]:
    """The middles of a picture's rows and columns."""
    edges_um = _edges_um(scan)
    step_um = max(map(np.ptp, edges_um)) / _SIDE_PX
    lengths = [max(1, round(np.ptp(edges) / step_um)) for edges in edges_um]
    return [
        e[0] + (np.arange(n) + 0.5) * np.ptp(e) / n for e, n in zip(edges_um, lengths, strict=True)
    ]
