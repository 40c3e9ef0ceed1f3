"""The separate lesions of a mask, and which of them overlap those of another on the same cells."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tf_retina.scans import LESION

# Two lesions touch, rather than overlap, under this share of the smaller.
_MIN_OVERLAP = 0.2


def number_lesions(mask: np.ndarray) -> np.ndarray:
    """The 4-connected parts, from 1. In float32, which can be resampled."""
    parts = cv2.connectedComponents((mask == LESION).view(np.uint8), connectivity=4)[1]
    return parts.astype(np.float32)


@dataclass(frozen=True)
class Lesions:
    """Lesions, numbered from 0.

    Attributes:
        cells: rising indices into the flattened mask; `owners` and `weights` go with them.
        centres: (lesion, 2) centroids, in cells.
    """

    cells: np.ndarray
    owners: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    centres: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray, row_weights: np.ndarray) -> "Lesions":
        """From `number_lesions`, and the size of a cell in each row."""
        cells = np.flatnonzero(numbers > 0)
        owners = np.unique(numbers.ravel()[cells], return_inverse=True)[1]
        places = np.divmod(cells, numbers.shape[1])
        weights = row_weights[places[0]]
        centres = np.stack([np.bincount(owners, at) / np.bincount(owners) for at in places], axis=1)
        return cls(cells, owners, weights, np.bincount(owners, weights), centres)

    def __len__(self) -> int:
        return len(self.sizes)

    def centred_in(self, where: np.ndarray) -> np.ndarray:
        return where[tuple(np.rint(self.centres).astype(int).T)]

    def overlaps(self, other: "Lesions") -> sparse.coo_array:
        """(ours, theirs): the size of what each two share."""
        _, ours, theirs = np.intersect1d(self.cells, other.cells, True, return_indices=True)
        pairs = self.owners[ours], other.owners[theirs]
        return sparse.csr_array((self.weights[ours], pairs), (len(self), len(other))).tocoo()


def families(first: Lesions, second: Lesions) -> list[tuple[list[int], list[int]]]:
    """Lesions that overlap, directly or through others; largest first on each side."""
    shared = first.overlaps(second)
    linked = shared.data >= _MIN_OVERLAP * np.minimum(
        first.sizes[shared.row], second.sizes[shared.col]
    )
    links = shared.row[linked], len(first) + shared.col[linked]
    graph = sparse.coo_array((shared.data[linked], links), (len(first) + len(second),) * 2)
    count, family_of = connected_components(graph, directed=False)
    found: list[tuple[list[int], list[int]]] = [([], []) for _ in range(count)]
    for side, (lesions, start) in enumerate(((first, 0), (second, len(first)))):
        for lesion in np.argsort(-lesions.sizes, kind="stable").tolist():
            found[family_of[start + lesion]][side].append(lesion)
    return found
