"""Run jobs in worker processes."""

import signal
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import joblib


def in_processes(jobs: Iterable, processes: int, **options: Any) -> Iterator:
    """Each result as it is ready. Ctrl-C stops the workers through us, with no word from them."""
    parallel = joblib.Parallel(processes, **{"return_as": "generator"} | options)
    if processes == 1 or threading.current_thread() is not threading.main_thread():
        return parallel(jobs)
    # The workers start here, and inherit what is ignored.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return parallel(jobs)
    finally:
        signal.signal(signal.SIGINT, handler)
