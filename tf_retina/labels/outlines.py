"""Turn coloured outlines, drawn over an image in a paint program, into a mask and a fovea."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.errors import RetinaError
from tf_retina.measure.touching import separate_flecks
from tf_retina.prepare.filters import connected_parts
from tf_retina.scans import LESION, Point

# A third of a pure colour. An anti-aliased line one pixel wide is at least half, all along.
_INK_CHROMA = 80
_SAME_HUE_DEG = 25


@dataclass(frozen=True)
class Drawing:
    mask: np.ndarray
    fovea_px: Point | None


def read_drawing(drawn: np.ndarray, clean: np.ndarray) -> Drawing:
    """Fill each outline up to the middle of its line. Solid blobs are flecks as they are.

    The fovea is the one mark in a second colour. Failing that, it is the one cross, or the one
    solid dot among outlines.

    Args:
        drawn: (y, x, 3), 8 bit: the image with the outlines on it, or their layer alone.
        clean: the image as it was before, grey or colour.
    """
    ink = _find_ink(drawn, clean)
    ink, mark = _by_colour(drawn, ink)
    inside = _enclosed(ink)
    count, strokes = connected_parts(ink)
    closed = np.bincount(strokes[_touching(inside) & ink], minlength=count) > 0
    lone = [_Stroke.of(strokes == label) for label in np.flatnonzero(~closed[1:]) + 1]
    if mark is None:
        crosses, dots = [s for s in lone if s.is_cross], [s for s in lone if s.is_solid]
        candidates = crosses or (dots if closed.any() else [])
        if len(candidates) == 1 and candidates[0].is_central(ink.shape):
            mark = candidates[0]
            lone.remove(mark)
            ink = ink & (strokes != strokes[mark.first_px])
    lines = closed[strokes]
    to_inside, to_outside = _distance_to(inside), _distance_to(~(inside | ink))
    open_at = [s.first_px for s in lone if not s.is_solid] + _loose_ends(lines, to_inside)
    if open_at:
        places = "; ".join(f"{x},{y}" for y, x in open_at)
        raise RetinaError(f"has open outlines, at X,Y = {places}")
    # A pixel on the very middle of a line is half in, so every other one is taken.
    chequer = np.add.outer(*map(np.arange, ink.shape)) % 2 - 0.5
    filled = inside | (ink & ~lines) | (lines & (to_inside < to_outside + 0.01 * chequer))
    cores = cv2.erode(inside.view(np.uint8), np.ones((2, 2))).view(bool)
    flecks = separate_flecks(filled, cores, um_per_px=1, min_diameter_um=0)
    return Drawing(flecks.astype(np.uint8) * LESION, mark.centre_px if mark else None)


@dataclass(frozen=True)
class _Stroke:
    """One connected piece of ink."""

    first_px: tuple[int, int]
    centre_px: Point
    is_solid: bool
    is_cross: bool

    @classmethod
    def of(cls, ink: np.ndarray) -> "_Stroke":
        left, top, width, height = cv2.boundingRect(ink.view(np.uint8))
        box = ink[top : top + height, left : left + width]
        points = np.argwhere(box).astype(np.int32)
        hull = cv2.fillConvexPoly(
            np.zeros(box.shape, np.uint8), cv2.convexHull(points[:, ::-1]), (1,)
        )
        short, long = sorted(cv2.minAreaRect(points)[1])
        solid = len(points) > 0.8 * np.count_nonzero(hull) and long + 1 < 4 * (short + 1)
        symmetric = np.mean(_touching(box)[::-1, ::-1][box]) > 0.9 and box[height // 2, width // 2]
        y_px, x_px = points.mean(axis=0)
        return cls(
            (top + int(points[0, 0]), left + int(points[0, 1])),
            (top + float(y_px), left + float(x_px)),
            bool(solid),
            bool(symmetric and not solid and long < 2 * short),
        )

    def is_central(self, shape: tuple[int, ...]) -> bool:
        return all(n / 4 < at < 3 * n / 4 for at, n in zip(self.centre_px, shape, strict=True))


def _find_ink(drawn: np.ndarray, clean: np.ndarray) -> np.ndarray:
    if drawn.ndim == 2:
        raise RetinaError("is grey; draw the outlines in a colour")
    under = cv2.convertScaleAbs(clean, alpha=255 / np.iinfo(clean.dtype).max)
    change = drawn.astype(np.int16) - under.reshape(*under.shape[:2], -1)
    ink = np.ptp(change, axis=2) > _INK_CHROMA
    bare = ~_touching(ink)[::4, ::4]
    samples = [
        image.reshape(*ink.shape, -1)[::4, ::4].mean(axis=2)[bare] for image in (drawn, under)
    ]
    if np.ptp(samples[0]) > 8 and not np.corrcoef(samples)[0, 1] > 0.8:
        raise RetinaError("is drawn over another image than the one in this row")
    return ink


def _by_colour(drawn: np.ndarray, ink: np.ndarray) -> tuple[np.ndarray, _Stroke | None]:
    """The ink of the commonest hue, and the mark in any other."""
    hue_deg = cv2.cvtColor(drawn, cv2.COLOR_RGB2HSV)[..., 0].astype(np.int16) * 2
    usual_deg = np.argmax(np.bincount(hue_deg[ink], minlength=1))
    other = ink & (np.abs((hue_deg - usual_deg + 180) % 360 - 180) > _SAME_HUE_DEG)
    if not other.any():
        return ink, None
    count, _ = connected_parts(cv2.dilate(other.view(np.uint8), np.ones((9, 9))))
    if count > 2:
        raise RetinaError(
            f"has {count - 1} marks in a second colour; use one colour for every fleck, "
            "and another for the fovea"
        )
    return ink & ~other, _Stroke.of(other)


def _enclosed(ink: np.ndarray) -> np.ndarray:
    """What lies inside a line. An outline inside another is a hole in it."""
    contours, tree = cv2.findContours(ink.view(np.uint8), cv2.RETR_TREE, cv2.CHAIN_APPROX_SIMPLE)
    inside = np.zeros(ink.shape, np.uint8)
    depths: list[int] = []
    for index in range(len(contours)):
        parent = tree[0, index, 3]
        depths.append(0 if parent < 0 else depths[parent] + 1)
        if depths[-1] % 2:
            cv2.drawContours(inside, contours, index, (int(depths[-1] % 4 == 1),), cv2.FILLED)
    return inside.view(bool) & ~ink


def _loose_ends(lines: np.ndarray, to_inside: np.ndarray) -> list[tuple[int, int]]:
    """Where a line that touches a closed outline strays far from it, and encloses nothing."""
    if not lines.any():
        return []
    holes = ~lines & ~(to_inside == 0)
    _, parts = cv2.connectedComponents(holes.view(np.uint8), connectivity=4)
    to_any_hole = _distance_to(~lines & (parts != np.argmax(np.bincount(parts[holes]))))
    pen_px = 2 * float(np.median(to_any_hole[lines]))
    count, ends = connected_parts(lines & (to_any_hole > 3 * pen_px + 4))
    return [_Stroke.of(ends == label).first_px for label in range(1, count)]


def _touching(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((3, 3))).view(bool)


def _distance_to(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
