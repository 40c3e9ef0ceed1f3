"""Each EZ network by B-scan spacing, on loss simulated in people whom no network trained on."""

from collections import defaultdict

import numpy as np

from benchmarks.harness import data_folder, dice, parser
from tf_retina.analysis.tasks import EZ
from tf_retina.predict.ez import predict_answers, project, to_mask
from tf_retina.prepare.bands import prepare_bands
from tf_retina.prepare.layers import ASCAN_UM
from tf_retina.scans import LESION, NOT_GRADABLE
from tf_retina.simulate.ez_maps import PATTERNS, Raster
from tf_retina.simulate.oct_backgrounds import read_oct_background
from tf_retina.simulate.volumes import simulate_volume

HEIGHT_UM = 3800
CUBES = 24


def main() -> None:
    model = EZ.open_model(parser(__doc__).parse_args().model)
    paths = sorted((data_folder() / "oct/kermany/validation").iterdir())
    backgrounds = list(filter(None, map(read_oct_background, paths)))
    print(f"Mean F1 of loss over {CUBES * 5 // 6} simulated cubes; mean false loss in {CUBES // 6}")
    for bscan_um in (30, 60, 120, 240):
        f1, false_mm2 = defaultdict(list), defaultdict(list)
        for index in range(CUBES):
            pattern = PATTERNS[index % len(PATTERNS)]
            raster = Raster(round(HEIGHT_UM / bscan_um), 512, bscan_um, ASCAN_UM)
            rng = np.random.default_rng(index)
            cube = simulate_volume(rng, backgrounds[index % len(backgrounds)], raster, pattern)
            bands = prepare_bands(cube.volume)
            answers = vars(project(model.run, bands.pixels))
            answers["cpn"] = predict_answers(model.run, bands.pixels, bscan_um)
            for name, probabilities in answers.items():
                mask = to_mask(probabilities, bands, model.card, cube.volume)
                found = (mask == LESION) & (cube.mask != NOT_GRADABLE)
                if pattern == "none":
                    false_mm2[name].append(found.sum() * bscan_um * ASCAN_UM / 1e6)
                else:
                    f1[name].append(dice(found, cube.mask == LESION))
        scores = (f"{n} {np.mean(f1[n]):.3f}, {np.mean(false_mm2[n]):.3f} mm²" for n in f1)
        print(f"{bscan_um:4} µm apart:  " + "   ".join(scores))


if __name__ == "__main__":
    main()
