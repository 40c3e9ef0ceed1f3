"""Read ophthalmic DICOM through pydicom. Only geometry, the eye and the kind of light are used."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, iter_pixels

from tf_retina.errors import RetinaError
from tf_retina.io.images import StoredImage, require_pixels, to_grey
from tf_retina.io.raster import StoredScan, place_bscans, require_size, to_eight_bits
from tf_retina.scans import EYE_LETTERS, Eye

_TOMOGRAPHY_CLASS = pydicom.uid.OphthalmicTomographyImageStorage
_LIGHTS = {"RED": "infrared", "IR": "infrared", "REDFREE": "red-free", "ICG": "angiography"}
_INFRARED_NM = 700

# Its warnings, logs and errors quote the header, which names the patient.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").propagate = False


def describe_dicom(path: Path) -> tuple[str, Any]:
    """`volume`, `bscan`, `photograph`, `other` or `damaged`; and what tells its series apart."""
    try:
        with _reading():
            header = _header(path)
            if _is_tomography(header):
                return "volume" if _frames(header) > 1 else "bscan", header.get("SeriesInstanceUID")
            return "photograph" if "Rows" in header else "other", None
    except RetinaError:
        return "damaged", None


def read_dicom_volume(paths: Sequence[Path]) -> StoredScan:
    """One file, or a series with a file for each B-scan."""
    with _reading():
        headers = [_header(path) for path in paths]
        if not all(map(_is_tomography, headers)):
            raise RetinaError("a DICOM file that holds no OCT B-scans")
        if len({header.get("SeriesInstanceUID") for header in headers}) > 1:
            raise RetinaError("holds the B-scans of several DICOM series; give each a folder")
        first = headers[0]
        require_size(sum(map(_frames, headers)), first.Rows, first.Columns)
        frames = [_Frame(header, index) for header in headers for index in range(_frames(header))]
        bscans = [
            to_grey(each) for pair in zip(paths, headers, strict=True) for each in _pixels(*pair)
        ]
        if len(bscans) != len(frames) or len({bscan.shape for bscan in bscans}) > 1:
            raise RetinaError("some of its B-scans are missing, or differ in size")
        return _place(to_eight_bits(np.stack(bscans)), frames)


def read_dicom_image(path: Path) -> StoredImage:
    with _reading():
        header = _header(path)
        if _is_tomography(header) or "Rows" not in header or _frames(header) > 1:
            raise RetinaError("a DICOM file that is not one fundus image")
        require_pixels(header.Columns, header.Rows)
        frame = _Frame(header, 0)
        kinds = [*np.atleast_1d(header.get("ImageType") or [])][2:]
        light = next((_LIGHTS[kind] for kind in kinds if kind in _LIGHTS), None)
        if (header.get("IlluminationWaveLength") or 0) > _INFRARED_NM:
            light = "infrared"
        if header.get("ContrastBolusAgentSequence"):
            light = "angiography"
        return StoredImage(next(_pixels(path, header)), frame.spacing_um, frame.eye, light)


class _Frame:
    """A frame's tags, from its own functional groups, the shared ones or the file's."""

    def __init__(self, header: pydicom.Dataset, index: int) -> None:
        own = header.get("PerFrameFunctionalGroupsSequence")
        self._header = header
        self._groups = [own[index]] if own else []
        self._groups += header.get("SharedFunctionalGroupsSequence") or []

    def get(self, group: str, tag: str) -> Any:
        items = [item for each in self._groups for item in each.get(f"{group}Sequence") or []]
        values = (item.get(tag) for item in (*items, self._header))
        return next((value for value in values if value not in (None, "")), None)

    @property
    def spacing_um(self) -> tuple[float, float] | None:
        """Between rows, and between columns."""
        spacing_mm = self.get("PixelMeasures", "PixelSpacing")
        return spacing_mm and (1000 * float(spacing_mm[0]), 1000 * float(spacing_mm[1]))

    @property
    def eye(self) -> Eye | None:
        tags = "FrameLaterality", "ImageLaterality", "Laterality"
        eyes = {EYE_LETTERS.get(self.get("FrameAnatomy", tag)) for tag in tags} - {None}
        return eyes.pop() if len(eyes) == 1 else None


def _place(bscans: np.ndarray, frames: list[_Frame]) -> StoredScan:
    first, (count, _, ascans) = frames[0], bscans.shape
    if first.get("OphthalmicFrameLocation", "OphthalmicImageOrientation") not in (None, "LINEAR"):
        raise RetinaError("a circle or en face scan; expected a macular raster or line scan")
    if (axes := first.get("PlaneOrientation", "ImageOrientationPatient")) and axes[4] < -0.5:
        bscans = bscans[:, ::-1]
    depth_um, ascan_um = first.spacing_um or (None, None)
    length_mm = ascans * (ascan_um or 10) / 1000
    ends_mm = _ends_in_patient(frames, length_mm)
    ends_mm = _ends_on_photograph(frames, length_mm) if ends_mm is None else ends_mm
    if ends_mm is not None:
        placed = place_bscans(
            bscans,
            ends_mm,
            ascan_um=1000 * length_mm / ascans,
            depth_um=depth_um or 0,
            eye=first.eye,
        )
        return placed if ascan_um else placed.without_scale()
    # Slice Thickness is the width of the beam, and not the distance between B-scans.
    between_mm = 1 if count == 1 else first.get("PixelMeasures", "SpacingBetweenSlices")
    offsets_um = np.arange(count) * 1000 * abs(float(between_mm)) if between_mm else None
    numbers = [
        frame.get("FrameContent", "InStackPositionNumber") or frame.get("", "InstanceNumber") or 0
        for frame in frames
    ]
    order = np.argsort(numbers, kind="stable")
    return StoredScan(bscans[order], ascan_um, depth_um, offsets_um, eye=first.eye, order=order)


def _ends_in_patient(frames: list[_Frame], length_mm: float) -> np.ndarray | None:
    """Seen from the front, the patient's left (x) is on the right and the head (z) at the top."""
    starts = [frame.get("PlanePosition", "ImagePositionPatient") for frame in frames]
    axes = [frame.get("PlaneOrientation", "ImageOrientationPatient") for frame in frames]
    if not all(starts) or not all(axes) or abs(axes[0][4]) < 0.5:
        return None
    starts_mm = np.array(starts, float)
    ends_mm = np.stack([starts_mm, starts_mm + length_mm * np.array(axes, float)[:, :3]], axis=1)
    ends_mm = ends_mm[..., [2, 0]] * (-1, 1)
    # Some writers fill these tags with one constant.
    return ends_mm if len(frames) == 1 or np.ptp(ends_mm, axis=0).any() else None


def _ends_on_photograph(frames: list[_Frame], length_mm: float) -> np.ndarray | None:
    places = [frame.get("OphthalmicFrameLocation", "ReferenceCoordinates") for frame in frames]
    if not all(places):
        return None
    if any(len(place) != 4 for place in places):
        raise RetinaError("a circle scan; expected a macular raster or line scan")
    ends_px = np.array(places, float).reshape(-1, 2, 2)
    length_px = np.linalg.norm(ends_px[0, 1] - ends_px[0, 0])
    return ends_px * length_mm / length_px if length_px else None


def _pixels(path: Path, header: pydicom.Dataset) -> Iterator[np.ndarray]:
    for pixels in iter_pixels(path):
        if header.PhotometricInterpretation == "PALETTE COLOR":
            pixels = apply_color_lut(pixels, header)
        if header.PhotometricInterpretation == "MONOCHROME1":
            pixels = 2**header.BitsStored - 1 - pixels
        yield pixels.clip(0).astype(np.uint8 if pixels.itemsize == 1 else np.uint16)


def _header(path: Path) -> pydicom.Dataset:
    return pydicom.dcmread(path, stop_before_pixels=True, defer_size="10 MB")


def _is_tomography(header: pydicom.Dataset) -> bool:
    return header.get("Modality") == "OPT" or header.get("SOPClassUID") == _TOMOGRAPHY_CLASS


def _frames(header: pydicom.Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except RetinaError:
        raise
    except Exception as error:
        cause = "not DICOM, damaged, or compressed in a way that pydicom cannot read"
        raise RetinaError(getattr(error, "strerror", None) or cause) from None
