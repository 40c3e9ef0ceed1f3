"""The networks of each task, by name."""

from collections.abc import Callable
from functools import partial

import keras

from tf_retina.card import NETWORKS
from tf_retina.models.compact_ez import band_head, combined_projection_network
from tf_retina.models.compact_unet import compact_unet
from tf_retina.prepare.bands import ASCANS_PER_VERTICAL

_BUILDERS: dict[str, Callable[[], keras.Model]] = {
    "horizontal": partial(band_head, columns_per_step=ASCANS_PER_VERTICAL, name="horizontal"),
    "vertical": partial(band_head, columns_per_step=1, name="vertical"),
    "cpn": combined_projection_network,
    "flecks": partial(compact_unet, channels=2, outputs=2, widths=(16, 32, 48, 64), name="flecks"),
    "landmarks": partial(
        compact_unet, channels=1, outputs=3, widths=(16, 24, 32, 48, 64), name="landmarks"
    ),
}


def build_network(name: str) -> keras.Model:
    """An untrained network that gives logits."""
    return _BUILDERS[name]()


def with_probabilities(network: keras.Model) -> keras.Model:
    """The EZ networks choose between answers; the fundus networks' outputs are independent."""
    activation = "softmax" if network.name in NETWORKS["ez"] else "sigmoid"
    output = keras.layers.Activation(activation, dtype="float32")(network.output)
    return keras.Model(network.input, output, name=network.name)


def weights_file(name: str) -> str:
    return f"{name}.weights.h5"
