"""What the benchmarks share: the public scans, `--model`, and a verdict for each target."""

import argparse
import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import psutil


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
