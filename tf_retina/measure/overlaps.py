"""Which lesions of one mask overlap which of another, on the same cells."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tf_retina.measure.lesions import Lesions

# Two lesions touch, rather than overlap, under this share of the smaller.
_MIN_OVERLAP = 0.2


def overlaps(first: Lesions, second: Lesions) -> sparse.coo_array:
    """(first, second): the size of what each two share."""
    _, ours, theirs = np.intersect1d(first.cells, second.cells, True, return_indices=True)
    pairs = first.owners[ours], second.owners[theirs]
    return sparse.csr_array((first.weights[ours], pairs), (len(first), len(second))).tocoo()


def families(first: Lesions, second: Lesions) -> list[tuple[list[int], list[int]]]:
    """Lesions that overlap, directly or through others; largest first on each side."""
    shared = overlaps(first, second)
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
