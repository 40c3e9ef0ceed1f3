"""A volume and its labels, simulated or graded, as one training example."""

import numpy as np

from tf_retina.prepare.bands import Bands


def cube_example(
    bands: Bands, preparation: str, mask: np.ndarray, lines: np.ndarray, bscan_um: float
) -> dict[str, np.ndarray]:
    """Rows are turned from those of `bands.bscans` into those of what the networks see.

    Args:
        mask: (bscan, ascan) at the working scale.
        lines: (bscan, line, ascan) rows of LAYER_LINES, NaN where unknown.
    """
    pixels, top = bands.view(preparation)
    return {
        "bands": pixels,
        "mask": mask,
        "rpe": (bands.rpe - top).astype(np.float16),
        "lines": (lines - top[:, None]).astype(np.float16),
        "bscan_um": np.array(bscan_um, np.float32),
    }
