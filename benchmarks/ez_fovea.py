"""The fovea found on OCT, in drawn eyes with and without simulated loss."""

from dataclasses import replace

import numpy as np

from tf_retina.analysis.tasks import EZ
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.oct_backgrounds import draw_oct_background
from tf_retina.simulate.volumes import simulate_volume

EYES = 15


def main() -> None:
    for number, pattern in enumerate(("none", "ring", "arc", "island")):
        errors_um = []
        for index in range(EYES):
            rng = np.random.default_rng((number, index))
            raster = Raster(49, 512, 120, 11.5, tuple(rng.normal(0, 300, 2)))
            volume = simulate_volume(rng, draw_oct_background(rng), raster, pattern).volume
            fovea = EZ.analyse(replace(volume, fovea_px=None), EZ.open_model()).details["fovea"]
            if fovea["x_px"] is not None:
                found_um = volume.to_um((fovea["y_px"], fovea["x_px"]))
                errors_um.append(np.hypot(*np.subtract(found_um, volume.to_um(volume.fovea_px))))
        print(
            f"{pattern:7} of {EYES}: {np.sum(np.less_equal(errors_um, 100))} within 100 µm, "
            f"{EYES - len(errors_um)} unknown; worst {max(errors_um, default=np.nan):.0f} µm"
        )


if __name__ == "__main__":
    main()
