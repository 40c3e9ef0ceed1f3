"""Read a table that somebody typed: CSV with any usual separator, or an Excel workbook."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from tf_retina.errors import RetinaError

MAX_TABLE_BYTES = 20_000_000
_HEADER_WITHIN_ROWS = 30
_MISSING = {"na", "n/a", "#n/a", "nan", "-", "–", "."}


@dataclass(frozen=True)
class Row:
    """The cells that are not empty, by column. `number` is the row's number in a spreadsheet."""

    number: int
    cells: dict[str, str]

    def without_missing(self, but: Sequence[str] = ()) -> "Row":
        """R, pandas and people write something in an empty cell."""
        kept = {c: x for c, x in self.cells.items() if c in but or x.lower() not in _MISSING}
        return Row(self.number, kept)

    def text(self, column: str) -> str:
        if column not in self.cells:
            raise RetinaError(f"{column} is empty")
        return self.cells[column]

    def numbers(self, column: str) -> tuple[float, ...] | None:
        """Several in one cell. Decimal commas need spaces or semicolons between the numbers."""
        if column not in self.cells:
            return None
        parts = re.split(r",?[\s;x×]+", _plain(self.cells[column]).strip("()[]"))
        return tuple(self._number(column, p) for p in (parts if parts[1:] else parts[0].split(",")))

    def number_in(self, column: str) -> float | None:
        return self._number(column, _plain(self.cells[column])) if column in self.cells else None

    def index(self, column: str, count: int) -> int:
        """A whole number from 0, under `count`."""
        text = _plain(self.text(column))
        value = self._number(column, re.sub(r"(?<=\d) (?=\d{3}$)", "", text))
        # 1.000 is one, or a thousand.
        if value < 0 or not value.is_integer() or re.fullmatch(r"[1-9]\d?[.,]\d{3}", text):
            raise RetinaError(f"{column} is {text!r}; expected a whole number, with no separator")
        index = int(value)
        if index >= count:
            raise RetinaError(f"{column} is {index}; this scan's run from 0 to {count - 1}")
        return index

    def choice(self, column: str, meanings: dict[str, str]) -> str | None:
        """What the cell means, given each spelling in lower case."""
        if column not in self.cells:
            return None
        text = _plain(self.cells[column]).rstrip(".")
        if text.lower() not in meanings:
            raise RetinaError(f"{column} is {text!r}; expected one of {', '.join(meanings)}")
        return meanings[text.lower()]

    def _number(self, column: str, text: str) -> float:
        if not re.fullmatch(r"[+-]?([0-9]+[.,]?|[.,][0-9])[0-9]*([eE][+-]?[0-9]{1,2})?", text):
            raise RetinaError(f"{column} is {self.cells[column]!r}; expected numbers")
        return float(text.replace(",", "."))


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the first one that names every required column.

    Names are compared in lower case, with underscores for spaces.
    """
    _require_size(path)
    for grid in _sheets(path) if path.suffix.lower() == ".xlsx" else _readings(path):
        for at, cells in enumerate(grid[:_HEADER_WITHIN_ROWS]):
            header = [column_name(cell) for cell in cells]
            if set(required) <= set(header):
                return list(_rows(grid, at, header))
    raise RetinaError(f"no row names the columns {', '.join(required)}")


def read_number_rows(path: Path, count: int) -> Iterator[tuple[int, tuple[float, ...]]]:
    """Each line's number and its `count` numbers, but for lines with none, such as `x y`."""
    _require_size(path)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if re.search(r"(?<![A-Za-z_])\d", line := line.partition("#")[0].strip()):
            name = f"line {number}"
            numbers = Row(number, {name: line}).numbers(name) or ()
            if len(numbers) != count:
                raise RetinaError(f"{name} has {len(numbers)} numbers; expected {count}")
            yield number, numbers


def _require_size(path: Path) -> None:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise RetinaError(f"over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table")


def read_text(path: Path) -> str:
    encodings = ["utf_8", "utf_16", "cp1252"]
    readings = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1.0)
    # What is valid UTF-8 is UTF-8, however few its accents.
    return str(min(readings, key=lambda reading: reading.encoding != "utf_8", default=""))


def _plain(text: str) -> str:
    """With full-width letters, minus signs and no-break spaces as ordinary ones."""
    return unicodedata.normalize("NFKC", text).replace("−", "-")


def column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _rows(grid: list[list[str]], header_at: int, header: list[str]) -> Iterator[Row]:
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise RetinaError(f"has two columns named {min(twice)}")
    for number, cells in enumerate(grid[header_at + 1 :], header_at + 2):
        cells = [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise RetinaError(
                f"row {number} has more cells than there are columns; "
                "put quotes round a cell that holds the separator"
            )
        named = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
        if named and [column_name(cell) for cell in cells] != header:
            yield Row(number, named)


def _readings(path: Path) -> Iterator[list[list[str]]]:
    """The file as cut by each separator."""
    text = read_text(path)
    for separator in ",;\t|":
        lines = io.StringIO(text, newline="")
        try:
            yield list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise RetinaError("not a CSV table") from error


def _sheets(path: Path) -> Iterator[list[list[str]]]:
    import openpyxl  # Slow to import, and most tables are CSV.

    try:
        workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise RetinaError("not an Excel workbook") from error
    for sheet in workbook.worksheets:
        yield [[_as_shown(cell.value, cell.number_format) for cell in row] for row in sheet.rows]


def _as_shown(value: object, number_format: str) -> str:
    """A format of zeros is how a sheet keeps a patient number such as 007."""
    if isinstance(value, int) and set(number_format) == {"0"}:
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value)
