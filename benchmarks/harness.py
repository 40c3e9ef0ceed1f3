"""What the benchmarks share: the public scans, timers, `--model`, and a verdict for each target."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from tf_retina import EzOptions
from tf_retina.io.images import read_pixels
from tf_retina.simulate.oct_backgrounds import assumed_ascan_um


@dataclass(frozen=True)
class Cost:
    """`gb` is the most that any one process held."""

    seconds: float
    cpu_s: float
    gb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_s:.1f} s of CPU, {self.gb:.2f} GB"


def run_command(
    *arguments: object,
    kill_if: Callable[[], bool] = lambda: False,
    statuses: tuple[int, ...] = (0,),
) -> Cost:
    command = [str(Path(sys.executable).with_name("tf-retina")), *map(str, arguments)]
    start_s, peak, cpu_s = time.perf_counter(), 0, {}
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    family, killed = [process], False
    for tick in count():
        if process.poll() is not None:
            break
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children()] if tick % 10 == 9 else family
            peak = max(peak, *(member.memory_info().rss for member in family))
            cpu_s |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            for member in family[::-1] if (killed := killed or kill_if()) else ():
                member.kill()
        time.sleep(0.02)
    assert killed or process.returncode in statuses, command
    return Cost(time.perf_counter() - start_s, sum(cpu_s.values()), peak / 1e9)


def data_folder() -> Path:
    folder = os.environ.get("TF_RETINA_DATA")
    if not folder:
        print("Skipped: set TF_RETINA_DATA to the folder of public scans (docs/accuracy.md).")
        sys.exit(0)
    return Path(folder).resolve()


def line_options(path: Path, model: str | None = None) -> EzOptions:
    """For one of Kermany's B-scans."""
    return EzOptions(spacing_um=(assumed_ascan_um(read_pixels(path).shape[1]), 3.87), model=model)


def warm_s(call: Callable, *arguments: object) -> float:
    """The faster of two calls after the first, when all is loaded."""
    return min(timeit.repeat(lambda: call(*arguments), number=1, repeat=3)[1:])


def seconds_to_open(page: Path) -> float:
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start_s = time.perf_counter()
        tab.goto(page.as_uri())
        tab.evaluate("new Promise(requestAnimationFrame)")
        return time.perf_counter() - start_s


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "--model", help="a run, an export or an address; otherwise the bundled one"
    )
    return arguments


def verdict(claim: str, met: bool) -> None:
    print(f"{'met   ' if met else 'MISSED'} {claim}")


def dice(found: np.ndarray, true: np.ndarray) -> float:
    """Also called F1. Two empty masks agree fully."""
    total = np.count_nonzero(found) + np.count_nonzero(true)
    return 2 * np.count_nonzero(found & true) / total if total else 1.0
