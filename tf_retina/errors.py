"""Errors that a user can put right. The command prints them as one line, with no traceback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class RetinaError(Exception):
    """A file, flag, model or folder that cannot be used, and why."""

    @property
    def cause(self) -> str:
        """Without the paths that `naming` put in front."""
        return self.__dict__.get("_cause", str(self))


class ServerError(RetinaError):
    """A model's server cannot be used. It is no fault of the scan, so the next would fail too."""


class Problems(list[RetinaError]):
    """What is wrong with one row, so that all of it can be told at once."""

    def attempt(self, step: Callable[..., Any], *arguments: Any) -> Any:
        """The step's result, or None if it has a problem."""
        try:
            return step(*arguments)
        except RetinaError as error:
            self.append(error)


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Put the file's name in front of any input or system error raised inside."""
    try:
        yield
    except RetinaError as error:
        raise _named(path, error) from error.__cause__
    except FileNotFoundError as error:
        raise _named(path, RetinaError("No such file or directory")) from error
    except OSError as error:
        raise _named(path, RetinaError(error.strerror or str(error))) from error
    except UnicodeEncodeError as error:
        raise _named(path, RetinaError("cannot be spelt in this locale; use UTF-8")) from error


@contextmanager
def unexpected() -> Iterator[None]:
    """A fault of our own costs one scan, and not the rest of its batch."""
    try:
        yield
    except (RetinaError, OSError):
        raise
    except Exception as error:
        raise RetinaError(f"unexpected {error!r}; please report this") from error


def _named(path: Path | str, error: RetinaError) -> RetinaError:
    if str(error).startswith(f"{path}: "):
        return error
    named = type(error)(f"{path}: {error}")
    named.__dict__["_cause"] = error.cause
    return named
