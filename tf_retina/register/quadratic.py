"""The 12-parameter quadratic map of a curved retina (Can et al., 2002), and its simpler forms."""

from dataclasses import dataclass

import numpy as np

# Each model, as the ways in which it may change the twelve coefficients. Those of y come first,
# for 1, y, x, y², yx and x².
_EACH = np.eye(12)
MODELS = {
    "similarity": np.stack([_EACH[0], _EACH[6], _EACH[1] + _EACH[8], _EACH[2] - _EACH[7]], axis=1),
    "affine": _EACH[:, [0, 1, 2, 6, 7, 8]],
    "quadratic": _EACH,
}
# Coordinates are divided by this, which keeps the equations well conditioned.
_UNIT_PX = 1000.0


@dataclass(frozen=True)
class Quadratic:
    """`coefficients` is (2, 6), for `terms`."""

    coefficients: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return terms(points) @ self.coefficients.T

    def jacobian(self, points: np.ndarray) -> np.ndarray:
        """(..., 2, 2). A central difference is exact for a quadratic."""
        return np.stack([self(points + h) - self(points - h) for h in np.eye(2) / 2], axis=-1)

    def inverse(self, points: np.ndarray, start: np.ndarray) -> np.ndarray:
        """By Newton's method, from a point where the map is sound. NaN where it finds none."""
        found = np.broadcast_to(start, points.shape).astype(float)
        for _ in range(8):
            (a, b), (c, d) = np.moveaxis(self.jacobian(found), (-2, -1), (0, 1))
            y, x = np.moveaxis(points - self(found), -1, 0)
            determinant = np.maximum(a * d - b * c, 1e-3)
            found += np.stack([d * y - b * x, a * x - c * y], axis=-1) / determinant[..., None]
        return np.where(
            np.abs(self(found) - points).max(axis=-1, keepdims=True) < 0.01, found, np.nan
        )

    def in_pixels(self) -> np.ndarray:
        """The coefficients of 1, y, x, y², yx and x², with both in pixels."""
        return self.coefficients / _UNIT_PX ** np.array([0, 1, 1, 2, 2, 2])


@dataclass(frozen=True)
class Pairs:
    """Points that are the same place in two images.

    Attributes:
        directions: (pair, 2, 2) weights. A point on a straight vessel is sure only across it.
    """

    moving: np.ndarray
    fixed: np.ndarray
    directions: np.ndarray

    @classmethod
    def of(cls, moving: np.ndarray, fixed: np.ndarray) -> "Pairs":
        return cls(moving, fixed, np.broadcast_to(np.eye(2), (len(moving), 2, 2)))

    def __len__(self) -> int:
        return len(self.moving)

    def __getitem__(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(self.moving[chosen], self.fixed[chosen], self.directions[chosen])

    def errors(self, transform: Quadratic) -> np.ndarray:
        gaps = transform(self.moving) - self.fixed
        return np.sqrt(np.maximum(np.einsum("ni,nij,nj->n", gaps, self.directions, gaps), 0))


@dataclass(frozen=True)
class Fit:
    """`covariance` is of the twelve coefficients."""

    transform: Quadratic
    covariance: np.ndarray

    def uncertainty_px(self, points: np.ndarray) -> np.ndarray:
        """The standard error of where each point is sent."""
        both = self.covariance[:6, :6] + self.covariance[6:, 6:]
        return np.sqrt(np.maximum(np.sum(terms(points) @ both * terms(points), axis=-1), 0))


def terms(points: np.ndarray) -> np.ndarray:
    y, x = np.moveaxis(points / _UNIT_PX, -1, 0)
    return np.stack([np.ones_like(y), y, x, y * y, y * x, x * x], axis=-1)


def fit(pairs: Pairs, model: str, weights: np.ndarray | None = None) -> Fit:
    """Weighted least squares. The covariance is for errors of one pixel."""
    directions = pairs.directions if weights is None else pairs.directions * weights[:, None, None]
    rows, basis = terms(pairs.moving), MODELS[model]
    weighted = (directions[:, :, None, :] * rows[:, None, :, None]).reshape(len(rows), 12, 2)
    normal = np.tensordot(weighted, rows, (0, 0)).reshape(12, 12)
    right = np.einsum("nij,nj->i", weighted, pairs.fixed)
    covariance = basis @ np.linalg.pinv(basis.T @ normal @ basis, hermitian=True) @ basis.T
    return Fit(Quadratic((covariance @ right).reshape(2, 6)), covariance)


def fit_robustly(pairs: Pairs, model: str, start: Quadratic, reach_px: float) -> Fit:
    """Tukey's biweight, narrowing from `reach_px` to what the pairs' own spread allows."""
    transform = start
    for _ in range(5):
        errors = pairs.errors(transform)
        fitted = fit(pairs, model, np.maximum(1 - (errors / reach_px) ** 2, 1e-3) ** 2)
        transform = fitted.transform
        spread = 1.5 * np.median(pairs.errors(transform))
        reach_px = float(np.clip(4 * spread, reach_px / 2, reach_px))
        reach_px = max(reach_px, 1.0)
    return fitted
