"""Run jobs in worker processes, or in threads."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import joblib


def in_processes(jobs: Iterable, processes: int, **options: Any) -> Iterator:
    """Each result as it is ready. Ctrl-C stops the workers through us, with no word from them."""
    parallel = joblib.Parallel(processes, **{"return_as": "generator"} | options)
    if isinstance(joblib.parallel.get_active_backend()[0], joblib.parallel.LokyBackend):
        jobs = (joblib.delayed(_from_folder)(Path.cwd(), *job) for job in jobs)
    if processes == 1 or threading.current_thread() is not threading.main_thread():
        return parallel(jobs)
    # The workers start here, and inherit what is ignored.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return parallel(jobs)
    finally:
        signal.signal(signal.SIGINT, handler)


def in_threads(function: Callable, items: Iterable, threads: int | None = None) -> Iterator:
    """Each result in order. For work that is mostly reading, OpenCV or LiteRT."""
    with ThreadPoolExecutor(threads or joblib.cpu_count()) as pool:
        yield from pool.map(function, items)


def _from_folder(folder: Path, function: Callable, arguments: tuple, keywords: dict) -> Any:
    """Workers outlive a call, and would read relative paths from the folder they started in."""
    os.chdir(folder)
    return function(*arguments, **keywords)
