"""Read a Heidelberg .e2e file through eyepy. It states no scale that we can rely on."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from construct import ConstructError
from eyepy.io.he import e2e_format as formats

from tf_retina.errors import RetinaError
from tf_retina.io.raster import StoredScan, choose_series, place_bscans, require_size, to_greys
from tf_retina.scans import Eye

_BSCAN_IMAGE = 35652097
_Types = formats.TypesEnum


def read_e2e(path: Path, series_number: int | None) -> StoredScan:
    """The patient's records are never parsed. B-scans stay in the order of their numbers."""
    with path.open("rb") as file:
        if file.read(4) != b"CMDb":
            raise RetinaError("not a Heidelberg .e2e file")
        try:
            found = defaultdict(list)
            for entry in _entries(file):
                found[entry.patient_id, entry.study_id, entry.series_id].append(entry)
            every = [_Series(file, found[key]) for key in sorted(found)]
            with_bscans = [series for series in every if series.layouts]
            return choose_series(with_bscans, list(map(str, with_bscans)), series_number).read()
        except (ConstructError, ValueError, TypeError, IndexError, OverflowError) as error:
            raise RetinaError("a damaged or truncated .e2e file") from error


def _entries(file: BinaryIO) -> Iterator[Any]:
    """Each chunk lists its records, and is followed by them."""
    size = file.seek(0, 2)
    start = formats.version_format.sizeof() + formats.header_format.sizeof()
    while start < size:
        file.seek(start)
        listed = [entry for entry in formats.chunk_format.parse_stream(file).folders if entry.start]
        yield from listed
        if file.tell() <= start:
            return
        start = file.tell()


class _Series:
    def __init__(self, file: BinaryIO, entries: list[Any]) -> None:
        self._file, self._entries = file, entries
        self.layouts = dict(self._records(_Types.bscanmeta, formats.type10004_format))
        sides = {
            r.laterality.name for _, r in self._records(_Types.laterality, formats.type11_format)
        }
        self.eye: Eye | None = sides.pop() if sides in ({"OD"}, {"OS"}) else None

    def __str__(self) -> str:
        first = next(iter(self.layouts.values()))
        return f"{self.eye or 'unknown eye'}, {len(self.layouts)} × {first.size_y} × {first.size_x}"

    def read(self) -> StoredScan:
        slices = sorted(self.layouts, key=lambda key: (self.layouts[key].aktImage, key))
        layouts = [self.layouts[key] for key in slices]
        require_size(len(slices), layouts[0].size_y, layouts[0].size_x)
        bscans = {
            key: to_greys(np.where(image.data < 1.99, image.data, 0))
            for key, image in self._records(_Types.image, formats.type1073741824_format)
            if image.type == _BSCAN_IMAGE
        }
        if bscans.keys() != set(slices) or len(slices) < layouts[0].n_bscans:
            raise RetinaError("some of its B-scans are missing")
        stack = np.stack([bscans[key] for key in slices])
        # Positions are in degrees. They serve only to refuse what is not a raster.
        ends = 0.3 * np.array([[(b.start_y, b.start_x), (b.end_y, b.end_x)] for b in layouts])
        step = 1000 * float(np.linalg.norm(ends[0, 1] - ends[0, 0])) / stack.shape[2]
        if layouts[0].scan_pattern == 2:
            raise RetinaError("a circle scan; expected a macular raster or line scan")
        place_bscans(stack, ends, ascan_um=step, depth_um=0, eye=None)
        return StoredScan(stack, eye=self.eye)

    def _records(self, kind: Any, layout: Any) -> Iterator[tuple[int, Any]]:
        for entry in self._entries:
            if entry.type == kind:
                self._file.seek(entry.start + formats.containerheader_format.sizeof())
                yield entry.slice_id, layout.parse(self._file.read(min(entry.size, 2**27)))
