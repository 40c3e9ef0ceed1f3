"""What the XML exports in a folder say about the pictures beside them."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element

from tf_retina.errors import RetinaError
from tf_retina.io.heyex import eye_of, parse_export, picture_name, pixel_mm
from tf_retina.io.images import list_files
from tf_retina.scans import Eye

_AUTOFLUORESCENCE = {"AF", "BAF", "FAF"}
_LIGHTS = dict.fromkeys(("IR", "NIR", "IRAF", "NIRAF"), "infrared")
_LIGHTS |= dict.fromkeys(("RF", "BR", "GR", "MC", "MCOLOR"), "reflectance")
_LIGHTS |= dict.fromkeys(("FA", "ICG", "ICGA"), "angiography")


@dataclass(frozen=True)
class Listed:
    """`light` is what the picture is, if the export says that it is not autofluorescence."""

    export: Path
    spacing_um: tuple[float, float] | None
    eye: Eye | None
    light: str | None


def listed_in(export: Path) -> dict[str, Listed]:
    """By each picture's name, in lower case."""
    return {
        picture_name(image).casefold(): _listed(export, series, image)
        for series in parse_export(export).iter("Series")
        for image in series.findall("Image")
    }


def listed_beside(folder: Path) -> dict[str, Listed]:
    """The same for every export that can be read."""
    # Every picture of a folder asks, and listing it for each would take the square of the time.
    exports = _exports_in(folder.absolute(), folder.stat().st_mtime_ns, int(time.monotonic()))
    return _listed_beside(tuple((path, path.stat().st_mtime_ns) for path in exports))


def autofluorescence_in(export: Path) -> list[Path]:
    names = [name for name, listed in listed_in(export).items() if listed.light is None]
    if not names:
        raise RetinaError("a HEYEX export with no autofluorescence image")
    beside = {path.name.casefold(): path for path in list_files(export.parent)}
    return [beside.get(name, export.parent / name) for name in names]


@lru_cache(maxsize=4)
def _exports_in(folder: Path, _changed_ns: int, _second: int) -> list[Path]:
    """Listed anew each second too, since some file systems keep no time for a folder."""
    return list_files(folder, (".xml",))


@lru_cache(maxsize=4)
def _listed_beside(exports: tuple[tuple[Path, int], ...]) -> dict[str, Listed]:
    listed: dict[str, Listed] = {}
    for export, _ in exports:
        with suppress(RetinaError):
            listed |= listed_in(export)
    return listed


def _listed(export: Path, series: Element, image: Element) -> Listed:
    kind, source = (
        image.findtext(f"ImageType/{t}", "").strip().upper() for t in ("Type", "LightSource")
    )
    procedures = series.findtext("ModalityProcedure", "").strip().upper().split("_")
    light = "OCT" if kind == "OCT" else _LIGHTS.get(source or procedures[0])
    # The camera takes autofluorescence with its angiography laser, and no dye.
    if source == "FA" and _AUTOFLUORESCENCE.intersection(procedures):
        light = None
    elif kind == "LOCALIZER" and not _AUTOFLUORESCENCE.intersection([source, *procedures]):
        light = light or "infrared"
    spacing_um = None
    with suppress(RetinaError):
        height_mm, width_mm = pixel_mm(image)
        spacing_um = 1000 * height_mm, 1000 * width_mm
    return Listed(export, spacing_um, eye_of(image) or eye_of(series), light)
