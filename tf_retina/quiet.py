"""TensorFlow and LiteRT announce themselves on the C standard error, whatever they are told."""

import importlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LOCK = threading.RLock()


@contextmanager
def without_native_messages() -> Iterator[None]:
    with _LOCK, Path(os.devnull).open("wb") as nowhere:
        original = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)


def start_tensorflow() -> None:
    """Silently, unless TF_CPP_MIN_LOG_LEVEL asks for its log. Call it before any import of it."""
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "3":
        with without_native_messages():
            importlib.import_module("tensorflow")
