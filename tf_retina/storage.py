"""Write files so that a crash or a full disk never leaves half of one, and read our own JSON."""

import csv
import io
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tf_retina.errors import RetinaError, naming

# Of cards, record descriptions, runs and results. A change needs a migration in `parse_json`.
FORMAT_VERSION = 1
_PARTIAL = ".partial-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write a file or folder to. It becomes `path` only if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{_PARTIAL}{os.getpid()}-{path.name}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        temporary.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with naming(path), replacing(path) as temporary:
        temporary.write_bytes(content)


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
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows({column: _as_text(cell) for column, cell in row.items()} for row in rows)
    write_bytes(path, text.getvalue().encode())


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def require_unused(folder: Path) -> None:
    """What a killed process left half written does not count."""
    if folder.is_file() or any(not path.name.startswith(_PARTIAL) for path in folder.glob("*")):
        raise RetinaError(f"{folder}: already holds files; choose another --out, or remove it")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears whole at `path`. It never replaces one that holds files."""
    require_unused(path)
    path = path.resolve()
    with replacing(path) as temporary:
        temporary.mkdir()
        yield temporary
        if path.exists():
            path.rmdir()
