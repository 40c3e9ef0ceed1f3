"""From bands to an en face mask: both heads, their projections, then the CPN."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.card import ModelCard
from tf_retina.prepare.bands import ASCANS_PER_VERTICAL, vertical_scans
from tf_retina.scans import LESION, NO_LESION, NOT_GRADABLE

PRESENT, UNGRADABLE, LOST = range(3)
ANSWERS = 3
PROJECTION_CHANNELS = 2 * ANSWERS + 1

# The B-scan spacings that the vertical head and the CPN learn from. Further apart, or with
# only a few B-scans, neighbours say too little and the horizontal head answers alone.
BSCAN_UM_RANGE = (28.0, 270.0)
_MIN_BSCANS = 5

# Runs a named network on a batch and returns probabilities.
Run = Callable[[str, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Projections:
    """(bscan, ascan, ANSWERS) probabilities from each head."""

    horizontal: np.ndarray
    vertical: np.ndarray

    def stacked(self, bscan_um: float) -> np.ndarray:
        """The CPN's input: both as log probabilities, and the spacing of the B-scans."""
        logs = np.log(np.concatenate([self.horizontal, self.vertical], axis=-1) + 1e-3)
        spacing = np.full_like(logs[..., :1], np.log(np.clip(bscan_um, *BSCAN_UM_RANGE) / 90))
        return np.concatenate([logs, spacing], axis=-1)


def project(run: Run, bands: np.ndarray) -> Projections:
    vertical = run("vertical", vertical_scans(bands)[..., None]).transpose(1, 0, 2)
    return Projections(
        run("horizontal", bands[..., None]), vertical.repeat(ASCANS_PER_VERTICAL, axis=1)
    )


def predict_answers(run: Run, bands: np.ndarray, bscan_um: float) -> np.ndarray:
    """(bscan, ascan, ANSWERS) probabilities for (bscan, depth, ascan) bands."""
    if len(bands) < _MIN_BSCANS or bscan_um > BSCAN_UM_RANGE[1]:
        return run("horizontal", bands[..., None])
    return run("cpn", project(run, bands).stacked(bscan_um)[None])[0]


def to_mask(answers: np.ndarray, card: ModelCard, *, ascans: int, ascan_um: float) -> np.ndarray:
    """Decide each of the scan's own A-scans, and drop loss that is nowhere wide enough."""
    answers = cv2.resize(answers, (ascans, len(answers)), interpolation=cv2.INTER_LINEAR)
    gradable = answers[..., UNGRADABLE] < 0.5
    lost = answers[..., LOST] >= card.threshold * (answers[..., LOST] + answers[..., PRESENT])
    lost = (lost & gradable).astype(np.uint8)

    count, lesions = cv2.connectedComponents(lost)
    run = np.ones((1, max(1, round(card.min_lesion_um / ascan_um))), np.uint8)
    wide_enough = np.zeros(count, bool)
    wide_enough[lesions[cv2.erode(lost, run, borderValue=(0,)) > 0]] = True
    # Loss beside something unseen is cut short by it; a speck there is unseen too, not present.
    unseen = np.zeros(count, bool)
    unseen[lesions[cv2.dilate((~gradable).astype(np.uint8), np.ones((1, 3), np.uint8)) > 0]] = True
    values = np.select([wide_enough, unseen], [LESION, NOT_GRADABLE], NO_LESION)
    values[0] = NO_LESION
    return np.where(gradable, values[lesions], NOT_GRADABLE).astype(np.uint8)
