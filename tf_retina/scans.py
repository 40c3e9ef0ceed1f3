"""Pixels with their geometry. Volumes are (bscan, depth, ascan); points are (y, x)."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

import numpy as np

Eye = Literal["OD", "OS"]
EYE_LETTERS: dict[str, Eye] = {"R": "OD", "L": "OS"}
Point = tuple[float, float]

# The three values of every mask.
NO_LESION = 0
NOT_GRADABLE = 128
LESION = 255

# In an image, volume or B-scan with less, what is left is more likely a mistake than retina.
MIN_GRADABLE_SHARE = 0.2

# The lines between retinal layers, from the inside out. `opl` is the top of the outer nuclear
# layer, and `rpe` the top of the RPE.
LAYER_LINES = ("ilm", "opl", "elm", "ez", "rpe", "bm")

# The usual figure for an emmetropic eye.
UM_PER_DEGREE = 290.0


@dataclass(frozen=True)
class Sources:
    """Where each fact about a scan came from: file, flag, estimated, unknown and so on."""

    scale: str = "unknown"
    eye: str = "unknown"
    fovea: str = "unknown"
    order: str = "unknown"


@dataclass(frozen=True)
class FundusImage:
    """One image, without its info bar.

    Attributes:
        pixels: (y, x), or (y, x, 3) for a colour model; 8 or 16 bit.
        marks: True where the device drew over the retina.
        light: what kind of image its header says it is, if not autofluorescence.
    """

    pixels: np.ndarray
    um_per_px: float
    marks: np.ndarray | None = None
    eye: Eye | None = None
    fovea_px: Point | None = None
    sources: Sources = field(default_factory=Sources)
    light: str | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def axes_um(self) -> tuple[np.ndarray, np.ndarray]:
        """How far each row and each column lies from the first."""
        return np.arange(self.shape[0]) * self.um_per_px, np.arange(self.shape[1]) * self.um_per_px

    @property
    def cells_mm2(self) -> np.ndarray:
        """The area of a pixel, in each row."""
        return np.full(self.shape[0], self.um_per_px**2 / 1e6)

    def to_um(self, point_px: Point) -> Point:
        return point_px[0] * self.um_per_px, point_px[1] * self.um_per_px


@dataclass(frozen=True)
class Infrared:
    """The fundus image that was taken with a volume.

    Attributes:
        ends_px: (bscan, start or end, y or x): where each B-scan lies on `pixels`.
    """

    pixels: np.ndarray
    ends_px: np.ndarray


@dataclass(frozen=True)
class Volume:
    """Parallel B-scans, superior first where the order is known.

    Attributes:
        bscans: (bscan, depth, ascan), 8 bit.
        bscan_y_um: each B-scan's distance from the first, rising. Spacing may be uneven.
        angle_rad: how far the B-scans are turned clockwise from horizontal, as seen en face.
        fovea_px: (bscan, ascan).
        as_stored: indices that put a (bscan, ascan) array from the file's order into ours.
    """

    bscans: np.ndarray
    ascan_um: float
    depth_um: float
    bscan_y_um: np.ndarray
    order_known: bool = False
    angle_rad: float = 0.0
    eye: Eye | None = None
    fovea_px: Point | None = None
    sources: Sources = field(default_factory=Sources)
    as_stored: tuple[np.ndarray, np.ndarray] | None = None
    infrared: Infrared | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """En face: (bscan, ascan)."""
        return self.bscans.shape[0], self.bscans.shape[2]

    @property
    def is_line(self) -> bool:
        return len(self.bscans) == 1

    @property
    def bscan_um(self) -> float:
        """The usual distance between B-scans; 0 for a line scan."""
        return 0.0 if self.is_line else float(np.median(np.diff(self.bscan_y_um)))

    @property
    def strip_edges_um(self) -> np.ndarray:
        """Borders of the strips that the B-scans stand for; the outer two are whole strips too."""
        y_um = self.bscan_y_um
        extended = np.pad(y_um, 1, mode="reflect", reflect_type="odd")
        return (extended[1:] + extended[:-1]) / 2

    @property
    def axes_um(self) -> tuple[np.ndarray, np.ndarray]:
        """How far each B-scan and each A-scan lies from the first."""
        return self.bscan_y_um, np.arange(self.shape[1]) * self.ascan_um

    @property
    def cells_mm2(self) -> np.ndarray:
        """The area that an A-scan stands for, in each B-scan; 0 in a line scan."""
        return np.diff(self.strip_edges_um) * self.ascan_um / 1e6

    def to_um(self, point_px: Point) -> Point:
        """A (bscan, ascan) position as distances from the first A-scan of the first B-scan."""
        rows = np.arange(len(self.bscans))
        return float(np.interp(point_px[0], rows, self.bscan_y_um)), point_px[1] * self.ascan_um


Scan = TypeVar("Scan", FundusImage, Volume)
AnyScan = FundusImage | Volume


def fingerprint(scan: AnyScan) -> str:
    """The SHA-256 of its pixels."""
    digest = hashlib.sha256()
    for picture in scan.bscans if isinstance(scan, Volume) else [scan.pixels]:
        digest.update(np.ascontiguousarray(picture).data)
    return digest.hexdigest()


def with_fovea(scan: Scan, fovea_px: Point | None, source: str) -> Scan:
    """The scan with this fovea, unless it has one already."""
    if scan.fovea_px is not None or fovea_px is None:
        return scan
    return replace(scan, fovea_px=fovea_px, sources=replace(scan.sources, fovea=source))
