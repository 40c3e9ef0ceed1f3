"""Read any OCT input as a Volume: pick the reader, then let the user's flags override the file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tf_retina.errors import RetinaError
from tf_retina.io.heyex import read_heyex
from tf_retina.io.images import list_files
from tf_retina.io.raster import StoredScan
from tf_retina.io.stack import read_stack
from tf_retina.options import EzOptions, require_range, require_spacing
from tf_retina.scans import Sources, Volume


def read_volume(path: Path, options: EzOptions) -> Volume:
    """One of the paths that `discovery.volumes_in` gives, or one B-scan picture."""
    stored = _read(path)
    count, depth, ascans = stored.bscans.shape
    ascan_um, depth_um, offsets_um = _spacing(stored, options)
    require_range("at this spacing, a B-scan's length", ascans * ascan_um / 1000, 0.5, 25, "mm")
    require_range("at this spacing, a B-scan's depth", depth * depth_um / 1000, 0.3, 8, "mm")

    first_bscan = options.first_bscan or stored.first_bscan
    if first_bscan == "inferior":
        fovea_px = stored.fovea_px and (count - 1 - stored.fovea_px[0], stored.fovea_px[1])
        stored = replace(stored, bscans=stored.bscans[::-1], fovea_px=fovea_px)
        offsets_um = offsets_um[-1] - offsets_um[::-1]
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
            scale=_source(options.spacing_um, stored.ascan_um),
            eye=_source(options.eye, stored.eye),
            fovea=_source(options.fovea, stored.fovea_px),
            order=_source(options.first_bscan, stored.first_bscan),
        ),
    )


def _read(path: Path) -> StoredScan:
    if path.is_dir() and (exports := list_files(path, (".xml",))):
        [path] = exports
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix == ".xml":
        return read_heyex(path)
    if suffix == ".vol":
        from tf_retina.io.vol import read_vol  # eyepy is slow to import.

        return read_vol(path)
    return read_stack(path)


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


def _source(flag: object, in_file: object) -> str:
    return "flag" if flag is not None else "file" if in_file is not None else "unknown"
