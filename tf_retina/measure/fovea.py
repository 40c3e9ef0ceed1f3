"""Find the fovea on OCT, as the pit in the retina's thickness."""

import cv2
import numpy as np

from tf_retina.prepare.filters import blur, connected_parts, resize
from tf_retina.scans import Point, Volume

_STEP_UM = 40.0
# Where the retina round the fovea has collapsed, the rim is nearer or further than usual.
_RIMS_UM = 500, 850, 1500
_MIN_DEPTH_UM, _FLOOR_UM = 22, 15
_AIM_UM = 1500


def find_fovea(thickness_um: np.ndarray, gradable: np.ndarray, volume: Volume) -> Point | None:
    """The middle of the likeliest dip that has a rim on every side; None if there is none.

    Args:
        thickness_um: (bscan, any number of evenly spaced columns).
        gradable: (bscan, ascan). Leaving out the rest keeps the disc's cup from being the pit.

    Returns:
        (bscan, ascan).
    """
    y_um = np.arange(0, volume.bscan_y_um[-1] + 1, _STEP_UM)
    rows = np.interp(y_um, volume.bscan_y_um, np.arange(len(gradable)))
    columns = max(1, round(volume.shape[1] * volume.ascan_um / _STEP_UM))
    seen = resize(gradable.astype(np.float32), (len(gradable), columns))
    weighted = seen * resize(thickness_um, seen.shape)
    weighted, seen = (blur(_between_rows(layer, rows), 2.5, 2.5) for layer in (weighted, seen))
    thickness = np.where(seen > 0.5, weighted / np.maximum(seen, 0.5), np.nan)

    rims = [_rim(thickness, distance_um) for distance_um in _RIMS_UM]
    depth_um = np.nan_to_num(np.fmax.reduce(rims) - thickness)
    # A patch of collapsed retina is a dip too, but a macular scan is aimed at the fovea.
    down, across = (np.arange(side) - (side - 1) / 2 for side in depth_um.shape)
    aim = np.exp(-0.5 * (np.hypot(down[:, None], across) * _STEP_UM / _AIM_UM) ** 2)
    _, _, _, (x, y) = cv2.minMaxLoc(depth_um * aim)
    deepest = depth_um[y, x]
    if deepest < _MIN_DEPTH_UM:
        return None
    floor = np.nan_to_num(thickness[y, x] + min(0.5 * deepest, _FLOOR_UM) - thickness).clip(0)
    _, pits = connected_parts((floor > 0) & (depth_um > 0))
    pit = pits == pits[y, x]
    row, column = np.average(np.argwhere(pit), axis=0, weights=floor[pit])
    ascan = (column + 0.5) * volume.shape[1] / columns - 0.5
    return float(np.interp(row, np.arange(len(rows)), rows)), float(ascan)


def _between_rows(layer: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(rows, np.arange(len(layer)), column) for column in layer.T], axis=1)


def _rim(thickness: np.ndarray, distance_um: float) -> np.ndarray:
    """The lowest the retina stands at this distance. Left and right must both be seen."""
    reach = round(distance_um / _STEP_UM)
    padded = np.pad(thickness, reach, constant_values=np.nan)
    height, width = thickness.shape

    def toward(angle: float) -> np.ndarray:
        top, left = (reach + round(reach * part) for part in (np.sin(angle), np.cos(angle)))
        return padded[top : top + height, left : left + width]

    around = np.fmin.reduce([toward(angle) for angle in np.arange(8) * np.pi / 4])
    return np.minimum(around, np.minimum(toward(0), toward(np.pi)))
