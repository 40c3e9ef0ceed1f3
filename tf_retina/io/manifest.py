"""A manifest: a table with a row for each scan. Its optional columns are named like the flags."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tf_retina.errors import RetinaError, naming
from tf_retina.io.tables import Row, read_table
from tf_retina.options import EzOptions, FleckOptions

_EYES = dict.fromkeys(("od", "r", "right", "re"), "OD")
_EYES |= dict.fromkeys(("os", "l", "left", "le"), "OS")
_ORDERS = {order: order for order in ("inferior", "superior")}
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), "yes")
_ANSWERS |= dict.fromkeys(("no", "n", "false", "0"), "no")


@dataclass(frozen=True)
class Entry:
    """One row. Its paths start from `folder`, the manifest's own."""

    row: Row
    folder: Path

    @property
    def patient(self) -> str:
        return self.row.text("patient")

    def path(self, column: str = "path") -> Path:
        path = self.folder / self.row.text(column).strip('"').replace("\\", "/")
        with naming(path):
            path.stat()
        return path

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
        return EzOptions(
            spacing_um=self.row.numbers("spacing_um"), first_bscan=order, **self._scan_options()
        )

    def _scan_options(self) -> dict[str, Any]:
        return {"eye": self.row.choice("eye", _EYES), "fovea": self.row.numbers("fovea")}


def read_manifest(path: Path) -> list[Entry]:
    with naming(path):
        rows = read_table(path, ("path", "patient"))
        if not rows:
            raise RetinaError("lists no scans")
    return [Entry(row, path.parent) for row in rows]
