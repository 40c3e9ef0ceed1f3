"""Dual-bootstrap registration (Stewart et al., 2003), which Charng et al. use.

From a place where the two images surely agree, the region and the model grow by turns: the region
as far as the model is certain, and the model as far as the region's vessels can determine it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from tf_retina.errors import RetinaError
from tf_retina.register.matches import VesselPoints, grid, keypoint_pairs, vessel_pairs
from tf_retina.register.quadratic import MODELS, Pairs, Quadratic, fit, fit_robustly
from tf_retina.register.views import View

# Lengths are in working pixels.
_SEEDS, _SEED_TOLERANCE_PX = 4, 4.0
_FIRST_RADIUS_PX, _GROWTH, _ROUNDS = 90.0, 1.5, 10
_REACH_PX, _CLOSE_PX = 5.0, 1.5
_ALIKE = 0.6
# A pair is accepted if this many vessel points agree, and this share of those in the overlap.
_MIN_AGREEING, _MIN_AGREEING_SHARE = 40, 0.25
_ZOOM_RANGE = 0.4, 2.5


@dataclass(frozen=True)
class Registration:
    """
    Attributes:
        transform: from the moving image's own pixels to the fixed one's.
        centre_px: a point of the moving image inside the overlap.
        residual_px: the root mean square gap across the matched vessels, in the fixed image's
            pixels; or between the landmarks, if the vessels were of no use.
        overlap: the share of the fixed image's field that the moving one covers.
        agreement: the share of the overlap's vessel points that agree; None with landmarks alone.
    """

    transform: Quadratic
    model: str
    centre_px: np.ndarray
    residual_px: float
    overlap: float
    agreement: float | None

    def to_moving(self, points: np.ndarray) -> np.ndarray:
        return self.transform.inverse(points, self.centre_px)


@dataclass(frozen=True)
class _Grown:
    transform: Quadratic
    model: str
    pairs: Pairs
    agreeing: int
    agreement: float

    @property
    def is_sound(self) -> bool:
        return self.agreeing >= _MIN_AGREEING and self.agreement >= _MIN_AGREEING_SHARE


def register(fixed: View, moving: View, landmarks: Pairs | None = None) -> Registration:
    """Raises RetinaError if the vessels do not match, unless `landmarks` vouch for the pair.

    Landmarks are in the images' own pixels. They start the search, and stand if it fails.
    """
    if found := _by_vessels(fixed, moving, landmarks) or _by_vessels(
        fixed.calmed(), moving.calmed(), landmarks
    ):
        return found
    if landmarks is None:
        raise RetinaError(
            "their vessels do not match: they are of two eyes, hardly overlap, or show too little"
        )
    return _conclude(fixed, moving, landmarks, _model_for_landmarks(moving, landmarks), None)


def _by_vessels(fixed: View, moving: View, landmarks: Pairs | None) -> Registration | None:
    vessels = VesselPoints.of(moving)
    for seed in _starts(fixed, moving, landmarks):
        if (grown := _grow(fixed, moving, vessels, seed)) and grown.is_sound:
            pairs = _from_both_sides(fixed, moving, grown)
            own = Pairs(
                moving.to_image(pairs.moving), fixed.to_image(pairs.fixed), pairs.directions
            )
            return _conclude(fixed, moving, own, grown.model, grown.agreement)
    return None


def _starts(fixed: View, moving: View, landmarks: Pairs | None) -> Iterator[Pairs]:
    """Lesions may give a start where the vessels give none. Only vessels can confirm it."""
    if landmarks is not None:
        yield Pairs.of(moving.to_working(landmarks.moving), fixed.to_working(landmarks.fixed))
        return
    yield from _seeds(keypoint_pairs(moving, fixed))
    plain = (replace(view, vessels=view.grey) for view in (moving, fixed))
    yield from islice(_seeds(keypoint_pairs(*plain)), 1)


def _seeds(pairs: Pairs) -> Iterator[Pairs]:
    """Groups of keypoint pairs that one similarity explains, largest first."""
    for _ in range(_SEEDS):
        if len(pairs) < 3:
            return
        matrix, inliers = cv2.estimateAffinePartial2D(
            pairs.moving, pairs.fixed, ransacReprojThreshold=_SEED_TOLERANCE_PX, maxIters=20_000
        )
        if matrix is None:
            return
        agree = inliers.ravel() > 0
        yield pairs[agree]
        pairs = pairs[~agree]


def _grow(fixed: View, moving: View, vessels: VesselPoints, seed: Pairs) -> _Grown | None:
    transform, model = fit(seed, "similarity").transform, "similarity"
    distances = np.linalg.norm(vessels.points[:, None] - seed.moving, axis=-1).min(axis=1)
    region, radius_px, whole_rounds = distances < _FIRST_RADIUS_PX / 2, _FIRST_RADIUS_PX, 0
    for _ in range(_ROUNDS):
        zooms = np.sqrt(np.maximum(np.linalg.det(transform.jacobian(vessels.points)), 0))
        shared = fixed.sees(transform(vessels.points))
        shared &= (zooms > _ZOOM_RANGE[0]) & (zooms < _ZOOM_RANGE[1])
        if np.count_nonzero(region & shared) < 8:
            return None
        pairs, likeness = vessel_pairs(moving, fixed, vessels, region & shared, transform)
        pairs = pairs[likeness > _ALIKE]
        if len(pairs) < 8:
            return None
        model = _richest_model(pairs, vessels.points[region & shared])
        fitted = fit_robustly(pairs, model, transform, _REACH_PX)
        transform = fitted.transform
        whole_rounds += bool(np.all(region[shared]))
        if whole_rounds == 2:
            break
        region |= (distances < radius_px) & (fitted.uncertainty_px(vessels.points) < _REACH_PX / 2)
        radius_px *= _GROWTH
    agreeing = int(np.sum(pairs.errors(transform) < _CLOSE_PX))
    return _Grown(transform, model, pairs, agreeing, agreeing / int(shared.sum()))


def _from_both_sides(fixed: View, moving: View, grown: _Grown) -> Pairs:
    """With the fixed image's vessels too, so that it matters little which image is which."""
    ours = grown.pairs
    back = fit(Pairs.of(grown.transform(ours.moving), ours.moving), grown.model).transform
    vessels = VesselPoints.of(fixed)
    shared = moving.sees(back(vessels.points))
    if shared.any():
        theirs, likeness = vessel_pairs(fixed, moving, vessels, shared, back)
        kept = likeness > _ALIKE
        ours = Pairs(
            np.concatenate([ours.moving, theirs.fixed[kept]]),
            np.concatenate([ours.fixed, theirs.moving[kept]]),
            np.concatenate([ours.directions, vessels.directions[shared][kept]]),
        )
    return ours[ours.errors(grown.transform) < _REACH_PX]


def _richest_model(pairs: Pairs, region: np.ndarray, sure_px: float = 1.5) -> str:
    """The one with the most parameters that the pairs fix all over the region."""
    for model in ("quadratic", "affine"):
        enough = len(pairs) >= MODELS[model].shape[1]
        if enough and np.quantile(fit(pairs, model).uncertainty_px(region), 0.95) < sure_px:
            return model
    return "similarity"


def _model_for_landmarks(moving: View, landmarks: Pairs) -> str:
    field = grid(moving.usable.shape).reshape(-1, 2)
    return _richest_model(landmarks, moving.to_image(field[moving.sees(field)]), sure_px=3)


def _conclude(
    fixed: View, moving: View, pairs: Pairs, model: str, agreement: float | None
) -> Registration:
    transform, centre_px = fit(pairs, model).transform, pairs.moving.mean(axis=0)
    field = grid(fixed.usable.shape).reshape(-1, 2)
    sources = transform.inverse(fixed.to_image(field[fixed.sees(field)]), centre_px)
    overlap = np.count_nonzero(moving.sees(moving.to_working(sources))) / max(len(sources), 1)
    residual_px = float(np.sqrt(np.mean(pairs.errors(transform) ** 2)))
    return Registration(transform, model, centre_px, residual_px, overlap, agreement)
