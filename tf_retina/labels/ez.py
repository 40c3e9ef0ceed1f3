"""Read one manifest row as a volume with its EZ loss."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tf_retina.errors import RetinaError, naming
from tf_retina.io.images import list_files
from tf_retina.io.manifest import Entry
from tf_retina.io.stack import stack_pictures
from tf_retina.io.tables import read_table
from tf_retina.io.volumes import bscan_names, read_volume
from tf_retina.labels.lines import lines_from_export, lines_from_table
from tf_retina.labels.masks import read_mask
from tf_retina.labels.results import read_result, read_result_mask
from tf_retina.options import EzOptions
from tf_retina.scans import LAYER_LINES, LESION, NO_LESION, NOT_GRADABLE, Volume

COLUMNS = ("intervals", "bscan_masks", "mask", "ez_line", "layers", "result")
_KINDS = {"lost": "lost", "loss": "lost", "not gradable": "unseen", "not_gradable": "unseen"}


@dataclass(frozen=True)
class GradedVolume:
    """
    Attributes:
        mask: (bscan, ascan). It means nothing in a B-scan that is not `graded`.
        lines: (bscan, line, ascan) rows of LAYER_LINES, NaN where unknown.
    """

    scan: Volume
    mask: np.ndarray
    graded: np.ndarray
    lines: np.ndarray


def read_graded_volume(entry: Entry) -> GradedVolume:
    column, path, options = entry.one_of(COLUMNS), entry.path(), entry.ez_options()
    fully_graded = entry.says_yes("fully_graded")
    if column == "result":
        options = _as_analysed(options, read_result(entry.path(column)))
    with naming(path):
        volume = read_volume(path, options)
    bscans, ascans = volume.shape
    graded = np.ones(bscans, bool)
    lines = np.broadcast_to(np.float32("nan"), (bscans, len(LAYER_LINES), ascans))
    if column == "result":
        mask = read_result_mask(entry.path(column), volume)
    elif column == "mask":
        mask = read_mask(entry.path(column), volume.shape)
    elif column == "intervals":
        mask, graded = read_intervals(entry.path(column), volume)
    elif column == "bscan_masks":
        names = bscan_names(path, options.series_number)
        mask, graded = _from_bscan_masks(entry.path(column), names, volume)
    elif column == "layers":
        mask, graded, lines = lines_from_table(entry.path(column), volume)
        fully_graded = False
    else:
        with naming(path):
            mask, graded, lines = lines_from_export(
                path,
                entry.row.text(column),
                volume,
                series_number=options.series_number,
                fully_graded=fully_graded,
            )
    if not (fully_graded or graded.any()):
        raise RetinaError(f"{column} labels no B-scan; if none has any loss, set fully_graded=yes")
    return GradedVolume(volume, mask, graded | fully_graded, lines)


def _as_analysed(options: EzOptions, result: dict) -> EzOptions:
    """With the spacing that was given for the result, unless the row has its own."""
    scale = result["scale"]
    if options.spacing_um or scale["source"] != "flag" or result["task"] != "ez":
        return options
    spacing_um = scale["ascan_um"], scale["depth_um"], scale["bscan_um"]
    return replace(options, spacing_um=tuple(filter(None, spacing_um)))


def read_intervals(path: Path, volume: Volume) -> tuple[np.ndarray, np.ndarray]:
    """A row with no `first` and `last` says that its B-scan was graded, and has no loss."""
    mask, graded = np.full(volume.shape, NO_LESION, np.uint8), np.zeros(volume.shape[0], bool)
    problems = []
    with naming(path):
        for row in read_table(path, ("bscan", "first", "last")):
            try:
                bscan = row.index("bscan", len(mask))
                graded[bscan] = True
                unseen = row.choice("label", _KINDS) == "unseen"
                if row.cells.keys() & {"first", "last", "label"}:
                    first, last = (row.index(end, mask.shape[1]) for end in ("first", "last"))
                    if last < first:
                        raise RetinaError("last is before first")
                    mask[bscan, first : last + 1] = NOT_GRADABLE if unseen else LESION
            except RetinaError as error:
                problems.append(f"its row {row.number}: {error}")
        if problems:
            raise RetinaError("; ".join(problems))
    return mask, graded


def _from_bscan_masks(
    folder: Path, names: list[str] | None, volume: Volume
) -> tuple[np.ndarray, np.ndarray]:
    """An A-scan is lost if any pixel of it is. Each mask is named like its B-scan's picture."""
    mask, graded = np.full(volume.shape, NO_LESION, np.uint8), np.zeros(volume.shape[0], bool)
    with naming(folder):
        paths = list_files(folder) if names and folder.is_dir() else stack_pictures(folder)
        if names is None or not folder.is_dir():
            if len(paths) != len(mask):
                raise RetinaError(f"has {len(paths)} masks for {len(mask)} B-scans")
            names = [path.name for path in paths]
        places = {Path(name).stem.casefold(): index for index, name in enumerate(names)}
        for path in paths:
            if (index := places.pop(path.stem.casefold(), None)) is None:
                raise RetinaError(f"{path.name} is not the one mask of a B-scan of that name")
            mask[index] = read_mask(path, volume.bscans.shape[1:]).max(axis=0)
            graded[index] = True
    assert volume.as_stored is not None
    return mask[volume.as_stored], graded[volume.as_stored[0][:, 0]]
