"""A manifest: a table with a row for each scan. Its optional columns are named like the flags."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from tf_retina.errors import RetinaError, naming
from tf_retina.io.tables import Row, read_table
from tf_retina.options import EzOptions, FleckOptions

EYES = dict.fromkeys(("od", "r", "right", "re"), "OD")
EYES |= dict.fromkeys(("os", "l", "left", "le"), "OS")
_ORDERS = {order: order for order in ("inferior", "superior")}
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), "yes")
_ANSWERS |= dict.fromkeys(("no", "n", "false", "0"), "no")


@dataclass(frozen=True)
class Entry:
    """One row. Its paths start from `folder`, the manifest's own.

    Attributes:
        elsewhere: what `folder` was called on the Windows computer where the row was typed.
    """

    row: Row
    folder: Path
    elsewhere: PureWindowsPath | None = None

    @property
    def patient(self) -> str:
        return self.row.text("patient")

    def place(self, column: str) -> Path:
        typed = _typed_path(self.row.text(column))
        if self.elsewhere and typed.is_relative_to(self.elsewhere):
            typed = typed.relative_to(self.elsewhere)
        name = typed.as_posix().replace("\0", " ")
        # macOS and Windows spell one accent in two ways.
        spellings = (self.folder / unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
        return next(filter(os.path.exists, [self.folder / name, *spellings]), self.folder / name)

    def path(self, column: str = "path") -> Path:
        """The same, if something is there."""
        with naming(path := self.place(column)):
            path.stat()
        return path

    def with_cells(self, cells: dict[str, str]) -> "Entry":
        return replace(self, row=Row(self.row.number, cells))

    def one_of(self, columns: Sequence[str]) -> str:
        """The one of these columns that is filled in."""
        filled = [column for column in columns if column in self.row.cells]
        if len(filled) != 1:
            raise RetinaError(f"fill in exactly one of {', '.join(filled or columns)}")
        return filled[0]

    def says_yes(self, column: str) -> bool:
        return self.row.choice(column, _ANSWERS) == "yes"

    def fleck_options(self) -> FleckOptions:
        scales: dict[str, Any] = {
            name: self.row.number_in(name) for name in ("um_per_px", "field_deg")
        }
        return FleckOptions(**scales, **self._scan_options())

    def ez_options(self) -> EzOptions:
        order: Any = self.row.choice("first_bscan", _ORDERS)
        number = (
            self.row.index("series_number", 10**4) if "series_number" in self.row.cells else None
        )
        return EzOptions(
            spacing_um=self.row.numbers("spacing_um"),
            first_bscan=order,
            series_number=number,
            **self._scan_options(),
        )

    def _scan_options(self) -> dict[str, Any]:
        return {"eye": self.row.choice("eye", EYES), "fovea": self.row.numbers("fovea")}


def read_manifest(path: Path, required: Sequence[str] = ("path", "patient")) -> list[Entry]:
    with naming(path):
        rows = read_table(path, required)
        if not rows:
            raise RetinaError("lists no scans")
    elsewhere = _elsewhere([_typed_path(row.cells.get("path", "")) for row in rows], path.parent)
    return [
        Entry(row.without_missing(but=("path", "patient")), path.parent, elsewhere) for row in rows
    ]


def _typed_path(cell: str) -> PureWindowsPath:
    return PureWindowsPath(cell.strip('"'))


def _elsewhere(typed: list[PureWindowsPath], folder: Path) -> PureWindowsPath | None:
    """If no path with a drive leads anywhere, the folder above all of them that is now ours."""
    foreign = [path for path in typed if path.drive]
    if not foreign or any(map(os.path.exists, map(PureWindowsPath.as_posix, foreign))):
        return None
    for root in reversed(foreign[0].parents):
        if all(path.is_relative_to(root) for path in foreign) and any(
            (folder / path.relative_to(root).as_posix()).exists() for path in foreign
        ):
            return root
    return None
