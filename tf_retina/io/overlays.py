"""Find what HEYEX draws on an exported picture: the info bar, the scale mark, a second panel."""

import cv2
import numpy as np

from tf_retina.io.images import green

_BAR_ROWS, _MIN_PANEL_PX = 100, 256


def split_panels(pixels: np.ndarray) -> list[np.ndarray]:
    """The picture without its info bar; or its two panels, if a square lies beside another."""
    grey = strip_info_bar(green(pixels))
    side, pixels = len(grey), pixels[: len(grey)]
    if min(side, grey.shape[1] - side) < _MIN_PANEL_PX:
        return [pixels]
    rows = cv2.resize(grey, (grey.shape[1], side // 16), interpolation=cv2.INTER_AREA)
    steps = np.abs(np.diff(rows[:, side - 40 : side + 40].astype(np.float32))).mean(axis=0)
    has_seam = steps[39] > 4 * np.percentile(steps, 85)
    return [pixels[:, :side], pixels[:, side:]] if has_seam else [pixels]


def strip_info_bar(pixels: np.ndarray) -> np.ndarray:
    """The picture without the black bar below it, which holds the date and may hold a name."""
    height, width = pixels.shape
    white = int(pixels.max())
    black = 0.04 * white
    if height > 2 * _BAR_ROWS:
        bar, over = pixels[-_BAR_ROWS:], pixels[-_BAR_ROWS - 4 : -_BAR_ROWS]
        has_text = np.mean(bar <= black) > 0.8 and bar.max() > 0.7 * white
        has_edge = np.mean(bar[:4] <= black) > 0.98 and np.mean(over <= black) < 0.9
        if has_text and has_edge:
            return pixels[:-_BAR_ROWS]
    # Under a square image, the bar is known by its place, even in a resized export.
    if 0.04 * width < height - width < 0.3 * width and np.mean(pixels[width:] <= black) > 0.8:
        return pixels[:width]
    return pixels


def find_scale_mark(pixels: np.ndarray) -> np.ndarray | None:
    """(y, x) booleans over the white scale bars and their text in the lower left corner, if any."""
    side = max(min(pixels.shape) // 9, min(*pixels.shape, 100))
    corner = (pixels[-side:, :side] * (255 / max(int(pixels.max()), 1))).astype(np.uint8)
    thin = cv2.morphologyEx(corner, cv2.MORPH_TOPHAT, np.ones((5, 5), np.uint8))
    ink = ((corner > 225) & (thin > 30)).astype(np.uint8)
    across, down = (
        cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        for shape in ((1, 7), (7, 1))
    )
    if not (across.any() and down.any()):
        return None
    # The text lies close beside the bars; bright grain further off is no part of the mark.
    _, groups = cv2.connectedComponents(cv2.dilate(ink, np.ones((15, 15), np.uint8)))
    mark = ink & np.isin(groups, groups[across + down > 0])
    x, y, width, height = cv2.boundingRect(mark)
    margin = 4
    marks = np.zeros(pixels.shape, bool)
    box = (
        slice(max(0, y - margin), y + height + margin),
        slice(max(0, x - margin), x + width + margin),
    )
    marks[-side:, :side][box] = True
    return marks
