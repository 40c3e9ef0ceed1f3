"""A small centre's graded scans: simulated, but saved and listed as real ones are."""

import numpy as np
import pytest
from PIL import Image

from tests.exports import write_stack
from tf_retina.cli.main import main
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.oct_backgrounds import draw_oct_background
from tf_retina.simulate.volumes import simulate_volume


@pytest.fixture(scope="session")
def centre(tmp_path_factory):
    """flecks.csv and ez.csv list four patients each; flecks/ and ez/ are their records."""
    folder = tmp_path_factory.mktemp("centre")
    images, volumes = ["path,patient,mask,um_per_px,fovea"], ["path,patient,mask,spacing_um"]
    for index in range(4):
        rng = np.random.default_rng(index)
        simulated = simulate_image(rng, None, View(320 + 40 * index, 14), "dot")
        Image.fromarray(simulated.image.pixels).save(folder / f"{index}.png")
        Image.fromarray(simulated.mask()).save(folder / f"{index}-flecks.png")
        images.append(f"{index}.png,p{index},{index}-flecks.png,14,160 160")

        raster = Raster(6 + index, 96 + 10 * index, 100, 12.0, (0, 900))
        cube = simulate_volume(
            rng, draw_oct_background(rng), raster, "ring", depth=256, faults=False
        )
        write_stack(folder / f"oct{index}", cube.volume.bscans)
        Image.fromarray(cube.mask).save(folder / f"{index}-ez.png")
        volumes.append(f"oct{index},p{index},{index}-ez.png,12 3.87 100")
    for task, rows, verb in (
        ("flecks", images, ["fleck_records", "--patch_px=128", "--patches=20"]),
        ("ez", volumes, ["ez_records"]),
    ):
        (folder / f"{task}.csv").write_text("\n".join(rows))
        assert main([*verb, f"--manifest={folder / task}.csv", f"--out={folder / task}"]) == 0
    return folder
