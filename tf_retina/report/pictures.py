"""The pictures stored with each result, and where things lie on them."""

import io
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from PIL import Image

from tf_retina.prepare.bands import ROWS_ABOVE_RPE, Bands
from tf_retina.prepare.filters import resize
from tf_retina.prepare.fundus import PreparedFundus
from tf_retina.scans import LESION, NOT_GRADABLE, FundusImage, Point, Volume

PICTURE_FILE = "picture.jpg"
OVERLAY_FILE = "overlay.png"

_MAP_UM = 12.0
_FUNDUS_PX = 1024
# Clear, not gradable, lesion, lesion's outline; as in the page's legend.
_PALETTE = bytes([0, 0, 0, 0, 96, 140, 205, 120, 255, 140, 26, 95, 255, 160, 40, 255])


@dataclass(frozen=True)
class Pictures:
    """Encoded files by name, and their layout in µm from the top left corner.

    Attributes:
        strips_um: for OCT, the borders between B-scans.
        runs: for OCT, each B-scan's [first, end, mask value] of what is lost or not gradable.
    """

    files: dict[str, bytes]
    width_um: float
    height_um: float
    fovea_um: Point | None
    angle_rad: float = 0.0
    strips_um: list[float] | None = None
    runs: list[list[list[int]]] | None = None


def bscan_file(index: int) -> str:
    return f"bscans/{index:04d}.jpg"


def fundus_pictures(image: FundusImage, prepared: PreparedFundus, mask: np.ndarray) -> Pictures:
    height_um, width_um = (side * image.um_per_px for side in mask.shape)
    shape = tuple(max(1, round(side * _FUNDUS_PX / max(mask.shape))) for side in mask.shape)
    # Nothing outside the field is shown, so no text that was written there can be.
    picture = resize(prepared.plain * prepared.imaged, shape)
    files = {PICTURE_FILE: to_jpeg(picture), OVERLAY_FILE: _overlay(mask, shape, filled=False)}
    fovea_um = image.fovea_px and (
        (image.fovea_px[0] + 0.5) * image.um_per_px,
        (image.fovea_px[1] + 0.5) * image.um_per_px,
    )
    return Pictures(files, width_um, height_um, fovea_um)


def volume_pictures(
    volume: Volume, bands: Bands, thickness: np.ndarray, mask: np.ndarray
) -> Pictures:
    """An en face view at the EZ's depth, and every B-scan cut down to its retina."""
    width_um = volume.shape[1] * volume.ascan_um
    edges_um = volume.strip_edges_um
    strips_um = edges_um - edges_um[0]
    files = {bscan_file(i): to_jpeg(bscan) for i, bscan in enumerate(_retinas(bands, thickness))}
    if not volume.is_line:
        centres_um = np.arange(_MAP_UM / 2, max(strips_um[-1], _MAP_UM), _MAP_UM)
        rows = np.searchsorted(strips_um[1:-1], centres_um)
        shape = len(rows), round(width_um / _MAP_UM)
        slab = bands.pixels[:, ROWS_ABOVE_RPE - 18 : ROWS_ABOVE_RPE - 9].mean(axis=1)
        # Darkened, so that the white grid shows on it.
        files[PICTURE_FILE] = to_jpeg(resize((slab**2 / 255).astype(np.uint8)[rows], shape))
        files[OVERLAY_FILE] = _overlay(mask[rows], shape, filled=True)
    fovea_um = None
    if volume.fovea_px is not None:
        y_um, x_um = volume.to_um(volume.fovea_px)
        fovea_um = float(y_um - edges_um[0]), x_um + volume.ascan_um / 2
    return Pictures(
        files,
        width_um,
        float(strips_um[-1]),
        fovea_um,
        volume.angle_rad,
        strips_um.round(4).tolist(),
        [_runs(row) for row in mask],
    )


def _retinas(bands: Bands, thickness: np.ndarray) -> list[np.ndarray]:
    """Crops of one height, so that the page stays still while stepping through them."""
    tops = (bands.rpe - thickness).min(axis=1) - 20
    bottoms = bands.rpe.max(axis=1) + 60
    depth = bands.bscans.shape[1]
    height = int(np.clip(np.max(bottoms - tops), 1, depth))
    starts = np.clip(bottoms - height, 0, depth - height).astype(int)
    return [bscan[top : top + height] for bscan, top in zip(bands.bscans, starts, strict=True)]


def _runs(row: np.ndarray) -> list[list[int]]:
    borders = [0, *(np.flatnonzero(np.diff(row)) + 1).tolist(), len(row)]
    return [[first, end, int(row[first])] for first, end in pairwise(borders) if row[first]]


def _overlay(mask: np.ndarray, shape: tuple[int, ...], *, filled: bool) -> bytes:
    """Flecks are outlined from outside and left unfilled, so that each can still be judged."""
    mask = cv2.resize(mask, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)
    lesion = (mask == LESION).view(np.uint8)
    colours = (mask == NOT_GRADABLE) + np.uint8(2 * filled) * lesion
    colours[cv2.dilate(lesion, np.ones((3, 3), np.uint8)) > lesion] = 3
    return to_overlay(colours, _PALETTE)


def to_overlay(colours: np.ndarray, palette: bytes) -> bytes:
    picture = Image.fromarray(colours)
    picture.putpalette(palette, "RGBA")
    encoded = io.BytesIO()
    picture.save(encoded, "PNG", compress_level=3)
    return encoded.getvalue()


def to_jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 78])[1].tobytes()
