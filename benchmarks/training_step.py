"""One training step of each architecture, examples included: a small, usual and tenfold batch.

The records are simulated, the sizes are those of the CPU flagfiles, and the sums are in float32.
"""

import tempfile
from pathlib import Path

import tensorflow as tf

from benchmarks.harness import warm_s
from tf_retina.models.networks import build_part, parts_of
from tf_retina.records.options import RecordOptions
from tf_retina.records.reading import Records
from tf_retina.records.simulated import WRITERS
from tf_retina.training.cluster import join_cluster
from tf_retina.training.loop import step_function
from tf_retina.training.optimizers import Stage, build_optimizer
from tf_retina.training.options import train_options
from tf_retina.training.plan import plan_card
from tf_retina.training.runs import LESSONS

# The task, the flags, and the sizes of batch.
NETWORKS = (
    ("flecks", {"architecture": "compact"}, (2, 16, 160)),
    ("ez", {"architecture": "compact"}, (2, 16, 160)),
    ("flecks", {"architecture": "resnet_unet", "width": 128, "crop_px": 128}, (1, 8, 80)),
    ("ez", {"architecture": "mask_rcnn", "width": 64, "rois": 32}, (1, 4, 40)),
)
# More than are fetched ahead, so that a slow supply of examples shows.
STEPS = 6


def step_s(task: str, folder: Path, flags: dict) -> float:
    options = train_options(task, flags | {"records": folder, "out": folder / "run"})
    card = plan_card(task, records := Records.open(folder), options)
    part = parts_of(card)[0]
    network = build_part(part, card)
    lesson = LESSONS[task](part, {part: network}, card, records, options)
    optimizer = build_optimizer(network, Stage(part, 1000, 1000, 1e-4), options)
    step = step_function(network, lesson, optimizer, join_cluster(1))
    batches = iter(lesson.batches(0, tf.distribute.InputContext()))
    return warm_s(lambda: [step(next(batches)) for _ in range(STEPS)]) / STEPS


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for task, flags, sizes in NETWORKS:
            if not (folder := Path(scratch, task)).exists():
                WRITERS[task](8, RecordOptions(out=folder))
            times = (f"{n}: {step_s(task, folder, flags | {'batch_size': n}):.3f} s" for n in sizes)
            print(f"{task}, {flags['architecture']}, by batch size;", " | ".join(times), flush=True)


if __name__ == "__main__":
    main()
