"""Find the same places in two views: by keypoints from nothing, and along vessels from a guess."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.prepare.filters import resize
from tf_retina.register.quadratic import Pairs, Quadratic
from tf_retina.register.views import View

_KEYPOINTS, _KEYPOINT_ZOOM = 2500, 0.5
_WINDOW_PX, _SPACING_PX = 25, 14
_MAX_ROUNDNESS = 0.5
_GRID_PX = 16


def keypoint_pairs(moving: View, fixed: View) -> Pairs:
    """RootSIFT on the vessels: each other's nearest, and clearly so. Many are still wrong."""
    (ours, our_words), (theirs, their_words) = _keypoints(moving), _keypoints(fixed)
    if min(len(ours), len(theirs)) < 2:
        return Pairs.of(np.empty((0, 2)), np.empty((0, 2)))
    likeness = our_words @ their_words.T
    rows, best = np.arange(len(ours)), likeness.argmax(axis=1)
    mutual, first = likeness.argmax(axis=0)[best] == rows, likeness[rows, best]
    likeness[rows, best] = 0
    clear = mutual & (1 - first < 0.92**2 * (1 - likeness.max(axis=1)))
    return Pairs.of(ours[clear], theirs[best[clear]])


def _keypoints(view: View) -> tuple[np.ndarray, np.ndarray]:
    shape = tuple(max(1, round(side * _KEYPOINT_ZOOM)) for side in view.vessels.shape)
    sift = cv2.SIFT.create(_KEYPOINTS, contrastThreshold=0.02, enable_precise_upscale=True)
    inside = resize(view.usable.view(np.uint8), shape)
    found, words = sift.detectAndCompute(resize(view.vessels, shape), inside)
    if not found:
        return np.empty((0, 2)), np.empty((0, 128))
    points = (np.array([point.pt[::-1] for point in found]) + 0.5) / _KEYPOINT_ZOOM - 0.5
    return points, np.sqrt(words / np.maximum(words.sum(axis=1, keepdims=True), 1))


@dataclass(frozen=True)
class VesselPoints:
    """The strongest piece of vessel in each small cell of a view, and the way across it."""

    points: np.ndarray
    directions: np.ndarray

    @classmethod
    def of(cls, view: View) -> "VesselPoints":
        window = _WINDOW_PX, _WINDOW_PX
        inside = cv2.erode(view.usable.view(np.uint8), np.ones(window, np.uint8))
        strength = cv2.blur(view.vessels, (3, 3)) * inside
        rows, columns = (side // _SPACING_PX for side in strength.shape)
        cells = strength[: rows * _SPACING_PX, : columns * _SPACING_PX]
        cells = cells.reshape(rows, _SPACING_PX, columns, _SPACING_PX).transpose(0, 2, 1, 3)
        cells = cells.reshape(rows, columns, _SPACING_PX**2)
        within = np.stack(np.divmod(cells.argmax(axis=2), _SPACING_PX), axis=-1)
        points = np.indices((rows, columns)).transpose(1, 2, 0) * _SPACING_PX + within
        y, x = points[cells.max(axis=2) > 140].T

        down, across = (cv2.Sobel(view.vessels, cv2.CV_32F, *way) for way in ((0, 1), (1, 0)))
        yy, yx, xx = (
            cv2.blur(a * b, window)[y, x]
            for a, b in ((down, down), (down, across), (across, across))
        )
        structure = np.stack([yy, yx, yx, xx], axis=-1).reshape(-1, 2, 2)
        values, vectors = np.linalg.eigh(structure)
        # Squared, since noise gives even a straight vessel some structure along it.
        weights = (values / np.maximum(values[:, 1:], 1e-6)) ** 2
        directions = np.einsum("nik,nk,njk->nij", vectors, weights, vectors)
        # Grain and mottling have structure in every direction, and a vessel mostly in one.
        vessel = weights[:, 0] < _MAX_ROUNDNESS**2
        return cls(np.stack([y, x], axis=-1).astype(float)[vessel], directions[vessel])


def vessel_pairs(
    moving: View, fixed: View, vessels: VesselPoints, chosen: np.ndarray, guess: Quadratic
) -> tuple[Pairs, np.ndarray]:
    """Slide the window round each chosen point to its best fit. Returns their correlations too."""
    warped = warp(fixed.vessels, guess(grid(moving.vessels.shape)), moving.vessels.shape)
    start = vessels.points[chosen][:, ::-1].astype(np.float32)
    window = _WINDOW_PX, _WINDOW_PX
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02
    ends, _, _ = cv2.calcOpticalFlowPyrLK(
        moving.vessels, warped, start, start.copy(), winSize=window, maxLevel=1, criteria=stop
    )
    ours, theirs = _windows(moving.vessels, start), _windows(warped, ends)
    turn = np.linalg.inv(guess.jacobian(vessels.points[chosen]))
    turn /= np.sqrt(np.abs(np.linalg.det(turn)))[:, None, None]
    directions = turn.transpose(0, 2, 1) @ vessels.directions[chosen] @ turn
    pairs = Pairs(vessels.points[chosen], guess(ends[:, ::-1].astype(float)), directions)
    return pairs, np.sum(ours * theirs, axis=1)


def grid(shape: tuple[int, ...]) -> np.ndarray:
    """Points spread over an image, and one beyond each edge, from which `warp` interpolates."""
    axes = [(np.arange(-1, side // _GRID_PX + 2) + 0.5) * _GRID_PX - 0.5 for side in shape]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def warp(image: np.ndarray, sources: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An image of `shape`, whose `grid` points come from `sources`; black where those are NaN."""
    coarse = np.nan_to_num(sources[..., ::-1], nan=-1e6).astype(np.float32)
    fine = cv2.resize(coarse, None, fx=_GRID_PX, fy=_GRID_PX, interpolation=cv2.INTER_LINEAR)
    fine = fine[_GRID_PX : _GRID_PX + shape[0], _GRID_PX : _GRID_PX + shape[1]]
    return cv2.remap(image, fine[..., 0], fine[..., 1], cv2.INTER_LINEAR)


def _windows(image: np.ndarray, centres_xy: np.ndarray) -> np.ndarray:
    """Every other pixel round each centre, scaled so that a dot product is a correlation."""
    offsets = np.indices((_WINDOW_PX // 2 + 1,) * 2).reshape(2, -1).T * 2 - _WINDOW_PX // 2
    places = (centres_xy[:, None] + offsets).astype(np.float32)
    windows = cv2.remap(image, places[..., 0], places[..., 1], cv2.INTER_LINEAR).astype(np.float32)
    windows -= windows.mean(axis=1, keepdims=True)
    return windows / (np.linalg.norm(windows, axis=1, keepdims=True) + 1e-3)
