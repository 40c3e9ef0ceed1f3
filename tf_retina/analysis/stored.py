"""One scan's result folder: write it, and read it back without the scan."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tf_retina.analysis.result import Finding, Result
from tf_retina.errors import naming
from tf_retina.formats import digest, read_json, to_json
from tf_retina.io.discovery import MASK_FILE, RESULT_FILE
from tf_retina.io.images import to_png
from tf_retina.labels.masks import read_mask
from tf_retina.report.wording import why_not_measured
from tf_retina.scans import AnyScan, FundusImage, Point, Sources, Volume
from tf_retina.storage import remove_partial, replacing

SCANS_FOLDER = "scans"
AUTOMATIC_FILE, INTERVALS_FILE = "automatic_mask.png", "intervals.csv"


@dataclass(frozen=True)
class Stored:
    """`content` is that of result.json."""

    folder: Path
    content: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "Stored":
        return cls(folder, read_json(folder / RESULT_FILE))

    @classmethod
    def find(cls, folder: Path) -> "Stored | None":
        return cls.read(folder) if (folder / RESULT_FILE).exists() else None

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def corrected(self) -> list[str]:
        """What a grader has changed."""
        given = ["fovea"] * (self.content["fovea"]["source"] == "flag")
        return [*self.content.get("corrected", []), *given]

    @property
    def why_not(self) -> str | None:
        """Why nothing was measured, if so."""
        return why_not_measured(self.content)

    @cached_property
    def is_as_measured(self) -> bool:
        return _digest(self.folder / MASK_FILE) == self.content["mask_sha256"]

    @property
    def is_edited(self) -> bool:
        """Whether mask.png is somebody's work, and exists nowhere else."""
        exists = (self.folder / MASK_FILE).exists()
        return exists and (not self.is_as_measured or self.content.get("edited", False))

    @property
    def is_graded(self) -> bool:
        return self.is_edited or (self.folder / INTERVALS_FILE).exists()

    @cached_property
    def geometry(self) -> AnyScan:
        """The scan, with blank pixels."""
        scale, layout, fovea = (self.content[key] for key in ("scale", "pictures", "fovea"))
        known: dict[str, Any] = {
            "eye": self.content["eye"]["value"],
            "fovea_px": _point(fovea),
            "sources": Sources(scale["source"], self.content["eye"]["source"], fovea["source"]),
        }
        if self.content["task"] == "flecks":
            shape = [round(layout[side] / scale["um_per_px"]) for side in ("height_um", "width_um")]
            return FundusImage(np.broadcast_to(np.uint8(0), shape), scale["um_per_px"], **known)
        edges_um = layout["strips_um"]
        y_um = [edges_um[1] / 2]
        for edge_um in edges_um[1:-1]:
            y_um.append(2 * edge_um - y_um[-1])
        shape = [len(y_um), 1, round(layout["width_um"] / scale["ascan_um"])]
        return Volume(
            np.broadcast_to(np.uint8(0), shape),
            scale["ascan_um"],
            scale["depth_um"],
            np.subtract(y_um, y_um[0]),
            order_known=bool(self.content["order"]["superior_first"]),
            angle_rad=layout["angle_rad"],
            **known,
        )

    def mask(self, file: str = MASK_FILE) -> np.ndarray:
        return read_mask(self.folder / file, self.geometry.shape)

    def finding(self) -> Finding | None:
        """The model's own answer, if it is still here."""
        automatic = self.content.get("automatic")
        if not automatic or _digest(self.folder / AUTOMATIC_FILE) != automatic["mask_sha256"]:
            return None
        made_by: dict[str, Any] = {
            key: self.content[key] for key in ("model", "paper_tiles") if key in self.content
        }
        return Finding(
            self.mask(AUTOMATIC_FILE),
            _point(automatic["fovea"]),
            made_by,
            self.content.get("why_not_gradable"),
        )


def store(folder: Path, result: Result, finding: Finding, key: str, *, edited: bool) -> Stored:
    """An `edited` mask.png stays as its grader saved it. `key` says what `finding` came from."""
    automatic = to_png(finding.mask)
    masks = (
        {}
        if edited
        else {MASK_FILE: automatic if result.mask is finding.mask else to_png(result.mask)}
    )
    y_px, x_px = finding.fovea_px or (None, None)
    layout = vars(result.pictures)
    content = {
        "task": result.task,
        **result.details,
        "mask_sha256": _digest(folder / MASK_FILE) if edited else digest(masks[MASK_FILE]),
        "edited": edited,
        "automatic": {
            "key": key,
            "mask_sha256": digest(automatic),
            "fovea": {"x_px": x_px, "y_px": y_px},
        },
        "measurements": [vars(row) for row in result.measurements],
        "flecks": [vars(fleck) for fleck in result.flecks],
        "pictures": {**layout, "files": list(layout["files"])},
    }
    files = masks | {RESULT_FILE: to_json(content), AUTOMATIC_FILE: automatic}
    # Nothing takes its place until all is written, and the first takes its place last. Our mask
    # must never lie beside another result.json, even after a crash: it would pass for an edit.
    with naming(folder), ExitStack() as stack:
        remove_partial(folder)
        for file, stored in (files | result.pictures.files).items():
            stack.enter_context(replacing(folder / file)).write_bytes(stored)
        for file in masks:
            (folder / file).unlink(missing_ok=True)
    return Stored(folder, content)


def _digest(path: Path) -> str | None:
    with naming(path):
        return digest(path.read_bytes()) if path.exists() else None


def _point(stored: dict[str, Any]) -> Point | None:
    return None if stored["x_px"] is None else (stored["y_px"], stored["x_px"])
