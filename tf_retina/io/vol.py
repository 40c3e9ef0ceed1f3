"""Read a Heidelberg .vol file through eyepy. Its header gives only geometry and the eye."""

from pathlib import Path

import numpy as np
from construct import ConstructError, Struct
from eyepy.io.he.vol_reader import bscan_format, vol_format

from tf_retina.errors import RetinaError
from tf_retina.io.images import MAX_PIXELS, require_pixels
from tf_retina.io.raster import StoredScan, place_bscans, require_size, to_greys, usable_infrared

_HEADER_BYTES = 2048
_NOT_MACULAR = {2: "circle", 5: "radial"}
# The header's first fields. The patient's details follow them, and are never parsed.
_GEOMETRY = Struct(*vol_format.subcons[:17])


def read_vol(path: Path) -> StoredScan:
    """One B-scan at a time, since the file's floats take four times the memory of the result."""
    with path.open("rb") as file:
        if file.read(7) != b"HSF-OCT":
            raise RetinaError("not a Heidelberg .vol file")
        file.seek(0)
        try:
            header = _GEOMETRY.parse_stream(file)
            if header.scan_pattern in _NOT_MACULAR:
                kind = _NOT_MACULAR[header.scan_pattern]
                raise RetinaError(f"a {kind} scan; expected a macular raster or line scan")
            require_size(header.n_bscans, header.size_y, header.size_x)
            slo_shape = header.size_y_slo, header.size_x_slo
            if not 0 <= slo_shape[0] * slo_shape[1] <= MAX_PIXELS:
                raise ValueError
            require_pixels(header.size_x, header.size_y)
            file.seek(_HEADER_BYTES)
            slo = np.fromfile(file, np.uint8, slo_shape[0] * slo_shape[1]).reshape(slo_shape)
            bscans = np.empty((header.n_bscans, header.size_y, header.size_x), np.uint8)
            ends_mm = np.empty((header.n_bscans, 2, 2))
            for index in range(header.n_bscans):
                bscan = bscan_format.parse_stream(file, **header)
                bscans[index] = to_greys(bscan.data)
                ends_mm[index] = (bscan.start_y, bscan.start_x), (bscan.end_y, bscan.end_x)
        except (ConstructError, ValueError, OverflowError) as error:
            raise RetinaError("a damaged or truncated .vol file") from error
    return place_bscans(
        bscans,
        ends_mm,
        ascan_um=1000 * header.scale_x,
        depth_um=1000 * header.scale_y,
        eye=header.scan_position if header.scan_position in ("OD", "OS") else None,
        infrared=usable_infrared(slo, (header.scale_y_slo, header.scale_x_slo)),
    )
