"""Settle a scan's mask: the model's, from its folder if it is still good, then a grader's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tf_retina import __version__
from tf_retina.analysis.result import scale_of
from tf_retina.analysis.stored import INTERVALS_FILE, Stored, store
from tf_retina.analysis.tasks import Analysis
from tf_retina.errors import RetinaError, naming
from tf_retina.formats import digest
from tf_retina.labels.ez import read_intervals
from tf_retina.scans import (
    NO_LESION,
    NOT_GRADABLE,
    AnyScan,
    Point,
    Volume,
    fingerprint,
    with_fovea,
)


@dataclass(frozen=True)
class Label:
    """A grader's mask, which `kind` names in the table. It says nothing of rows not `graded`."""

    kind: str
    mask: np.ndarray
    graded: np.ndarray | slice

    def over(self, automatic: np.ndarray) -> np.ndarray:
        """Most labels say only where lesions are, and must not make the disc a clear area."""
        mask, theirs = automatic.copy(), self.mask[self.graded]
        if not np.any(theirs == NOT_GRADABLE) and not np.all(automatic == NOT_GRADABLE):
            unseen = (automatic[self.graded] == NOT_GRADABLE) & (theirs == NO_LESION)
            theirs = np.where(unseen, NOT_GRADABLE, theirs)
        mask[self.graded] = theirs
        return mask


class Draft:
    """A scan with its mask settled, ready to be measured and stored in `folder`."""

    def __init__(
        self, folder: Path, scan: AnyScan, analysis: Analysis, label: Label | None = None
    ) -> None:
        self._folder, self._scan, self._analysis = folder, scan, analysis
        earlier, pixels = Stored.find(folder), fingerprint(scan)
        self._edited = bool(earlier and earlier.is_edited)
        rows_um = scan.axes_um[0].round(3).tolist()
        self._key = digest([__version__, pixels, scale_of(scan), rows_um, analysis.made_by])
        kept = None
        if earlier:
            label = _one_label(earlier, scan, pixels, label)
            earlier_key = earlier.content.get("automatic", {}).get("key")
            # The mask that a grader edited stays the original, whatever the model is now.
            # A refusal is made afresh, since a fovea that is now given may lift it.
            is_same = earlier_key == self._key and not earlier.content.get("why_not_gradable")
            if (self._edited or is_same) and (kept := earlier.finding()):
                self._key = earlier_key
        self.finding = kept or analysis.find()
        self._details = {"pixels_sha256": pixels, "corrected": [label.kind] if label else []}
        if self._edited and label:
            self.mask = label.mask
        else:
            self.mask = label.over(self.finding.mask) if label else self.finding.mask

    def store(self, baseline_fovea_px: Point | None = None, **details: Any) -> Stored:
        """The fovea is the scan's own; failing that the baseline's, and then the model's."""
        scan: Any = self._scan
        scan = with_fovea(scan, baseline_fovea_px, "baseline")
        scan = with_fovea(scan, self.finding.fovea_px, "estimated")
        details = self.finding.details | self._details | details
        result = self._analysis.measure(scan, self.mask, details)
        return store(self._folder, result, self.finding, self._key, edited=self._edited)


def _one_label(earlier: Stored, scan: AnyScan, pixels: str, given: Label | None) -> Label | None:
    labels = [given] if given else []
    intervals = earlier.folder / INTERVALS_FILE
    with naming(earlier.folder):
        if earlier.is_graded and earlier.content["pixels_sha256"] != pixels:
            raise RetinaError(
                "its result holds a correction that was made for another picture, or for "
                "B-scans in another order; move that away"
            )
        if len(labels) + earlier.is_edited + intervals.exists() > 1:
            raise RetinaError(
                f"has two corrections; keep one of an edited mask.png, {INTERVALS_FILE} and "
                "a label in the manifest"
            )
    if earlier.is_edited:
        labels.append(Label("mask", earlier.mask(), slice(None)))
    if intervals.exists() and isinstance(scan, Volume):
        labels.append(Label("intervals", *read_intervals(intervals, scan)))
    return labels[0] if labels else None
