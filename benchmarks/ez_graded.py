"""EZ loss against a human grader, on one real eye with retinitis pigmentosa.

This is test data: run it on a frozen model, and change nothing because of what it prints.
"""

from dataclasses import replace

import cv2
import numpy as np

from benchmarks.ez_simulated import masks_by_network
from benchmarks.harness import data_folder, dice, parser, verdict
from tf_retina import EzOptions
from tf_retina.analysis.tasks import EZ
from tf_retina.io.volumes import read_volume
from tf_retina.scans import LESION, NO_LESION, NOT_GRADABLE, Volume

GRADERS_MM2 = (24.28, 29.18)
CIRCLE_UM = 2800


def score(mask: np.ndarray, label: np.ndarray, volume: Volume) -> tuple[float, float, float]:
    """Edge error in µm, F1 of loss, and preserved mm². What we call not gradable is an error."""
    graded = label != NOT_GRADABLE
    wrong_um = np.count_nonzero((mask != label) & graded, axis=1) * volume.ascan_um
    edge_um = np.median(wrong_um[np.any(label == NO_LESION, axis=1)] / 2)
    preserved = np.count_nonzero(mask == NO_LESION, axis=1) @ np.diff(volume.strip_edges_um)
    f1 = dice((mask == LESION) & graded, label == LESION)
    return float(edge_um), f1, preserved * volume.ascan_um / 1e6


def main() -> None:
    options = EzOptions(model=parser(__doc__).parse_args().model)
    folder = data_folder() / "oct/rp_graded"
    [export] = (folder / "export").glob("*.xml")
    volume = read_volume(export, options)
    label = cv2.imread(str(folder / "ez_loss.png"), cv2.IMREAD_GRAYSCALE)

    y_um, x_um = volume.to_um(volume.fovea_px)
    radius_um = np.hypot(
        volume.bscan_y_um[:, None] - y_um, np.arange(volume.shape[1]) * volume.ascan_um - x_um
    )
    masks = {
        "grader's label": label,
        "fixed 2.8 mm circle": np.where(radius_um > CIRCLE_UM, LESION, NO_LESION),
        **masks_by_network(EZ.open_model(options.model), volume),
    }
    print(f"{'':22}edge error µm     F1  preserved mm²")
    for name, mask in masks.items():
        edge_um, f1, preserved_mm2 = score(mask, label, volume)
        print(f"{name:22}{edge_um:13.0f}{f1:7.3f}{preserved_mm2:15.2f}")
    # The last row is what `tf-retina ez` gives.
    verdict("edge error ≤ 270 µm", edge_um <= 270)
    verdict("en face F1 ≥ 0.94", f1 >= 0.94)
    low, high = GRADERS_MM2
    verdict(f"preserved area between the graders' {low} and {high}", low <= preserved_mm2 <= high)

    fovea_px = (
        EZ.prepare(replace(volume, fovea_px=None), EZ.open_model(options.model), None)
        .find()
        .fovea_px
    )
    off_um = np.hypot(*np.subtract(volume.to_um(fovea_px), (y_um, x_um))) if fovea_px else np.inf
    verdict(f"the fovea found is {off_um:.0f} µm from the export's (≤ 100)", off_um <= 100)


if __name__ == "__main__":
    main()
