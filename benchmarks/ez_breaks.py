"""Small breaks in the EZ, by width, in the B-scans of people whom no network trained on.

The breaks are not the training simulator's. They are painted out of a real B-scan: the band becomes
a straight run of grey from the inner to the outer segments, with the nuclear layer's grain. The ELM
stays, and nothing collapses. In half of them the tips of the outer segments stay too.
"""

from itertools import product

import numpy as np

from benchmarks.harness import data_folder, line_options, parser, verdict
from tf_retina import analyse
from tf_retina.analysis.tasks import EZ
from tf_retina.io.images import list_files
from tf_retina.prepare.filters import blur
from tf_retina.scans import LESION, Volume
from tf_retina.simulate.oct_backgrounds import ROWS_ABOVE, OctBackground, read_oct_background

ASCAN_UM, ASCANS = 11.5, 320
TARGETS = {70: None, 100: 0.85, 150: 0.95, 250: 0.95}
PLACES = (70, 160, 250)
# B-scans in a cube, their spacing, and the B-scans that a break spans.
LAYOUTS = {
    "one B-scan": [(1, 0, [0])],
    "cubes, on one B-scan": [(7, um, [3]) for um in (30, 60, 120, 240)],
    "cubes, on two": [(7, um, [3, 4]) for um in (30, 60, 120, 240)],
}


def paint_out(healthy: OctBackground, columns: range, *, tips_stay: bool) -> np.ndarray:
    pixels, level = healthy.pixels.copy(), blur(healthy.pixels, 0, 4)
    for x in columns:
        peak = ROWS_ABOVE - round(healthy.ez[x])
        top = peak - 5 + int(level[peak - 5 : peak - 2, x].argmin())
        bottom = peak + 2 + int(level[peak + 2 : peak + 6, x].argmin())
        ends = level[top, x], min(level[bottom, x], level[top, x] + 40)
        bottom = bottom if tips_stay else max(bottom, ROWS_ABOVE - 7)
        grain = (healthy.pixels - level)[2 * top - bottom - 5 : top - 4, x]
        pixels[top : bottom + 1, x] = np.linspace(*ends, bottom + 1 - top) + grain
    return pixels


def cube(rng, healthy: OctBackground, layout: tuple, width_um: float, tips_stay: bool) -> Volume:
    count, bscan_um, broken = layout
    half, bscans = round(width_um / ASCAN_UM) / 2, []
    columns = [x for at in PLACES for x in range(int(at - half + 0.5), int(at + half + 0.5))]
    bend = np.rint(rng.normal(0, 20) * np.linspace(-1, 1, ASCANS) ** 2).astype(int).clip(-40, 40)
    for index, start in enumerate(rng.integers(400) + 9 * np.arange(count)):
        tissue = healthy.columns(start + np.arange(ASCANS))
        flat = paint_out(tissue, columns * (index in broken), tips_stay=tips_stay)
        rows = np.arange(320)[:, None] - 50 - bend - rng.integers(-3, 4)
        bscans.append(np.take_along_axis(np.pad(flat, ((1, 1), (0, 0))), rows.clip(0, 225), 0))
    return Volume(
        np.clip(bscans, 0, 255).astype(np.uint8), ASCAN_UM, 3.87, np.arange(count) * bscan_um
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--test", action="store_true", help="Kermany's test people; frozen models"
    )
    asked = arguments.parse_args()
    paths = list_files(data_folder() / "oct/kermany" / ("test" if asked.test else "validation"))
    model, eyes = EZ.open_model(asked.model), list(filter(None, map(read_oct_background, paths)))
    print(f"{len(eyes)} of {len(paths)} B-scans have 3 mm of clear EZ to break")
    for (name, layouts), (width_um, target) in product(LAYOUTS.items(), TARGETS.items()):
        rng, found = np.random.default_rng(width_um), {True: [], False: []}
        for (index, eye), tips_stay in product(enumerate(eyes), found):
            layout = layouts[index % len(layouts)]
            mask = EZ.prepare(cube(rng, eye, layout, width_um, tips_stay), model, None).find().mask
            found[tips_stay] += [np.any(mask[layout[2], x - 2 : x + 3] == LESION) for x in PLACES]
        share = np.mean([*found.values()])
        verdict(
            f"{name}, {width_um} µm: {share:.0%} found; {np.mean(found[True]):.0%} where the tips "
            f"stay, {np.mean(found[False]):.0%} where they go",
            share >= (target or 0),
        )

    widest_um = []
    for path in paths:
        options = line_options(path, asked.model)
        mask = analyse(path, options).mask
        runs = np.diff(np.flatnonzero(np.diff(mask[0] == LESION, prepend=False, append=False)))
        widest_um.append(round(max(runs[::2], default=0) * options.spacing_um[0]))
    broken = sum(width_um >= 100 for width_um in widest_um)
    verdict(
        f"{broken} of {len(paths)} normal B-scans show a break of 100 µm or more (at most 1); "
        f"widths of any: {sorted(filter(None, widest_um))}",
        broken <= 1,
    )


if __name__ == "__main__":
    main()
