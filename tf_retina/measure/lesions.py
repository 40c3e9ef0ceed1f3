"""The separate lesions of a mask, which is mostly empty."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np


def number_lesions(lesions: np.ndarray) -> np.ndarray:
    """The 4-connected parts of (y, x) booleans, from 1, and 0 elsewhere."""
    return cv2.connectedComponents(lesions.view(np.uint8), connectivity=4)[1]


@dataclass(frozen=True)
class Lesions:
    """Lesions, numbered from 0.

    Attributes:
        cells: rising indices into the flattened mask. `places`, `owners` and `weights` give each
            one's (y, x), its lesion and its size.
    """

    cells: np.ndarray
    places: tuple[np.ndarray, np.ndarray]
    owners: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray, row_weights: np.ndarray | None = None) -> "Lesions":
        """From `number_lesions`, even if some are gone, and the size of a cell in each row."""
        cells = np.flatnonzero(numbers > 0)
        own = numbers.take(cells).astype(np.intp)
        owners = np.cumsum(np.bincount(own) > 0)[own] - 1
        places = np.divmod(cells, numbers.shape[1])
        weights = np.ones(len(cells)) if row_weights is None else row_weights[places[0]]
        return cls(cells, places, owners, weights)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.owners, self.weights)

    @cached_property
    def centres(self) -> np.ndarray:
        """(lesion, 2) centroids, in cells."""
        return np.stack([self.means(along) for along in self.places], axis=1)

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each lesion, of a value at each of `cells`."""
        return np.bincount(self.owners, values) / np.bincount(self.owners)

    def centred_in(self, where: np.ndarray) -> np.ndarray:
        return where[tuple(np.rint(self.centres).astype(int).T)]

    def boxes(self, margin_px: int = 0) -> list[tuple[slice, slice]]:
        order, counts = np.argsort(self.owners, kind="stable"), np.bincount(self.owners)
        starts = np.cumsum(counts) - counts
        sides = [
            map(
                slice,
                (np.minimum.reduceat(along[order], starts) - margin_px).clip(0).tolist(),
                (np.maximum.reduceat(along[order], starts) + margin_px + 1).tolist(),
            )
            for along in self.places
        ]
        return list(zip(*sides, strict=True))
