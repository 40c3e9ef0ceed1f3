"""A study of 2,000 scans against one of 200: time, memory, a kill midway, Dask, and its report.

Half of the eyes have 512² images and half small cubes, at four visits. Eight simulated eyes of each
kind are copied under many patient numbers, and every copy is read, analysed and aligned afresh.
"""

import filecmp
import tempfile
from itertools import product
from pathlib import Path

from distributed import LocalCluster

from benchmarks.harness import parser, run_command, seconds_to_open, verdict
from tests.exports import write_stack
from tests.studies import DATES, write_image, write_manifest
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.visits import fundus_visit, oct_visit
from tf_retina.study.dictionary import TABLES

DISTINCT, SMALL, LARGE = 8, 200, 2000


def write_eyes(folder: Path) -> list[list[dict]]:
    eyes = [[] for _ in range(2 * DISTINCT)]
    for seed, (visit, day) in product(range(DISTINCT), enumerate(DATES)):
        name, lit_um = f"{seed}_{visit}", (0, 2000 + 300 * visit)
        pixels = fundus_visit(700 + seed, visit, View(512, 17), "dot", lit_um).image.pixels
        eyes[2 * seed].append(write_image(folder, f"{name}.png", pixels, 17, date=day))
        volume = oct_visit(700 + seed, visit, Raster(13, 320, 240, 11.5), "arc", 70 * visit).volume
        write_stack(folder / name, volume.bscans)
        geometry = {"spacing_um": "11.5 3.87 240", "first_bscan": "superior"}
        eyes[2 * seed + 1].append({"path": name, "eye": "OD", "date": day, **geometry})
    return eyes


def same_tables(first: Path, second: Path) -> bool:
    return all(filecmp.cmp(first / name, second / name, shallow=False) for name in TABLES)


def main() -> None:
    parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        eyes, costs = write_eyes(folder := Path(scratch)), {}
        for scans in (SMALL, LARGE):
            rows = [r | {"patient": i} for i in range(scans // 4) for r in eyes[i % len(eyes)]]
            study = "study", write_manifest(folder / f"{scans}.csv", rows)
            costs[scans] = run_command(*study, f"--out={folder / str(scans)}")
            print(f"{scans} scans: {costs[scans]}", flush=True)
        small, large, whole = costs[SMALL], costs[LARGE], folder / str(LARGE)
        verdict(f"{large.cpu_s / small.cpu_s:.1f} times the CPU", large.cpu_s <= 10 * small.cpu_s)
        verdict(f"{large.gb / small.gb:.2f} times the memory", large.gb <= 1.1 * small.gb)
        print(f"Again, with nothing to do: {run_command(*study, f'--out={whole}')}")
        print(f"The report opens in {seconds_to_open(whole / 'report.html'):.2f} s")
        print(f"compare: {run_command('compare', whole, whole, f'--out={folder}/c')}", flush=True)

        out = folder / "killed"
        run_command(
            *study, f"--out={out}", kill_if=(out / f"eyes/{LARGE // 16 * 2}_OD_flecks").exists
        )
        done = len(list(out.glob("scans/*/result.json")))
        with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
            run_command(*study, f"--out={out}", f"--dask={cluster.scheduler_address}")
        verdict(f"killed after {done}, resumed on Dask: the same tables", same_tables(whole, out))


if __name__ == "__main__":
    main()
