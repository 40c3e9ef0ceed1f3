"""Reasons to give no numbers for a scan. The networks would answer anything, so rules decide."""

import cv2
import numpy as np

from tf_retina.prepare.bands import Bands
from tf_retina.prepare.filters import blur, disk, flatten, resize
from tf_retina.prepare.fundus import LANDMARK_UM, PreparedFundus
from tf_retina.prepare.layers import DEPTH_UM
from tf_retina.scans import MIN_GRADABLE_SHARE, NOT_GRADABLE, AnyScan, FundusImage, Point, Volume

DISC_CENTRED = "it seems centred on the optic disc, not the macula; if not, give --fovea"

_LAYERED = 2.0
# The least brightness of the fovea and of the disc's surround: in infrared; in a grey photograph.
_REFLECTANCE = (0.8, 1.08), (0.6, 1.12), (0.5, 1.4)
# A disc with its margin is this wide. With a fovea this near, it is a floater or a scar.
_DISC_UM, _BY_THE_DISC_UM = (1100, 3400), 1000
_CENTRED_UM = 1200
_CIRCLE_UM, _BUNDLE_UM = 9000, 90
_LIT_SHARE = 0.6


def why_mostly_unseen(mask: np.ndarray) -> str | None:
    if np.count_nonzero(mask != NOT_GRADABLE) >= MIN_GRADABLE_SHARE * mask.size:
        return None
    return "nothing is gradable: it is blank, shadowed, upside down or not a retina at this scale"


def why_not_autofluorescence(
    image: FundusImage, prepared: PreparedFundus, fovea_px: Point | None
) -> str | None:
    if image.light:
        return f"its header says that it is {image.light}, not autofluorescence"
    grey = resize(prepared.plain, prepared.coarse.shape)
    inside = cv2.erode(resize(prepared.imaged.view(np.uint8), grey.shape), disk(4)) > 0
    if not inside.any():
        return None
    down, across = (np.abs(slope)[inside].mean() for slope in np.gradient(blur(grey, 1, 1)))
    if down > _LAYERED * across:
        return "it has layers like a B-scan, and is not autofluorescence"
    middle = np.divide(grey.shape, 2)
    fovea = middle if fovea_px is None else np.multiply(fovea_px, grey.shape) / image.shape
    if _is_reflectance(grey, inside, fovea):
        return "it looks like infrared or other reflectance, not autofluorescence"
    return None


def is_disc_centred(scan: AnyScan, mask: np.ndarray, fovea_px: Point | None) -> bool:
    """Something unseen, of a disc's size, lies in the middle, and no fovea lies by it."""
    y_um, x_um = scan.axes_um
    if scan.fovea_px or x_um[-1] > 11_000:
        return False
    middle_um = y_um[-1] / 2, x_um[-1] / 2
    row, column = (
        int(np.abs(a - at).argmin()) for a, at in zip((y_um, x_um), middle_um, strict=True)
    )
    reach = round(_CENTRED_UM / x_um[1])
    unseen = (mask == NOT_GRADABLE).view(np.uint8)
    near = unseen[np.abs(y_um - y_um[row]) <= _CENTRED_UM, max(0, column - reach) : column + reach]
    if not near.any():
        return False
    unseen = cv2.morphologyEx(unseen, cv2.MORPH_OPEN, np.ones((1, reach // 2), np.uint8))
    # A B-scan that failed would join the disc to both edges.
    unseen[unseen.all(axis=1)] = 0
    _, _, boxes, centres = cv2.connectedComponentsWithStats(unseen)
    for (_, top, width, height, _), (x_px, y_px) in zip(boxes[1:], centres[1:], strict=True):
        centre_um = np.array(scan.to_um((y_px, x_px)))
        tall_um = y_um[top + height - 1] - y_um[top]
        is_round = _DISC_UM[0] <= width * x_um[1] <= _DISC_UM[1] and tall_um >= min(700, y_um[-1])
        if is_round and np.hypot(*centre_um - middle_um) <= _CENTRED_UM:
            return not fovea_px or np.hypot(*centre_um - scan.to_um(fovea_px)) > _BY_THE_DISC_UM
    return False


def is_circle(volume: Volume, bands: Bands, thickness: np.ndarray) -> bool:
    """A picture of one is long, and has a thick bundle of nerve fibres in each half."""
    if not volume.is_line or volume.fovea_px or volume.axes_um[1][-1] < _CIRCLE_UM:
        return False
    bscan, rpe = bands.bscans[0], bands.rpe[0]
    inner = blur(flatten(bscan, rpe - thickness[0], 0, 60), 1, 4)[4:]
    bright = inner > 0.72 * np.median(flatten(bscan, rpe, 6, 0).mean(axis=0))
    halves_um = np.array_split(np.cumprod(bright, axis=0).sum(axis=0) * DEPTH_UM, 2)
    return all(np.percentile(half, 80) > _BUNDLE_UM for half in halves_um)


def is_mostly_shadow(mask: np.ndarray, imaged: np.ndarray, fovea_px: Point | None) -> bool:
    """With no fovea to vouch for it, what is left between broad shadows may be noise."""
    return not fovea_px and np.mean(mask != NOT_GRADABLE) < _LIT_SHARE * imaged.mean()


def _is_reflectance(grey: np.ndarray, inside: np.ndarray, fovea: np.ndarray) -> bool:
    """Autofluorescence is dark at the fovea, and toward the disc. Reflectance is neither."""
    places = np.indices(grey.shape)
    down_um, across_um = np.abs(places - fovea[:, None, None]) * LANDMARK_UM
    from_fovea_um = np.hypot(down_um, across_um)
    may_be_disc = inside & (np.abs(from_fovea_um - 4500) < 1100) & (down_um < 0.55 * across_um)
    # Bright or dark, the disc is where the vessels crowd.
    logs = np.log(grey + np.float32(8))
    busy = blur(np.abs(logs - cv2.medianBlur(logs, 5)) * inside, 8, 8) / (blur(inside, 8, 8) + 0.1)
    disc = np.unravel_index(np.argmax(busy * may_be_disc), grey.shape)
    from_disc_um = np.hypot(places[0] - disc[0], places[1] - disc[1]) * LANDMARK_UM
    zones = (
        (from_fovea_um < 600, 20),
        (np.abs(from_fovea_um - 2250) < 750, 60),
        (from_disc_um < 1500, 80),
        (np.abs(from_disc_um - 2750) < 750, 60),
    )
    if not (may_be_disc.any() and all(np.any(zone & inside) for zone, _ in zones)):
        return False
    centre, macula, near_disc, beyond = (np.percentile(grey[z & inside], q) + 1 for z, q in zones)
    # Atrophy can darken the whole macula.
    macula = max(macula, 0.75 * np.percentile(grey[inside], 90))
    glow = near_disc / max(macula, beyond)
    return any(centre > share * macula and glow > least for share, least in _REFLECTANCE)
