"""What every OCT reader returns, and the geometry and grey levels that they share."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from tf_retina.errors import RetinaError
from tf_retina.io.images import MIN_SIDE_PX
from tf_retina.options import Order
from tf_retina.scans import Eye, Infrared, Point

Series = TypeVar("Series")
MAX_BSCANS = 1024
MAX_VOXELS = 600_000_000


@dataclass(frozen=True)
class StoredScan:
    """B-scans in their stored order, with whatever the file says about them.

    Attributes:
        offsets_um: each B-scan's distance from the first, rising.
        fovea_px: (bscan, ascan).
        order, mirrored: where each B-scan is in the file, and whether it is reversed there.
    """

    bscans: np.ndarray
    ascan_um: float | None = None
    depth_um: float | None = None
    offsets_um: np.ndarray | None = None
    first_bscan: Order | None = None
    angle_rad: float = 0.0
    eye: Eye | None = None
    fovea_px: Point | None = None
    order: np.ndarray | None = None
    mirrored: bool = False
    infrared: Infrared | None = None

    def without_scale(self) -> "StoredScan":
        return replace(self, ascan_um=None, depth_um=None, offsets_um=None)


def choose_series(found: list[Series], descriptions: list[str], number: int | None) -> Series:
    """`number` counts from 1, and is needed only where there are several."""
    if not found:
        raise RetinaError("holds no OCT B-scans")
    if number in range(1, len(found) + 1) or (number is None and len(found) == 1):
        return found[(number or 1) - 1]
    listing = "; ".join(f"{at} is {text}" for at, text in enumerate(descriptions, 1))
    raise RetinaError(f"holds {len(found)} OCT series; choose by --series_number: {listing}")


def to_greys(intensity: np.ndarray) -> np.ndarray:
    """The fourth root, as in HEYEX's own pictures. A huge value marks an unmeasured pixel."""
    measured = np.where((intensity > 0) & (intensity < 1e30), np.minimum(intensity, 1), 0)
    return np.rint(255 * np.sqrt(np.sqrt(measured))).astype(np.uint8)


def to_eight_bits(bscans: np.ndarray) -> np.ndarray:
    """Whole numbers keep their highest eight bits in use. Floats run from 0 to 1, or alike."""
    if bscans.dtype == np.uint8:
        return bscans
    greys = np.empty(bscans.shape, np.uint8)
    top = float(np.max(bscans, where=np.abs(bscans) < np.inf, initial=0))
    step = 2.0 ** max(0, int(top).bit_length() - 8)
    step, rounding = (1 / 255, 0.5) if bscans.dtype.kind == "f" and top <= 1 else (step, 0)
    for index, bscan in enumerate(bscans):
        greys[index] = np.clip(np.nan_to_num(bscan / step, posinf=0) + rounding, 0, 255)
    return greys


def require_size(bscans: int, depth: int, ascans: int) -> None:
    if not 1 <= bscans <= MAX_BSCANS:
        raise RetinaError(f"{bscans} B-scans; expected 1 to {MAX_BSCANS}")
    if bscans * depth * ascans > MAX_VOXELS:
        raise RetinaError(
            f"{bscans} × {depth} × {ascans} is over the limit of {MAX_VOXELS:,} voxels"
        )


def usable_infrared(pixels: np.ndarray, pixel_mm: Point) -> tuple[np.ndarray, Point] | None:
    """None for the blank that anonymisers leave in its place."""
    shows_something = min(pixels.shape) >= MIN_SIDE_PX and np.ptp(pixels) > 0
    return (pixels, pixel_mm) if shows_something and min(pixel_mm) > 0 else None


def place_bscans(
    bscans: np.ndarray,
    ends_mm: np.ndarray,
    *,
    ascan_um: float,
    depth_um: float,
    eye: Eye | None,
    fovea_mm: Point | None = None,
    infrared: tuple[np.ndarray, Point] | None = None,
) -> StoredScan:
    """Order B-scans by where they lie on the infrared image.

    Args:
        ends_mm: (bscan, start or end, y or x), with y growing toward inferior.
        infrared: its pixels, and their height and width in mm.
    """
    ends_um = 1000 * (ends_mm[..., 1] + 1j * ends_mm[..., 0])
    line_um = ends_um[0, 1] - ends_um[0, 0]
    ascans = bscans.shape[2]
    if not abs(abs(line_um) - ascans * ascan_um) < 0.03 * ascans * ascan_um:
        raise RetinaError("its B-scans are not straight lines of the stated length; a circle scan?")
    if mirrored := bool(line_um.real < -1):
        bscans, line_um = bscans[..., ::-1], -line_um
        ends_um, ends_mm = ends_um[:, ::-1], ends_mm[:, ::-1]
    # Headers round the scale to as few as three digits, and the ends to four.
    ascan_um = abs(line_um) / ascans

    def to_scan_frame(point_um: np.ndarray) -> np.ndarray:
        """Real along the B-scans, imaginary across them."""
        return (point_um - ends_um[0, 0]) * abs(line_um) / line_um

    starts, ends = to_scan_frame(ends_um).T
    if not max(np.abs(starts.real).max(), np.abs(ends - starts - abs(line_um)).max()) < 30:
        raise RetinaError(
            "its B-scans are not a parallel raster; radial and star scans are not read"
        )
    direction = -1 if starts[-1].imag < 0 else 1
    order = np.argsort(direction * starts.imag)
    offsets_um = (direction * starts.imag)[order]
    if np.any(np.diff(offsets_um) < 1):
        raise RetinaError("two of its B-scans lie in the same place")

    fovea_px = None
    if fovea_mm is not None:
        fovea = to_scan_frame(1000 * np.array(fovea_mm[1] + 1j * fovea_mm[0]))
        across_um, column = direction * float(fovea.imag), float(fovea.real) / ascan_um
        if offsets_um[0] - 30 <= across_um <= offsets_um[-1] + 30 and 0 <= column <= ascans - 1:
            fovea_px = float(np.interp(across_um, offsets_um, np.arange(len(order)))), column
    return StoredScan(
        bscans if np.all(np.diff(order) > 0) else bscans[order],
        ascan_um,
        depth_um,
        offsets_um - offsets_um[0],
        first_bscan="superior" if direction > 0 else "inferior",
        angle_rad=float(np.angle(line_um)),
        eye=eye,
        fovea_px=fovea_px,
        order=order,
        mirrored=mirrored,
        infrared=Infrared(infrared[0], ends_mm[order] / infrared[1] - 0.5) if infrared else None,
    )
