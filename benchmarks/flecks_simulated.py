"""Flecks simulated over the vessels of people whom no network trained on."""

import numpy as np

from benchmarks.harness import data_folder, dice, parser, verdict
from tf_retina.analysis.tasks import FLECKS
from tf_retina.io.images import list_files
from tf_retina.measure.touching import count_flecks
from tf_retina.scans import LESION
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.vessels import read_vessels

IMAGES = 27
VIEWS = (View(1536, 5.7), View(768, 11.4), View(1536, 10.4, round_field=True))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--test", action="store_true", help="IDRiD's test people; frozen models")
    options = arguments.parse_args()
    model, folder = FLECKS.open_model(options.model), data_folder() / "fundus/idrid"
    paths = (
        list_files(folder / "test/images")
        if options.test
        else list_files(folder / "train/images")[44:]
    )
    backgrounds = list(filter(None, map(read_vessels, paths)))

    every_dice = []
    for number, pattern in enumerate(("dot", "fishtail", "diffuse")):
        dices, totals = [], np.zeros((2, 2))
        for index in range(IMAGES):
            rng = np.random.default_rng((options.test, number, index))
            vessels, view = backgrounds[index % len(backgrounds)], VIEWS[index % len(VIEWS)]
            simulated = simulate_image(rng, vessels, view, pattern)
            true = simulated.mask() == LESION
            found = FLECKS.analyse(simulated.image, model).mask == LESION
            dices.append(dice(found, true))
            totals += [
                (count_flecks(mask), mask.sum() * view.um_per_px**2) for mask in (found, true)
            ]
        count_bias, area_bias = totals[0] / totals[1] - 1
        print(
            f"{pattern:9} mean Dice {np.mean(dices):.3f}, count {count_bias:+.1%}, "
            f"area {area_bias:+.1%}, over {IMAGES} simulated images"
        )
        every_dice += dices
    verdict(f"mean Dice {np.mean(every_dice):.3f} (≥ 0.85)", np.mean(every_dice) >= 0.85)


if __name__ == "__main__":
    main()
