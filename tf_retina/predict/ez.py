"""From bands to an en face mask: both heads, their projections, then the CPN."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.card import ModelCard
from tf_retina.predict.model import Model
from tf_retina.prepare.bands import Bands, vertical_scans
from tf_retina.prepare.filters import connected_parts, stretch
from tf_retina.prepare.layers import ASCAN_UM
from tf_retina.scans import LESION, MIN_GRADABLE_SHARE, NO_LESION, NOT_GRADABLE, Volume

PRESENT, UNGRADABLE, LOST = range(3)
ANSWERS = 3
PROJECTION_CHANNELS = 2 * ANSWERS + 1

# The B-scan spacings that the vertical head and the CPN learn from. Further apart, or with
# only a few B-scans, neighbours say too little and the horizontal head answers alone.
BSCAN_UM_RANGE = (28.0, 270.0)
_MIN_BSCANS = 5
# These scale the CPN's input.
LOG_FLOOR, USUAL_BSCAN_UM = 1e-3, 90.0
# Peripapillary atrophy reaches about this far from a disc, which is at least this broad.
_FRINGE_UM, _BROAD_UM = 600, 400
_SURE = 0.9


@dataclass(frozen=True)
class Projections:
    """(bscan, ascan, ANSWERS) probabilities from each head."""

    horizontal: np.ndarray
    vertical: np.ndarray

    def stacked(self, bscan_um: float) -> np.ndarray:
        """The CPN's input: both as log probabilities, and the spacing of the B-scans."""
        logs = np.log(np.concatenate([self.horizontal, self.vertical], axis=-1) + LOG_FLOOR)
        relative = np.clip(bscan_um, *BSCAN_UM_RANGE) / USUAL_BSCAN_UM
        spacing = np.full_like(logs[..., :1], np.log(relative))
        return np.concatenate([logs, spacing], axis=-1)


def project(model: Model, scans: np.ndarray, bscan_um: float) -> Projections:
    """Both heads' answers for (bscan, depth, ascan) prepared B-scans."""
    step = model.card.design.vertical_step
    across = stretch(vertical_scans(scans, step), vertical_length(model.card, len(scans), bscan_um))
    vertical = stretch(model.run("vertical", across[..., None]).transpose(2, 0, 1), len(scans))
    return Projections(model.run("horizontal", scans[..., None]), vertical.T.repeat(step, axis=1))


def vertical_length(card: ModelCard, bscans: int, bscan_um: float) -> int:
    """Columns in a vertical scan. A Mask R-CNN's are interpolated, to as fine as they are apart."""
    if card.architecture == "compact":
        return bscans
    return max(1, round(np.float32(bscans) * np.float32(bscan_um) / np.float32(vertical_um(card))))


def vertical_um(card: ModelCard) -> float:
    return ASCAN_UM * card.design.vertical_step


def window_px(card: ModelCard, head: str) -> int:
    """The width of the scans that a head learns from; as many µm in either direction."""
    if head == "horizontal":
        return card.design.crop_px
    return (
        12 if card.architecture == "compact" else card.design.crop_px // card.design.vertical_step
    )


def can_combine(bscans: int, bscan_um: float) -> bool:
    return (bscans >= _MIN_BSCANS) & (bscan_um <= BSCAN_UM_RANGE[1])


def predict_answers(model: Model, scans: np.ndarray, bscan_um: float) -> np.ndarray:
    """(bscan, ascan, ANSWERS) probabilities for (bscan, depth, ascan) prepared B-scans."""
    if "cpn" in model.card.networks and can_combine(len(scans), bscan_um):
        return model.run("cpn", project(model, scans, bscan_um).stacked(bscan_um)[None])[0]
    return model.run("horizontal", scans[..., None])


def to_mask(answers: np.ndarray, bands: Bands, card: ModelCard, volume: Volume) -> np.ndarray:
    """Decide each of the scan's own A-scans, then apply three rules to each connected loss.

    One that is nowhere `min_lesion_um` wide is dropped. One that only fringes something unseen,
    as atrophy fringes the disc, is not gradable; nor is one that lies mostly in a vessel's shadow.
    """
    answers, blank, shaded = (
        cv2.resize(layer.astype(np.float32), volume.shape[::-1], interpolation=cv2.INTER_LINEAR)
        for layer in (answers, bands.blank, bands.shaded)
    )
    unseen = np.maximum(answers[..., UNGRADABLE], blank) >= 0.5
    unseen[np.mean(~unseen, axis=1) < MIN_GRADABLE_SHARE] = True
    lost = answers[..., LOST] >= card.threshold * (answers[..., LOST] + answers[..., PRESENT])
    lost &= ~unseen
    count, lesions = connected_parts(lost)

    def reaches(where: np.ndarray) -> np.ndarray:
        """For each lesion, whether any of it lies there."""
        return np.bincount(lesions[where > 0], minlength=count) > 0

    def box(height_um: float, width_um: float) -> np.ndarray:
        rows = 1 if volume.is_line else 2 * round(height_um / volume.bscan_um / 2) + 1
        return np.ones((rows, 2 * round(width_um / volume.ascan_um / 2) + 1), np.uint8)

    run = np.ones((1, max(1, round(card.min_lesion_um / volume.ascan_um))), np.uint8)
    wide = reaches(cv2.erode(lost.view(np.uint8), run, borderValue=(0,)))
    touches = reaches(cv2.dilate(unseen.view(np.uint8), np.ones((3, 3), np.uint8)))
    broad = cv2.morphologyEx(unseen.view(np.uint8), cv2.MORPH_OPEN, box(_BROAD_UM, _BROAD_UM))
    # The scan may end just inside the disc. A longer run is broad already, or a failed B-scan.
    side = round(_BROAD_UM / volume.ascan_um)
    for edge in (np.s_[:, :side], np.s_[:, : -side - 1 : -1]):
        runs = np.logical_and.accumulate(unseen[edge], axis=1)
        broad[edge][runs & ~runs[:, -1:]] = 1
    leaves = reaches(cv2.dilate(broad, box(2 * _FRINGE_UM, 2 * _FRINGE_UM)) == 0)
    in_shadow = np.bincount(lesions.ravel(), shaded.ravel() - 0.5) > 0
    doubtful = in_shadow | (touches & ~(wide & leaves))
    values = np.select([doubtful, wide], [NOT_GRADABLE, LESION], NO_LESION)
    values[0] = NO_LESION
    mask = np.where(unseen, NOT_GRADABLE, values[lesions]).astype(np.uint8)
    mask[_unsure_islands(mask == NO_LESION, answers[..., PRESENT])] = NOT_GRADABLE
    return mask


def _unsure_islands(present: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Patches of EZ that are nowhere clearly seen: inside loss, debris can pass for the band."""
    count, islands = connected_parts(present)
    sure = np.bincount(islands[probability >= _SURE], minlength=count) > 0
    return present & ~sure[islands]
