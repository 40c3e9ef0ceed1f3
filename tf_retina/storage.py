"""Write files so that a crash or a full disk never leaves half of one, and read our own JSON."""

import csv
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from tf_retina.errors import RetinaError, naming

# Of cards, record descriptions, runs and results. A change needs a migration in `parse_json`.
FORMAT_VERSION = 1
DICTIONARY_FILE = "dictionary.csv"
_PARTIAL, _LOCK_FILE = ".partial-", ".lock"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write a file or folder to. It becomes `path` only if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{_PARTIAL}{os.getpid()}-{path.name}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        _remove(temporary)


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


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other runs out of it. The lock ends with the process."""
    lock = filelock.FileLock(folder / _LOCK_FILE, blocking=False)
    with naming(folder):
        if folder.is_file():
            raise RetinaError("a file, and --out names a folder")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise RetinaError(
                "another run is writing here; wait, or choose another --out"
            ) from None
    try:
        remove_partial(folder)
        yield
    finally:
        lock.release()


def remove_partial(folder: Path) -> None:
    """What a killed process left half written."""
    for path in folder.glob(f"{_PARTIAL}*"):
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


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
