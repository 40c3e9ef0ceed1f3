"""The JSON and CSV files that we write."""

import csv
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tf_retina.errors import RetinaError, naming
from tf_retina.storage import replacing, write_bytes

# Of cards, record descriptions, runs and results. A change needs a migration in `parse_json`.
FORMAT_VERSION = 1
DICTIONARY_FILE = "dictionary.csv"


def to_json(content: dict[str, Any]) -> bytes:
    stamped = {"format_version": FORMAT_VERSION, **content}
    return (json.dumps(stamped, indent=1, allow_nan=False) + "\n").encode()


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_bytes(path, to_json(content))


def read_json(path: Path) -> dict[str, Any]:
    with naming(path):
        return parse_json(path.read_bytes())


def parse_json(stored: bytes) -> dict[str, Any]:
    try:
        content = json.loads(stored)
        version = content.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RetinaError("damaged, or not written by tf-retina") from error
    if version != FORMAT_VERSION:
        raise RetinaError(f"format version {version} needs a newer tf-retina")
    return content


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """A CSV file in which no text can be taken for a spreadsheet formula."""
    join_tables(path, columns, [], rows)


def join_tables(
    path: Path,
    columns: Sequence[str],
    parts: Iterable[Path],
    rows: Iterable[Mapping[str, Any]] = (),
) -> None:
    """The rows of tables that `write_table` wrote with these columns, and then `rows`."""
    with (
        naming(path),
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_as_text, columns))
        for part in parts:
            file.write(part.read_bytes().decode().partition("\n")[2])
        writer.writerows([_as_text(row.get(column)) for column in columns] for row in rows)


def write_dictionary(folder: Path, tables: Mapping[str, Mapping[str, str]]) -> None:
    rows = (
        {"table": table, "column": column, "meaning": meaning}
        for table, columns in tables.items()
        for column, meaning in columns.items()
    )
    write_table(folder / DICTIONARY_FILE, ("table", "column", "meaning"), rows)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def digest(content: Any) -> str:
    """The SHA-256 of bytes, or of anything that JSON or `str` can spell."""
    if not isinstance(content, bytes):
        content = json.dumps(content, sort_keys=True, default=str).encode()
    return hashlib.sha256(content).hexdigest()
