"""Write files so that a crash or a full disk never leaves half of one."""

import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from tf_retina.errors import RetinaError, naming

_PARTIAL, _LOCK_FILE, _FINDER_FILE = ".partial-", ".lock", ".DS_Store"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write a file or folder to. It becomes `path` only if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{_PARTIAL}{os.getpid()}-{path.name}")
    try:
        yield temporary
        try:
            temporary.replace(path)
        except PermissionError as error:
            raise RetinaError(
                f"{path}: read-only, or open in another program; close it, and run this again"
            ) from error
    finally:
        _remove(temporary)


def write_bytes(path: Path, content: bytes) -> None:
    with naming(path), replacing(path) as temporary:
        temporary.write_bytes(content)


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
    """What a killed process left half written does not count, nor the file of macOS's Finder."""
    names = (path.name for path in folder.glob("*"))
    if folder.is_file() or any(not name.startswith((_PARTIAL, _FINDER_FILE)) for name in names):
        raise RetinaError(f"{folder}: already holds files; choose another --out, or remove it")


def require_fit_for_tensorflow(folder: Path) -> None:
    if platform.system() == "Windows" and not str(folder.resolve()).isascii():
        raise RetinaError(
            f"{folder.resolve()}: on Windows, TensorFlow cannot write under a name with accents "
            "or other scripts; choose an --out such as C:\\runs\\one"
        )


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears whole at `path`. It never replaces one that holds files."""
    require_unused(path)
    path = path.resolve()
    with replacing(path) as temporary:
        temporary.mkdir()
        yield temporary
        if path.exists():
            remove_partial(path)
            (path / _FINDER_FILE).unlink(missing_ok=True)
            path.rmdir()
