"""Errors that a user can put right. The command prints them as one line, with no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class RetinaError(Exception):
    """A file, flag, model or folder that cannot be used, and why."""


class ServerError(RetinaError):
    """A model's server cannot be used. It is no fault of the scan, so the next would fail too."""


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Put the file's name in front of any input or system error raised inside."""
    try:
        yield
    except RetinaError as error:
        raise type(error)(f"{path}: {error}") from error
    except OSError as error:
        raise RetinaError(f"{path}: {error.strerror or error}") from error
