"""Turn a volume into flattened bands of outer retina at a fixed physical scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.prepare.filters import blur, connected_parts, flatten, grow, resize
from tf_retina.prepare.layers import ASCAN_UM, DEPTH_UM, find_rpe
from tf_retina.scans import Volume

# What a network is shown: bands, or whole B-scans as in De Silva et al.
PREPARATION, WHOLE_PREPARATION = "rpe_bands_1", "whole_bscans_1"
PREPARATIONS = PREPARATION, WHOLE_PREPARATION
WHOLE_ROWS = 512
ROWS_ABOVE_RPE, ROWS_BELOW_RPE = 48, 16
BAND_ROWS = ROWS_ABOVE_RPE + ROWS_BELOW_RPE

# Two A-scans to a vertical scan: 23 µm is about the lateral resolution.
ASCANS_PER_VERTICAL = 2
_RPE_GREY = 190


@dataclass(frozen=True)
class Bands:
    """A volume at the working scale.

    Attributes:
        pixels: (bscan, BAND_ROWS, ascan), 8 bit, with the RPE at one row and one brightness.
        bscans: (bscan, depth, ascan), the whole B-scans that the bands were cut from.
        rpe: (bscan, ascan) rows of `bscans`.
        gain: how much brighter `pixels` are than `bscans`.
    """

    pixels: np.ndarray
    bscans: np.ndarray
    rpe: np.ndarray
    gain: float = 1.0

    @property
    def blank(self) -> np.ndarray:
        """(bscan, ascan): True where the device stored next to no signal at the RPE."""
        peaks = self.pixels[:, ROWS_ABOVE_RPE - 20 : ROWS_ABOVE_RPE].max(axis=1)
        # Where most of a volume is in shadow, the gain has lifted the shadow too.
        strongest = np.percentile(self.bscans[:, ::4, ::4].max(axis=1), 97)
        return peaks < np.clip(0.2 * strongest * self.gain, 8, 255)

    @property
    def shaded(self) -> np.ndarray:
        """(bscan, ascan): True where the RPE and choroid are darker than on both sides."""
        deep = self.pixels[:, ROWS_ABOVE_RPE - 6 : ROWS_ABOVE_RPE + 8].mean(
            axis=1, dtype=np.float32
        )
        deep = blur(deep, 0, 1.5)
        beside = cv2.morphologyEx(deep, cv2.MORPH_CLOSE, np.ones((1, 35), np.uint8))
        return deep < 0.8 * beside

    def view(self, preparation: str) -> tuple[np.ndarray, np.ndarray]:
        """(bscan, depth, ascan) for a network, and the row of `bscans` at which each A-scan starts.

        Whole B-scans are filled up with black to WHOLE_ROWS, or cut down to it round the RPE.
        """
        if preparation == PREPARATION:
            return self.pixels, self.rpe - ROWS_ABOVE_RPE
        spare = max(self.bscans.shape[1] - WHOLE_ROWS, 0)
        top = int(np.clip(np.median(self.rpe) - 0.6 * WHOLE_ROWS, 0, spare))
        pixels = self.bscans[:, top : top + WHOLE_ROWS]
        filled = np.pad(pixels, ((0, 0), (0, WHOLE_ROWS - pixels.shape[1]), (0, 0)))
        return filled, np.full_like(self.rpe, top)


def prepare_bands(volume: Volume) -> Bands:
    bscans = to_working_scale(volume.bscans, volume.ascan_um, volume.depth_um)
    rpe = find_rpe(bscans)
    bands = np.stack(
        [
            flatten(bscan, line, ROWS_ABOVE_RPE, ROWS_BELOW_RPE)
            for bscan, line in zip(bscans, rpe, strict=True)
        ]
    )
    # One gain for the volume, so that a dark or failed B-scan still looks dark.
    rpe_grey = bands[:, ROWS_ABOVE_RPE - 6 : ROWS_ABOVE_RPE - 1, ::4].mean(axis=1)
    gain = _RPE_GREY / max(float(np.percentile(rpe_grey, 70)), 40)
    table = np.clip(np.arange(256) * gain, 0, 255).astype(np.uint8)
    return Bands(table[bands], bscans, rpe, gain)


def to_working_scale(bscans: np.ndarray, ascan_um: float, depth_um: float) -> np.ndarray:
    """Resampled B-scans, with white padding turned black."""
    _, depth, width = bscans.shape
    # Headers round the same depth sampling to 3.87 or 3.9; resampling that would only blur.
    if abs(depth_um / DEPTH_UM - 1) > 0.02:
        depth = round(depth * depth_um / DEPTH_UM)
    groups = max(1, round(width * ascan_um / ASCAN_UM / ASCANS_PER_VERTICAL))
    shape = depth, groups * ASCANS_PER_VERTICAL
    return np.stack([resize(_clear_padding(bscan), shape) for bscan in bscans])


def vertical_scans(bands: np.ndarray, step: int = ASCANS_PER_VERTICAL) -> np.ndarray:
    """Reslice (bscan, depth, ascan) to (vertical scan, depth, bscan), one every `step` A-scans."""
    total = sum(bands[..., i::step].astype(np.uint16) for i in range(step))
    return np.asarray(total // step).astype(np.uint8).transpose(2, 1, 0)


def _clear_padding(bscan: np.ndarray) -> np.ndarray:
    """Blacken the white wedges left by aligning a scan; they reach its top or bottom row."""
    white = 245
    if bscan[[0, -1]].max() < white:
        return bscan
    count, labels = connected_parts(bscan >= white)
    is_padding = np.zeros(count, bool)
    is_padding[labels[[0, -1]]] = True
    is_padding[0] = False
    return np.where(grow(is_padding[labels], 2), np.uint8(0), bscan)
