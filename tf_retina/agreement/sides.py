"""Each side of a comparison as a list of readings, and which reading goes with which."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tf_retina.analysis.folder import STUDY_FILE, result_folders
from tf_retina.analysis.names import name_scans
from tf_retina.analysis.stored import AUTOMATIC_FILE, SCANS_FOLDER, Stored
from tf_retina.errors import RetinaError, naming
from tf_retina.formats import read_json
from tf_retina.io.dates import read_date, shared_orders
from tf_retina.io.discovery import MASK_FILE, RESULT_FILE, holds_volume
from tf_retina.io.images import list_files
from tf_retina.io.manifest import EYES, Entry, read_manifest
from tf_retina.labels.ez import GradedVolume, read_graded_volume
from tf_retina.labels.flecks import GradedImage, read_graded_image
from tf_retina.labels.masks import read_mask
from tf_retina.scans import NOT_GRADABLE, AnyScan, fingerprint


@dataclass(frozen=True)
class Reading:
    """One side's mask of one scan. A bare mask knows neither `pixels` nor `geometry`.

    Attributes:
        who: patient, eye and date, as far as they are known.
        mask: reads it, given its shape.
    """

    name: str
    mask: Callable[[tuple[int, int]], np.ndarray]
    pixels: str | None = None
    geometry: Callable[[], AnyScan] | None = None
    who: dict[str, Any] = field(default_factory=dict)
    corrected: bool = False


def read_side(path: Path, *, automatic: bool, date_order: str | None) -> list[Reading]:
    """A folder of results, one result, a folder of masks, or a manifest of labels."""
    with naming(path):
        if not path.is_dir():
            readings = _labels(path, date_order)
        elif (path / STUDY_FILE).exists():
            names = read_json(path / STUDY_FILE)["scans"]
            readings = [_result(path / SCANS_FOLDER / name, automatic) for name in names]
        else:
            folders = [path] if (path / RESULT_FILE).exists() else result_folders(path)
            readings = [_result(folder, automatic) for folder in folders] or _masks(path)
        if not readings:
            raise RetinaError("holds no results and no masks; if it is a study, let that finish")
        if automatic and (not path.is_dir() or not readings[0].pixels):
            raise RetinaError("holds no results, so it has no automatic masks")
    return readings


def pair_up(
    first: Sequence[Reading], second: Sequence[Reading]
) -> tuple[list[tuple[Reading, Reading]], list[tuple[str, str]]]:
    """By their scans' pixels, or by name for bare masks. Returns those left out too, and why."""
    free = dict(enumerate(second))
    partners: dict[int, Reading] = {}
    keys: list[Callable[[Reading], object]] = [lambda reading: reading.name.casefold()]
    if first[0].pixels and second[0].pixels:
        keys = [
            lambda r: (r.pixels, r.name),
            lambda r: (r.pixels, *r.who.values()),
            lambda r: r.pixels,
        ]
    for key in keys:
        waiting = defaultdict(list)
        for index, reading in free.items():
            waiting[key(reading)].append(index)
        for index, reading in enumerate(first):
            if index not in partners and waiting[key(reading)]:
                partners[index] = free.pop(waiting[key(reading)].pop(0))
    others = {reading.name for reading in free.values()}
    alone = [reading.name for index, reading in enumerate(first) if index not in partners]
    left_out = [
        (name, "A and B have different scans of this name" if name in others else "only in A")
        for name in alone
    ]
    left_out += [(name, "only in B") for name in sorted(others - set(alone))]
    return [(first[index], partners[index]) for index in sorted(partners)], left_out


def _result(folder: Path, automatic: bool) -> Reading:
    """Its numbers are not used, so that a mask.png edited since counts as it is."""
    stored = Stored.read(folder)
    kept = {
        key: value for key, value in stored.content.items() if key not in ("flecks", "measurements")
    }
    slim = Stored(folder, kept | {"pictures": kept["pictures"] | {"files": None}})
    slim.content["pictures"]["runs"] = None
    visit = stored.content.get("visit", {"eye": stored.content["eye"]["value"]})
    corrected = stored.is_graded or bool(stored.content.get("corrected"))
    return Reading(
        folder.name,
        partial(read_mask, folder / (AUTOMATIC_FILE if automatic and corrected else MASK_FILE)),
        stored.content["pixels_sha256"],
        lambda: slim.geometry,
        {key: visit[key] for key in ("patient", "eye", "date") if visit.get(key)},
        corrected,
    )


def _masks(folder: Path) -> list[Reading]:
    """NAME.png, or NAME/mask.png."""
    named = [(path.stem, path) for path in list_files(folder)]
    for within in (folder, folder / SCANS_FOLDER):
        named += [(path.parent.name, path) for path in sorted(within.glob(f"*/{MASK_FILE}"))]
    return [Reading(name, partial(read_mask, path)) for name, path in named]


def _labels(manifest: Path, date_order: str | None) -> list[Reading]:
    entries = read_manifest(manifest)
    days = [entry.row.cells.get("date", "") for entry in entries]
    orders = shared_orders(days, date_order)
    readings, problems = [], []
    for entry, day in zip(entries, days, strict=True):
        try:
            who = {"patient": entry.patient, "eye": entry.row.choice("eye", EYES)}
            who["date"] = day and str(read_date(day, orders))
            readings.append(_label(entry, {key: value for key, value in who.items() if value}))
        except RetinaError as error:
            problems.append(f"\n  row {entry.row.number}: {error}")
    if problems:
        raise RetinaError(f"{len(problems)} problem(s){''.join(problems)}")
    names = name_scans([entry.path() for entry in entries])
    return [replace(reading, name=name) for reading, name in zip(readings, names, strict=True)]


def _label(entry: Entry, who: dict[str, Any]) -> Reading:
    """It is read again when its turn comes, since a thousand scans do not fit in memory."""

    def read() -> GradedImage | GradedVolume:
        is_oct = holds_volume(entry.path()) or "spacing_um" in entry.row.cells
        return read_graded_volume(entry) if is_oct else read_graded_image(entry)

    def mask(_: tuple[int, int]) -> np.ndarray:
        if isinstance(graded := read(), GradedImage):
            return graded.mask
        return np.where(graded.graded[:, None], graded.mask, np.uint8(NOT_GRADABLE))

    return Reading("", mask, fingerprint(read().scan), lambda: read().scan, who)
