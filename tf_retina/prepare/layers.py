"""Find the RPE and the inner surface of the retina in B-scans at the working scale."""

import cv2
import numpy as np

from tf_retina.prepare.filters import blur, flatten, mean_of_rows, resize

# Spectralis high-speed sampling. Every length in rows or columns below assumes it.
ASCAN_UM = 11.5
DEPTH_UM = 3.87

_COARSE_ROWS, _COARSE_COLUMNS = 2, 4
_REFINE_ROWS = 14


def best_paths(scores: np.ndarray, *, max_step: int, step_cost: float) -> np.ndarray:
    """The left-to-right path of highest score through each image, by dynamic programming.

    Args:
        scores: (image, row, column).
        max_step: rows that a path may move between two columns.
        step_cost: taken off for each step, times its size squared.

    Returns:
        (image, column) rows.
    """
    count, height, width = scores.shape
    steps = np.arange(-max_step, max_step + 1)
    costs = (step_cost * steps**2).astype(np.float32)
    totals = np.full((width, height + 2 * max_step, count), -np.inf, np.float32)
    inner = totals[:, max_step:-max_step]
    inner[:] = scores.transpose(2, 1, 0)
    for column in range(1, width):
        before = totals[column - 1]
        best = inner[column - 1].copy()
        for step in range(1, max_step + 1):
            up, down = max_step - step, max_step + step
            either = np.maximum(before[up : up + height], before[down : down + height])
            np.maximum(best, either - costs[down], out=best)
        inner[column] += best

    paths = np.empty((count, width), np.intp)
    paths[:, -1] = inner[-1].argmax(axis=0)
    images = np.arange(count)[:, None]
    for column in range(width - 2, -1, -1):
        reached = paths[:, column + 1]
        options = totals[column, reached[:, None] + steps + max_step, images] - costs
        paths[:, column] = reached + steps[options.argmax(axis=1)]
    return paths


def find_rpe(bscans: np.ndarray) -> np.ndarray:
    """The lower edge of the RPE, which stays put when the EZ goes. (bscan, ascan) rows.

    A coarse path finds the bright outer band, however steep. A second path, in the image
    flattened to the first, settles on its lower edge and climbs drusen.
    """
    width = bscans.shape[2]
    coarse = best_paths(np.stack([_band_score(b) for b in bscans]), max_step=6, step_cost=0.012)
    rough = _to_line((coarse + 0.5) * _COARSE_ROWS + 3, width, sigma_columns=2.0)
    edges = np.stack([_edge_score(b, line) for b, line in zip(bscans, rough, strict=True)])
    offsets = best_paths(edges, max_step=2, step_cost=0.08)
    return rough + _to_line(offsets - _REFINE_ROWS, width, sigma_columns=2.0)


def find_thickness(bscans: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    """Rows from the inner limiting membrane down to the RPE line. (bscan, ascan)."""
    above, nearest = 200, 14
    scores = []
    for bscan, line in zip(bscans, rpe, strict=True):
        image = _coarse(flatten(bscan, line, above, 0))
        # The vitreous may be hazier than the noise floor. It lies 400 to 500 µm over the RPE.
        haze = min(float(np.percentile(image[35:48], 30)), 0.6)
        tissue = np.clip((image - haze) / (1 - haze), 0, 0.45)
        # The first tissue from the top: a rising edge with only vitreous over it.
        edge = mean_of_rows(tissue, 0, 3) - mean_of_rows(tissue, -4, -1)
        scores.append((edge - 0.7 * mean_of_rows(tissue, -16, -3))[: -nearest // _COARSE_ROWS])
    paths = best_paths(np.stack(scores), max_step=4, step_cost=0.006)
    return above - _to_line(paths * _COARSE_ROWS, bscans.shape[2], sigma_columns=1.0)


def weigh_inner_layers(bscans: np.ndarray, rpe: np.ndarray, thickness: np.ndarray) -> np.ndarray:
    """The thickness in µm, a fourth as many columns, with the bright inner layers counted most.

    They part at the fovea, and stay when the dark outer ones collapse round it.
    """
    heights = np.arange(140, 22, -2, dtype=np.float32)[:, None]
    columns = max(1, bscans.shape[2] // _COARSE_COLUMNS)
    rows = resize(thickness, (len(bscans), columns))
    weighed = 0.6 * rows
    for index, (bscan, line) in enumerate(zip(bscans, rpe, strict=True)):
        inner = resize(flatten(bscan, line, 140, -22), (len(heights), columns))
        if np.any(inside := heights < rows[index]):
            dark, bright = np.percentile(inner[inside][::3], [10, 70])
            shares = np.clip((inner - dark) / max(bright - dark, 5), 0, 1)
            weighed[index] += 2 * np.sum(shares**2 * inside, axis=0)
    return weighed * DEPTH_UM


def _coarse(bscan: np.ndarray) -> np.ndarray:
    """A small copy, with the noise floor at 0 and the brightest layers near 1."""
    shape = bscan.shape[0] // _COARSE_ROWS, max(1, bscan.shape[1] // _COARSE_COLUMNS)
    image = blur(resize(bscan, shape), 0.8, 0.6)
    sample = image[::2, ::4]
    seen = sample[sample > 0]
    floor, peak = np.percentile(seen, [25, 99]) if seen.size else (0, 0)
    return np.maximum(image - np.float32(floor), 0) / np.float32(max(peak - floor, 10))


def _band_score(bscan: np.ndarray) -> np.ndarray:
    """How much each coarse pixel looks like the outer band, and unlike the nerve fibre layer."""
    image = _coarse(bscan)
    band = mean_of_rows(image, -1, 1)
    over, under = band - mean_of_rows(image, -12, -5), band - mean_of_rows(image, 3, 9)
    # The nerve fibre layer can be the brighter, but has vitreous over it and a ridge under it.
    covered = np.clip(mean_of_rows(image, -26, -10) / 0.35, 0.2, 1)
    ridge = np.clip(blur(np.minimum(over, under), 0, 1.5), 0, 0.5)
    window = np.ones((64, 1), np.uint8)
    window[:11] = 0
    ridge_below = cv2.dilate(ridge, window, anchor=(0, 0), borderValue=(0,))
    return (0.65 * over + 0.35 * under + 0.5 * band) * covered - 1.5 * ridge_below


def _edge_score(bscan: np.ndarray, line: np.ndarray) -> np.ndarray:
    """How much each pixel near `line` looks like the last bright-to-dark edge of the band."""
    margin = 12
    reach = _REFINE_ROWS + margin
    strip = flatten(bscan, line, reach, reach + 1)
    strip = blur(resize(strip, (len(strip), max(1, strip.shape[1] // 2))), 0.7, 1.0)
    strip /= max(float(np.median(strip.max(axis=0))), 10)
    over = mean_of_rows(strip, -5, -1)
    score = over - 0.5 * mean_of_rows(strip, 1, 4) - 0.5 * mean_of_rows(strip, 1, 11)
    return (score + 0.7 * over)[margin:-margin]


def _to_line(paths: np.ndarray, width: int, *, sigma_columns: float) -> np.ndarray:
    """Smooth coarse paths and stretch them to `width`, keeping their slope at both ends."""
    pad = 6
    extended = np.pad(paths, ((0, 0), (pad, pad)), mode="reflect", reflect_type="odd")
    smooth = blur(extended, 0, sigma_columns)
    at = (np.arange(width) + 0.5) * paths.shape[1] / width - 0.5 + pad
    return np.stack([np.interp(at, np.arange(len(row)), row) for row in smooth]).astype(np.float32)
