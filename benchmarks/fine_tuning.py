"""Fine-tune each bundled model on five scans of a kind that it has not seen, and score others.

Flecks: the green channel of IDRiD's photographs, with its team's exudate masks. EZ loss: simulated
cubes from a grainier scanner, whose grader ends the EZ 100 µm sooner than the simulator does.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.ez_simulated import simulated_cubes
from benchmarks.harness import data_folder, verdict
from benchmarks.idrid import UM_PER_PX
from tf_retina.analysis.scoring import score_manifest
from tf_retina.io.images import list_files
from tf_retina.scans import LESION, NO_LESION

ROOT = Path(__file__).parents[1]
TAUGHT, CUBES = 5, 18
# ez_finetune.cfg was chosen on the first of the cubes, so they are passed over.
PASSED_OVER = 18
FLAGFILES = ROOT / "configs"


def green_photographs(folder: Path) -> Iterator[str]:
    yield "path,patient,mask,um_per_px,split"
    train = data_folder() / "fundus/idrid/train"
    paths = list_files(train / "images")
    for index, path in enumerate(paths[:TAUGHT] + paths[44:]):
        cv2.imwrite(str(folder / f"{index}.bmp"), cv2.imread(str(path))[..., 1])
        mask = train / "exudates" / f"{path.stem}.png"
        yield f"{index}.bmp,{index},{mask},{UM_PER_PX},{'train' if index < TAUGHT else 'test'}"


def grainy_cubes(folder: Path) -> Iterator[str]:
    yield "path,patient,mask,spacing_um,split"
    cubes = islice(simulated_cubes(PASSED_OVER + CUBES, 120), PASSED_OVER, None)
    with_loss = (cube for pattern, cube in cubes if pattern != "none")
    for index, cube in enumerate(with_loss):
        (folder / str(index)).mkdir()
        rng = np.random.default_rng(index)
        for number, bscan in enumerate(cube.volume.bscans):
            grainy = np.clip(bscan * rng.gamma(16, 1 / 16, bscan.shape), 0, 255)
            cv2.imwrite(str(folder / f"{index}/{number}.png"), grainy.astype(np.uint8))
        wider = cv2.dilate(np.uint8(cube.mask == LESION), np.ones((1, 19))) > 0
        mask = np.where(wider & (cube.mask == NO_LESION), np.uint8(LESION), cube.mask)
        cv2.imwrite(str(folder / f"{index}.png"), mask)
        yield f"{index},{index},{index}.png,11.5 3.87 120,{'train' if index < TAUGHT else 'test'}"


def main() -> None:
    for task, script, write in (("flecks", "fleck", green_photographs), ("ez", "ez", grainy_cubes)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            manifest, records, run = folder / "set.csv", folder / "records", folder / "run"
            manifest.write_text("\n".join(write(folder)))
            flagfile = f"--flagfile={FLAGFILES}/{script}_finetune.cfg"
            start_s = time.perf_counter()
            for command in (
                [f"data_prep/{script}_records.py", f"--manifest={manifest}", f"--out={records}"],
                [f"train_{script}.py", flagfile, f"--records={records}", f"--out={run}"],
            ):
                subprocess.run([sys.executable, *command], cwd=ROOT, check=True)
            minutes = (time.perf_counter() - start_s) / 60
            scored = [
                score_manifest(manifest, model, folder / f"scores-{index}").rows
                for index, model in enumerate((task, str(run)))
            ]
            before, after = (np.mean([row["dice"] for row in rows]) for rows in scored)
            verdict(
                f"{task}: mean Dice on {len(scored[0])} others from {before:.3f} to {after:.3f}, "
                f"in {minutes:.1f} minutes (< 10), records included",
                after > before and minutes < 10,
            )


if __name__ == "__main__":
    main()
