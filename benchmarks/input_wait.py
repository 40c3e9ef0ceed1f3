"""How long each network of some runs waited for its examples, from what TensorBoard was told."""

import argparse
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from benchmarks.harness import verdict


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("runs", type=Path, nargs="+")
    for run in arguments.parse_args().runs:
        for stage in sorted((run / "tensorboard").iterdir()):
            events = EventAccumulator(str(stage), {"tensors": 0}).Reload()
            shares = [
                make_ndarray(e.tensor_proto) for e in events.Tensors("train/input_wait_share")
            ]
            # The median, since the first stretch fills the shuffle buffer.
            share = np.median(shares)
            verdict(f"{run.name}, {stage.name}: {share:.1%} of the time (< 5%)", share < 0.05)


if __name__ == "__main__":
    main()
