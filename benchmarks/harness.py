"""What the benchmarks share: the public scans, `--model`, and a verdict for each target."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np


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
