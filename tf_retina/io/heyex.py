"""Read a HEYEX XML export. Only geometry and the eye are taken from the header."""

from contextlib import suppress
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import ElementTree

from tf_retina.errors import RetinaError
from tf_retina.io.images import green, read_pixels
from tf_retina.io.overlays import strip_info_bar
from tf_retina.io.raster import StoredScan, choose_series, place_bscans, usable_infrared
from tf_retina.io.stack import read_bscans
from tf_retina.scans import EYE_LETTERS, Eye, Point

MAX_XML_BYTES = 200_000_000
CONTEXT = "OphthalmicAcquisitionContext"


def read_heyex(path: Path, series_number: int | None) -> StoredScan:
    series = read_series(path, series_number)
    images = images_of(series, "OCT")
    if any(image.find(f"{CONTEXT}/End") is None for image in images):
        raise RetinaError("its B-scans have no end point; circle scans are not read")
    bscans = read_bscans([path.parent / name for name in picture_names(series)])
    stated = tuple(_number(images[0], f"{CONTEXT}/{side}") for side in ("Height", "Width"))
    if bscans.shape[1:] != stated:
        raise RetinaError(
            f"its pictures are {bscans.shape[2]} × {bscans.shape[1]}, "
            f"but it states {stated[1]:g} × {stated[0]:g}"
        )
    return place_bscans(
        bscans,
        np.array([[_point(i, f"{CONTEXT}/{end}") for end in ("Start", "End")] for i in images]),
        ascan_um=1000 * _number(images[0], f"{CONTEXT}/ScaleX"),
        depth_um=1000 * _number(images[0], f"{CONTEXT}/ScaleY"),
        eye=eye_of(series),
        fovea_mm=_grid_centre_mm(series),
        infrared=_infrared(path.parent, series),
    )


def parse_export(path: Path) -> Element:
    if path.stat().st_size > MAX_XML_BYTES:
        raise RetinaError(f"over the limit of {MAX_XML_BYTES // 10**6} MB for an XML export")
    try:
        return ElementTree.parse(path).getroot()
    except (ParseError, ValueError, LookupError) as error:
        raise RetinaError("damaged XML, or XML that HEYEX does not write") from error


def read_series(path: Path, number: int | None = None) -> Element:
    """One OCT series of the export."""
    found = [series for series in parse_export(path).iter("Series") if images_of(series, "OCT")]
    if not found:
        raise RetinaError("not a HEYEX export with OCT B-scans")
    texts = [f"{eye_of(s) or 'unknown eye'}, {len(images_of(s, 'OCT'))} B-scans" for s in found]
    return choose_series(found, texts, number)


def eye_of(element: Element) -> Eye | None:
    eyes = {EYE_LETTERS.get((tag.text or "").strip()) for tag in element.iter("Laterality")} - {
        None
    }
    return eyes.pop() if len(eyes) == 1 else None


def images_of(series: Element, kind: str) -> list[Element]:
    return [i for i in series.findall("Image") if i.findtext("ImageType/Type", "").strip() == kind]


def picture_names(series: Element) -> list[str]:
    return [picture_name(image) for image in images_of(series, "OCT")]


def picture_name(image: Element) -> str:
    """Exports name the folder that they were first written to; the pictures lie beside the XML."""
    return PureWindowsPath(image.findtext("ImageData/ExamURL", "").strip()).name


def _infrared(folder: Path, series: Element) -> tuple[np.ndarray, Point] | None:
    """The B-scans are measured without it, so one that is missing or damaged is no error."""
    for image in images_of(series, "LOCALIZER"):
        with suppress(RetinaError):
            pixels = green(read_pixels(folder / picture_name(image)))
            return usable_infrared(strip_info_bar(pixels), pixel_mm(image))
    return None


def pixel_mm(image: Element) -> Point:
    return _number(image, f"{CONTEXT}/ScaleY"), _number(image, f"{CONTEXT}/ScaleX")


def read_line(series: Element, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A layer line's (bscan, ascan) rows, NaN in its gaps, and which B-scans' were corrected."""
    images = images_of(series, "OCT")
    depth, ascans = (int(_number(images[0], f"{CONTEXT}/{side}")) for side in ("Height", "Width"))
    rows, corrected = np.full((len(images), ascans), np.nan), np.zeros(len(images), bool)
    for index, image in enumerate(images):
        for line in image.iterfind("Segmentation/SegLine"):
            if line.findtext("Name", "").strip().upper() == name.upper():
                try:
                    rows[index, :] = np.array(line.findtext("Array", "").split(), float).reshape(
                        ascans
                    )
                except ValueError:
                    raise RetinaError(f"a {name} line is not {ascans} numbers") from None
                corrected[index] = line.findtext("Manual", "").strip() == "true"
    return np.where((rows > 0) & (rows <= depth), rows, np.nan), corrected


def _grid_centre_mm(series: Element) -> Point | None:
    """The thickness grid's centre is a fovea only if somebody moved it there."""
    localizers = images_of(series, "LOCALIZER")
    if series.findtext("ThicknessGrid/IsDefaultPos", "").strip() != "false" or not localizers:
        return None
    y_px, x_px = _point(series, "ThicknessGrid/CenterPos")
    y_mm, x_mm = pixel_mm(localizers[0])
    return y_px * y_mm, x_px * x_mm


def _point(element: Element, tag: str) -> Point:
    return _number(element, f"{tag}/Coord/Y"), _number(element, f"{tag}/Coord/X")


def _number(element: Element, tag: str) -> float:
    try:
        return float(element.findtext(tag, ""))
    except ValueError:
        raise RetinaError(f"its {tag} is missing or not a number") from None
