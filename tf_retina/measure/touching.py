"""Our rule for what is one fleck, shared by the simulator's labels and the predictions."""

import cv2
import numpy as np

from tf_retina.measure.lesions import Lesions, number_lesions


def separate_flecks(
    flecks: np.ndarray, cores: np.ndarray, *, um_per_px: float, min_diameter_um: float
) -> np.ndarray:
    """Cut flecks apart between their bright cores, and drop specks.

    The cut is a gap one pixel wide, so the flecks of any mask are its 4-connected parts.

    Args:
        flecks: (y, x) booleans, True above half of a fleck's peak.
        cores: (y, x) booleans, True near a peak.
    """
    kept, numbers = np.zeros_like(flecks), number_lesions(flecks)
    least_px = np.pi / 4 * (min_diameter_um / um_per_px) ** 2
    for number, box in enumerate(Lesions.of(numbers).boxes(), 1):
        fleck = numbers[box] == number
        pieces = number_lesions(fleck & ~_cut(fleck, cores[box] & fleck))
        kept[box] |= (pieces > 0) & (np.bincount(pieces.ravel()) >= least_px)[pieces]
    return kept


def count_flecks(flecks: np.ndarray) -> int:
    return int(number_lesions(flecks).max())


def _cut(fleck: np.ndarray, cores: np.ndarray) -> np.ndarray:
    """The fleck's pixels whose lower or right neighbour is nearer to another core."""
    cut = np.zeros_like(fleck)
    if cv2.connectedComponents(cores.astype(np.uint8))[0] > 2:
        _, nearest = cv2.distanceTransformWithLabels((~cores).astype(np.uint8), cv2.DIST_L2, 5)
        cut[:-1] |= (nearest[:-1] != nearest[1:]) & fleck[1:]
        cut[:, :-1] |= (nearest[:, :-1] != nearest[:, 1:]) & fleck[:, 1:]
    return cut & fleck
