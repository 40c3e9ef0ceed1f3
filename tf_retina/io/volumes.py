"""Read any OCT input as a Volume: pick the reader, then let the user's flags override the file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tf_retina.errors import RetinaError, naming
from tf_retina.io.arrays import has_pages, read_npy, read_pages
from tf_retina.io.discovery import dicom_in, holds_volume, is_dicom, volumes_in
from tf_retina.io.heyex import picture_names, read_heyex, read_series
from tf_retina.io.heyex_images import listed_beside
from tf_retina.io.images import SUFFIXES, list_files
from tf_retina.io.raster import StoredScan
from tf_retina.io.stack import read_stack, stack_pictures
from tf_retina.options import EzOptions, require_range, require_spacing, source_of
from tf_retina.scans import Sources, Volume


def read_volume(path: Path, options: EzOptions) -> Volume:
    """One of the paths that `discovery.volumes_in` gives, or one B-scan picture."""
    stored = _read(path, options.series_number)
    count, depth, ascans = stored.bscans.shape
    ascan_um, depth_um, offsets_um = _spacing(stored, options)
    require_range("at this spacing, a B-scan's length", ascans * ascan_um / 1000, 0.5, 25, "mm")
    require_range("at this spacing, a B-scan's depth", depth * depth_um / 1000, 0.3, 8, "mm")

    order = np.arange(count) if stored.order is None else stored.order
    first_bscan = options.first_bscan or stored.first_bscan
    if first_bscan == "inferior":
        fovea_px = stored.fovea_px and (count - 1 - stored.fovea_px[0], stored.fovea_px[1])
        infrared = stored.infrared and replace(
            stored.infrared, ends_px=stored.infrared.ends_px[::-1]
        )
        stored = replace(stored, bscans=stored.bscans[::-1], fovea_px=fovea_px, infrared=infrared)
        offsets_um, order = offsets_um[-1] - offsets_um[::-1], order[::-1]
    return Volume(
        stored.bscans,
        ascan_um,
        depth_um,
        offsets_um,
        order_known=first_bscan is not None,
        angle_rad=stored.angle_rad,
        eye=options.eye or stored.eye,
        fovea_px=options.fovea_within((count, ascans)) or stored.fovea_px,
        sources=Sources(
            scale=source_of(options.spacing_um, stored.ascan_um),
            eye=source_of(options.eye, stored.eye),
            fovea=source_of(options.fovea, stored.fovea_px),
            order=source_of(options.first_bscan, stored.first_bscan),
        ),
        as_stored=(order[:, None], np.arange(ascans)[:: -1 if stored.mirrored else 1]),
        infrared=stored.infrared,
    )


def heyex_export(path: Path) -> Path | None:
    """The XML file, if the path is a HEYEX export or the folder of one."""
    exports = list_files(path, (".xml",)) if path.is_dir() else [path]
    if len(exports) > 1:
        raise RetinaError(f"holds {len(exports)} XML exports; name one")
    return next((export for export in exports if export.suffix.lower() == ".xml"), None)


def bscan_names(path: Path, series_number: int | None = None) -> list[str] | None:
    """The names of a volume's pictures in the file's order; None if it has no pictures."""
    if export := heyex_export(path):
        return picture_names(read_series(export, series_number))
    is_stack = not _dicom_series(path) and (path.is_dir() or not holds_volume(path))
    return [picture.name for picture in stack_pictures(path)] if is_stack else None


def files_of(path: Path) -> list[Path]:
    """Every file that reading this scan may open."""
    if path.is_dir():
        return [*list_files(path, (*SUFFIXES, ".xml")), *filter(is_dicom, list_files(path, None))]
    if path.suffix.lower() == ".xml":
        return [path, *list_files(path.parent)]
    listed = path.suffix.lower() in SUFFIXES and listed_beside(path.parent).get(
        path.name.casefold()
    )
    return [path, listed.export] if listed else [path]


def _read(path: Path, series_number: int | None) -> StoredScan:
    """eyepy and pydicom are slow to import."""
    if export := heyex_export(path):
        return read_heyex(export, series_number)
    if path.is_dir() and (inside := volumes_in(path)) and path not in inside:
        if len(inside) > 1:
            raise RetinaError(f"holds {len(inside)} volumes; name one")
        with naming(inside[0].name):
            return _read(inside[0], series_number)
    if files := _dicom_series(path):
        from tf_retina.io.dicom import read_dicom_volume

        return read_dicom_volume(files)
    match "" if path.is_dir() else path.suffix.lower():
        case ".vol":
            from tf_retina.io.vol import read_vol

            return read_vol(path)
        case ".e2e":
            from tf_retina.io.e2e import read_e2e

            return read_e2e(path, series_number)
        case ".npy":
            return read_npy(path)
    return read_pages(path) if has_pages(path) else read_stack(path)


def _dicom_series(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] * is_dicom(path)
    return [file for file, (kind, _) in dicom_in(path).items() if kind == "bscan"]


def _spacing(stored: StoredScan, options: EzOptions) -> tuple[float, float, np.ndarray]:
    count = len(stored.bscans)
    if options.spacing_um is not None:
        ascan_um, depth_um, *between_um = options.spacing_um
        if count > 1 and not between_um:
            raise RetinaError("--spacing_um needs a third number, the distance between B-scans")
        offsets_um = np.arange(count) * (between_um[0] if count > 1 else 0.0)
    elif stored.ascan_um is None or stored.depth_um is None or stored.offsets_um is None:
        raise RetinaError("no scale: give --spacing_um=ASCAN,DEPTH,BSCAN")
    else:
        ascan_um, depth_um, offsets_um = stored.ascan_um, stored.depth_um, stored.offsets_um
        require_spacing("its header", ascan_um, depth_um)
    if count > 1:
        require_range("the distance between B-scans", offsets_um[-1] / (count - 1), 2, 1500, "µm")
        require_range("at this spacing, the volume's height", offsets_um[-1] / 1000, 0, 25, "mm")
    return float(ascan_um), float(depth_um), offsets_um
