import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.fundus_images import simulate_image
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.oct_backgrounds import draw_oct_background
from tf_retina.simulate.volumes import simulate_volume

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if "TF_RETINA_DATA" not in os.environ:
        pytest.skip("TF_RETINA_DATA is not set")
    return Path(os.environ["TF_RETINA_DATA"])


@pytest.fixture(scope="session")
def cube():
    """A simulated right eye with a ring of loss."""
    rng = np.random.default_rng(1)
    raster = Raster(25, 384, 180, 11.5)
    return simulate_volume(rng, draw_oct_background(rng), raster, "ring", depth=320, faults=False)


@pytest.fixture(scope="session")
def fundus():
    """A simulated 30° image with fishtail flecks."""
    return simulate_image(np.random.default_rng(5), None, View(768, 11.5), "fishtail")
