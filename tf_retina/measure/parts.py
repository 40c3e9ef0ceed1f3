"""The 4-connected parts of a mask, which is mostly empty."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Parts:
    """Parts, numbered from 0 in the order of their first pixels.

    Attributes:
        labels: (y, x); a part's number plus one, and 0 elsewhere.
        cells: rising indices into the flattened mask; `owners` gives each one's part.
    """

    labels: np.ndarray
    cells: np.ndarray
    owners: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray) -> "Parts":
        cells = np.flatnonzero(mask)
        labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1]
        owners = labels.take(cells) - 1
        return cls(labels, cells, owners, np.bincount(owners))

    @property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        return np.divmod(self.cells, self.labels.shape[1])

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each part, of a value at each of `cells`."""
        return np.bincount(self.owners, values) / self.sizes

    def boxes(self, margin_px: int = 0) -> list[tuple[slice, slice]]:
        order, starts = np.argsort(self.owners, kind="stable"), np.cumsum(self.sizes) - self.sizes
        sides = [
            map(
                slice,
                (np.minimum.reduceat(along[order], starts) - margin_px).clip(0).tolist(),
                (np.maximum.reduceat(along[order], starts) + margin_px + 1).tolist(),
            )
            for along in self.places
        ]
        return list(zip(*sides, strict=True))
