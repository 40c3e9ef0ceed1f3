"""Layer lines as labels. EZ loss is a gap in the EZ's line, where the retina has its others."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from tf_retina.errors import RetinaError, naming
from tf_retina.io.heyex import read_line, read_series
from tf_retina.io.tables import read_table
from tf_retina.io.volumes import heyex_export
from tf_retina.scans import LAYER_LINES, LESION, NO_LESION, NOT_GRADABLE, Volume

# The (bscan, ascan) mask, which B-scans are graded, and (bscan, line, ascan) rows.
Lines = tuple[np.ndarray, np.ndarray, np.ndarray]

_EZ = LAYER_LINES.index("ez")


def lines_from_export(
    path: Path, ez_line: str, volume: Volume, *, series_number: int | None, fully_graded: bool
) -> Lines:
    """The device draws an EZ line straight through loss, so only a corrected one is a label."""
    if not (export := heyex_export(path)):
        raise RetinaError("ez_line needs a HEYEX XML export")
    series = read_series(export, series_number)
    read = [read_line(series, ez_line if name == "ez" else name) for name in LAYER_LINES]
    assert volume.as_stored is not None
    lines = np.stack([rows[volume.as_stored] for rows, _ in read], axis=1)
    corrected = read[_EZ][1][volume.as_stored[0][:, 0]]
    if np.isnan(lines[:, _EZ]).all():
        raise RetinaError(f"has no line named {ez_line}")
    if not (fully_graded or corrected.any()):
        raise RetinaError(
            f"no grader has corrected its {ez_line} line; if one has checked every B-scan, "
            "set fully_graded=yes"
        )
    return _mask(lines), corrected, lines


def lines_from_table(path: Path, volume: Volume) -> Lines:
    """Points on the lines, joined straight. An empty cell is a gap, to halfway to the next row."""
    bscans, depth, ascans = volume.bscans.shape
    points: dict[int, dict[int, list]] = defaultdict(dict)
    with naming(path):
        for row in read_table(path, ("bscan", "ascan", "ez")):
            with naming(f"its row {row.number}"):
                rows = [row.number_in(name) for name in LAYER_LINES]
                known = [at for at in rows if at is not None]
                if known != sorted(known) or not all(0 <= at <= depth for at in known):
                    raise RetinaError(f"{', '.join(LAYER_LINES)} must rise, from 0 to {depth}")
                points[row.index("bscan", bscans)][row.index("ascan", ascans)] = rows
    lines = np.full((bscans, len(LAYER_LINES), ascans), np.nan, np.float32)
    traced = np.zeros(volume.shape, bool)
    for bscan, by_ascan in points.items():
        given = np.array(sorted(by_ascan))
        span = np.arange(given[0], given[-1] + 1)
        traced[bscan, span] = True
        for line, values in enumerate(np.array([by_ascan[at] for at in given], float).T):
            drawn = ~np.isnan(values)
            if drawn.any():
                near = span[np.interp(span, given, drawn) >= 0.5]
                lines[bscan, line, near] = np.interp(near, given[drawn], values[drawn])
    return np.where(traced, _mask(lines), np.uint8(NOT_GRADABLE)), traced.max(axis=1), lines


def _mask(lines: np.ndarray) -> np.ndarray:
    """Where a volume's ILM or BM line stops too, a gap is the scan's edge and not loss."""
    gaps = np.isnan(lines)
    edge = np.zeros(gaps[:, 0].shape, bool)
    for bounding in (gaps[:, 0], gaps[:, -1]):
        if not bounding.all():
            edge |= bounding
    return np.select([~gaps[:, _EZ], edge], [NO_LESION, NOT_GRADABLE], LESION).astype(np.uint8)
