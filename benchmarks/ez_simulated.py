"""Each EZ network by B-scan spacing, on loss simulated in people whom no network trained on."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import data_folder, dice, parser
from tf_retina.analysis.tasks import EZ
from tf_retina.predict.ez import project, to_mask
from tf_retina.predict.model import Model
from tf_retina.prepare.bands import prepare_bands
from tf_retina.prepare.layers import ASCAN_UM
from tf_retina.scans import LESION, NOT_GRADABLE, Volume
from tf_retina.simulate.ez_maps import PATTERNS, Raster
from tf_retina.simulate.oct_backgrounds import read_oct_background
from tf_retina.simulate.volumes import SimulatedVolume, simulate_volume

HEIGHT_UM = 3800


def simulated_cubes(count: int, bscan_um: float) -> Iterator[tuple[str, SimulatedVolume]]:
    """Each pattern in turn, one of which has no loss."""
    paths = sorted((data_folder() / "oct/kermany/validation").iterdir())
    backgrounds = list(filter(None, map(read_oct_background, paths)))
    raster = Raster(round(HEIGHT_UM / bscan_um), 512, bscan_um, ASCAN_UM)
    for index in range(count):
        pattern, background = PATTERNS[index % len(PATTERNS)], backgrounds[index % len(backgrounds)]
        yield pattern, simulate_volume(np.random.default_rng(index), background, raster, pattern)


def masks_by_network(model: Model, volume: Volume) -> dict[str, np.ndarray]:
    """The mask that each head would give by itself, and then the CPN's."""
    bands = prepare_bands(volume)
    scans = bands.view(model.card.preparation)[0]
    if "cpn" in model.card.networks:
        projections = project(model, scans, volume.bscan_um)
        combined = model.run("cpn", projections.stacked(volume.bscan_um)[None])[0]
        answers = vars(projections) | {"cpn": combined}
    else:
        answers = {"horizontal": model.run("horizontal", scans[..., None])}
    return {name: to_mask(each, bands, model.card, volume) for name, each in answers.items()}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--bscan_um", type=int, nargs="+", default=(30, 60, 120, 240))
    arguments.add_argument("--cubes", type=int, default=24, help="a multiple of 6")
    options = arguments.parse_args()
    model, count = EZ.open_model(options.model), options.cubes
    print(f"Mean F1 of loss over {count * 5 // 6} simulated cubes; mean false loss in {count // 6}")
    for bscan_um in options.bscan_um:
        f1, false_mm2 = defaultdict(list), defaultdict(list)
        for pattern, cube in simulated_cubes(count, bscan_um):
            for name, mask in masks_by_network(model, cube.volume).items():
                found = (mask == LESION) & (cube.mask != NOT_GRADABLE)
                if pattern == "none":
                    false_mm2[name].append(found.sum() * bscan_um * ASCAN_UM / 1e6)
                else:
                    f1[name].append(dice(found, cube.mask == LESION))
        scores = (f"{n} {np.mean(f1[n]):.3f}, {np.mean(false_mm2[n]):.3f} mm²" for n in f1)
        print(f"{bscan_um:4} µm apart:  " + "   ".join(scores))


if __name__ == "__main__":
    main()
