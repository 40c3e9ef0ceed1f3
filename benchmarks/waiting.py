"""What else a user waits for, on small, usual and tenfold inputs. All are simulated."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import run_command, seconds_to_open, warm_s
from tests.io.test_formats import BARE, GIVEN, save
from tests.serving.stand_in import serving
from tests.studies import write_manifest
from tf_retina import EzOptions, FleckOptions, analyse
from tf_retina.io.volumes import read_volume
from tf_retina.predict.model import BUNDLED
from tf_retina.serving.saved_model import export_model
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.visits import fundus_visit, oct_visit

BSCANS, SIDES_PX, IMAGES = (2, 13, 130), (512, 1536, 4864), (4, 12, 120)


def timed(call: Callable, *arguments: object) -> str:
    return f"{warm_s(call, *arguments):.2f} s"


def show(label: str, figures: list) -> None:
    print(f"{label:44}", " | ".join(map(str, figures)), flush=True)


def readers(folder: Path, bscans: np.ndarray) -> None:
    for kind in ("xml", "vol", "dicom", "e2e", "pages", "npy", "pictures"):
        figures = []
        for count in BSCANS:
            with tempfile.TemporaryDirectory(dir=folder) as at:
                path = save(kind, Path(at), np.resize(bscans, (count, *bscans.shape[1:])))
                figures.append(timed(read_volume, path, GIVEN if kind in BARE else EzOptions()))
        show(f"read {kind}: {BSCANS} B-scans", figures)


def registration(folder: Path) -> None:
    figures = []
    for side_px in SIDES_PX:
        for visit in range(2):
            pixels = fundus_visit(23, visit, View(768, 11.5), "dot", (0, 2600)).image.pixels
            Image.fromarray(pixels).resize((side_px, side_px)).save(folder / f"{visit}.png")
        out = f"--out={folder}/{side_px}"
        figures.append(run_command("register", folder / "0.png", folder / "1.png", out))
    show(f"register: {SIDES_PX} pixels a side", figures)


def batches(folder: Path) -> None:
    eye, figures = fundus_visit(23, 0, View(768, 11.5), "dot", (0, 2600)), []
    Image.fromarray(eye.image.pixels).save(folder / "eye.png")
    Image.fromarray(eye.mask()).save(folder / "label.png")
    for count in IMAGES:
        (scans := folder / f"scans{count}").mkdir()
        for index in range(count):
            pixels = eye.image.pixels.copy()
            pixels[400, 400] = index
            Image.fromarray(pixels).save(scans / f"{index}.bmp")
        rows = [
            {"path": path, "patient": path.stem, "um_per_px": 11.5, "mask": "label.png"}
            for path in scans.iterdir()
        ]
        manifest, out = write_manifest(folder / f"{count}.csv", rows), folder / f"out{count}"
        figures.append(
            [
                run_command("flecks", scans, "--um_per_px=11.5", f"--out={out}"),
                f"{seconds_to_open(out / 'report.html'):.2f} s",
                run_command("compare", manifest, out, f"--out={out}-compared"),
                run_command("fleck_records", f"--manifest={manifest}", f"--out={out}-records"),
            ]
        )
        shutil.rmtree(f"{out}-records")
    for label, row in zip(
        ("flecks", "open its report", "compare", "fleck_records"),
        zip(*figures, strict=True),
        strict=True,
    ):
        show(f"{label}: {IMAGES} images", list(row))


def server(folder: Path, bscans: np.ndarray) -> None:
    for task in ("flecks", "ez"):
        export_model(BUNDLED / task, folder / "models" / task)
    with serving(folder / "models") as address:
        figures = []
        for count in BSCANS:
            np.save(path := folder / "cube.npy", np.resize(bscans, (count, *bscans.shape[1:])))
            options = EzOptions(spacing_um=(11.5, 3.87, 60), model=f"{address}/ez")
            figures.append(timed(analyse, path, options))
        show(f"served, analyse(): {BSCANS} B-scans", figures)
        options = [FleckOptions(um_per_px=um, model=f"{address}/flecks") for um in (5, 11.5, 30)]
        show("served: 4, 9, 23 mm across", [timed(analyse, folder / "eye.png", o) for o in options])


def main() -> None:
    cube = oct_visit(1, 0, Raster(13, 768, 240, 11.5), "ring", 0, depth=496).volume.bscans
    print(f"--help: {run_command('--help')}")
    with tempfile.TemporaryDirectory() as scratch:
        readers(Path(scratch), cube)
        registration(Path(scratch))
        batches(Path(scratch))
        server(Path(scratch), cube)


if __name__ == "__main__":
    main()
