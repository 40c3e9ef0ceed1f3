"""EZ loss on real scans with no labels: none in healthy eyes, one island in each dystrophy."""

import cv2
import numpy as np

from benchmarks.harness import data_folder, line_options, parser, verdict
from tf_retina import EzOptions, analyse
from tf_retina.scans import LESION

STACK_UM = (11.5, 3.87, 120)
# A preserved part under this size is counted as a speck, and the specks' area is printed.
ISLAND_MM2 = 0.05


def main() -> None:
    model = parser(__doc__).parse_args().model
    folder = data_folder() / "oct"
    stack = EzOptions(spacing_um=STACK_UM, model=model)

    for name, options in (("heyex/healthy", EzOptions(model=model)), ("stacks/healthy", stack)):
        result = analyse(folder / name, options)
        loss_mm2, coverage = result.value("ez_loss_area_mm2"), result.measurements[0].coverage
        verdict(
            f"{name}: {loss_mm2:.4f} mm² lost (≤ 0.01), {coverage:.1%} gradable (≥ 95%)",
            loss_mm2 <= 0.01 and coverage >= 0.95,
        )

    for name in ("dystrophy_a", "dystrophy_b", "dystrophy_c"):
        result = analyse(folder / "stacks" / name, stack)
        stats = cv2.connectedComponentsWithStats((result.mask == 0).view(np.uint8))[2]
        parts_mm2 = stats[1:, cv2.CC_STAT_AREA] * STACK_UM[0] * STACK_UM[2] / 1e6
        islands = parts_mm2[parts_mm2 >= ISLAND_MM2]
        verdict(
            f"stacks/{name}: islands of {islands.round(2).tolist()} mm² (one), "
            f"{parts_mm2.sum() - islands.sum():.3f} mm² of specks, "
            f"{result.measurements[0].coverage:.1%} gradable",
            len(islands) == 1,
        )

    breaks_um, coverage = [], []
    for path in sorted((folder / "kermany/validation").iterdir()):
        result = analyse(path, options := line_options(path, model))
        breaks_um.append(np.count_nonzero(result.mask == LESION) * options.spacing_um[0])
        coverage.append(result.measurements[0].coverage)
    print(
        f"       kermany/validation: {np.count_nonzero(breaks_um)} of {len(breaks_um)} normal "
        f"B-scans show any loss (most: {max(breaks_um):.0f} µm), {np.mean(coverage):.1%} gradable"
    )


if __name__ == "__main__":
    main()
