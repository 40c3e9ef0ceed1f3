"""Flecks simulated over the vessels of people whom no network trained on."""

import numpy as np

from benchmarks.harness import data_folder, dice, parser, verdict
from tf_retina.analysis.tasks import FLECKS
from tf_retina.io.images import list_files
from tf_retina.measure.lesions import number_lesions
from tf_retina.measure.touching import count_flecks
from tf_retina.scans import LESION, NOT_GRADABLE
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.vessels import read_vessels

IMAGES = 27
VIEWS = (View(1536, 5.7), View(768, 11.4), View(1536, 10.4, round_field=True))


def gradable_flecks(true: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Those that do not reach what is not gradable, as in the product's own rule."""
    labels = number_lesions(true)
    return true & ~np.isin(labels, labels[mask == NOT_GRADABLE])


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
        dices, totals = [], np.zeros((3, 2))
        for index in range(IMAGES):
            rng = np.random.default_rng((options.test, number, index))
            vessels, view = backgrounds[index % len(backgrounds)], VIEWS[index % len(VIEWS)]
            simulated = simulate_image(rng, vessels, view, pattern)
            true = simulated.mask() == LESION
            mask = FLECKS.prepare(simulated.image, model, None).find().mask
            dices.append(dice(found := mask == LESION, true))
            totals += [
                (count_flecks(flecks), flecks.sum() * view.um_per_px**2)
                for flecks in (found, gradable_flecks(true, mask), true)
            ]
        biases = totals[0] / totals[1:] - 1
        verdict(
            f"{pattern:9} mean Dice {np.mean(dices):.3f}; count {biases[0, 0]:+.1%} and area "
            f"{biases[0, 1]:+.1%} where gradable (within 3%), and {biases[1, 0]:+.1%} and "
            f"{biases[1, 1]:+.1%} against every fleck",
            np.abs(biases[0]).max() <= 0.03,
        )
        every_dice += dices
    verdict(f"mean Dice {np.mean(every_dice):.3f} (≥ 0.85)", np.mean(every_dice) >= 0.85)


if __name__ == "__main__":
    main()
