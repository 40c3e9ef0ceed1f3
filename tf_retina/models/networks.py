"""The networks that a card describes: build them, load them, and get probabilities from them."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import keras
import tensorflow as tf

from tf_retina.card import HEADS, ModelCard
from tf_retina.errors import RetinaError
from tf_retina.models import compact_ez, cpn
from tf_retina.models.chunks import in_chunks
from tf_retina.models.compact_unet import compact_unet
from tf_retina.models.deeplab import deeplab, layer_answers
from tf_retina.models.rcnn.mask_rcnn import MaskRcnn
from tf_retina.models.resnet_unet import resnet_unet
from tf_retina.models.windows import in_squares, in_windows
from tf_retina.models.zoo import zoo_encoder_layers, zoo_network
from tf_retina.predict.ez import PROJECTION_CHANNELS, window_px
from tf_retina.prepare.bands import ASCANS_PER_VERTICAL, BAND_ROWS, PREPARATION, WHOLE_ROWS

# Both heads of a Mask R-CNN on one backbone. They are trained and stored as one part.
DETECTOR = "detector"
Predictor = Callable[[tf.Tensor], tf.Tensor]


def part_of(network: str, card: ModelCard) -> str:
    shared = card.architecture == "mask_rcnn" and card.design.shared_backbone
    return DETECTOR if shared and network in HEADS else network


def parts_of(card: ModelCard) -> list[str]:
    """The Keras models, each with a weights file, in the order in which they are trained."""
    return list(dict.fromkeys(part_of(network, card) for network in card.networks))


def weights_file(part: str) -> str:
    return f"{part}.weights.h5"


def build_part(part: str, card: ModelCard, *, zoo_imagenet: bool = False) -> keras.Model:
    """With its starting weights. All but a Mask R-CNN and its CPN give logits."""
    design, channels = card.design, card.channels
    match part, card.architecture:
        case "landmarks", _:
            return compact_unet(channels=1, outputs=3, widths=(16, 24, 32, 48, 64), name=part)
        case "flecks", "compact":
            return compact_unet(
                channels=2 * channels, outputs=2, widths=(16, 32, 48, 64), name=part
            )
        case "flecks", "resnet_unet":
            return resnet_unet(
                channels=channels, outputs=2, width=design.width, batch_norm=design.batch_norm
            )
        case "flecks", zoo if zoo.startswith("sm_"):
            return zoo_network(
                zoo, design.encoder, channels=channels, outputs=2, imagenet=zoo_imagenet
            )
        case "cpn", "compact":
            return compact_ez.combined_projection_network()
        case "cpn", _:
            return cpn.combined_projection_network()
        case _, "compact":
            step = ASCANS_PER_VERTICAL if part == "horizontal" else 1
            return compact_ez.band_head(columns_per_step=step, name=part)
        case _, "deeplab":
            return deeplab(width=design.width, batch_norm=design.batch_norm)
        case _, "mask_rcnn":
            heads = [head for head in HEADS if head in card.networks and part in (head, DETECTOR)]
            return MaskRcnn(heads, design, flat=card.preparation == PREPARATION, name=part)
    raise RetinaError(f"the architecture {card.architecture} needs a newer tf-retina")


def load_weights(part: keras.Model, folder: Path) -> keras.Model:
    path = folder / weights_file(part.name)
    try:
        part.load_weights(path)
    except (OSError, ValueError) as error:
        raise RetinaError(f"{path}: missing, damaged, or of another network") from error
    return part


def load_parts(folder: Path, card: ModelCard) -> dict[str, keras.Model]:
    return {part: load_weights(build_part(part, card), folder) for part in parts_of(card)}


def encoder_layers(part: keras.Model) -> list[keras.Layer]:
    """Those with weights that can be pretrained, from the input on. A compact network has none."""
    by_name = {layer.name: layer for layer in part.layers}
    layers = by_name["encoder"].layers if "encoder" in by_name else []
    return [
        one for one in (zoo_encoder_layers(part) if "zoo" in by_name else layers) if one.weights
    ]


def input_shape(network: str, card: ModelCard) -> tuple[int | None, ...]:
    """Of one prepared example."""
    if network in HEADS:
        return BAND_ROWS if card.preparation == PREPARATION else WHOLE_ROWS, None, 1
    channels = {"flecks": 2 * card.channels, "landmarks": 1, "cpn": PROJECTION_CHANNELS}
    return None, None, channels[network]


def predictor(network: str, card: ModelCard, parts: Mapping[str, keras.Model]) -> Predictor:
    """Prepared inputs to probabilities.

    The EZ networks choose between answers; the fundus networks' outputs are independent.
    """
    part = parts[part_of(network, card)]

    def then(finish: Predictor) -> Predictor:
        return lambda prepared: finish(tf.cast(part(prepared, training=False), tf.float32))

    if card.task == "flecks":
        return lambda prepared: tf.sigmoid(fundus_logits(part, card, prepared))
    if card.architecture == "compact":
        return then(tf.nn.softmax)
    if network == "cpn":
        return then(cpn.to_probabilities)
    if card.architecture == "deeplab":
        return partial(in_windows, then(layer_answers), window_px(card, network))
    return partial(in_windows, partial(part.project, network), window_px(card, network))


def fundus_logits(part: keras.Model, card: ModelCard, prepared: tf.Tensor) -> tf.Tensor:
    """A compact network takes a whole image; a deeper one, squares like those it learnt from."""

    def logits(images: tf.Tensor) -> tf.Tensor:
        return tf.cast(part(images, training=False), tf.float32)

    if part.name == "landmarks" or card.architecture == "compact":
        return logits(prepared)
    return in_squares(logits, card.design.crop_px, prepared)


def traced_predictor(network: str, card: ModelCard, parts: Mapping[str, keras.Model]) -> Predictor:
    """As one graph for every size. A head takes 8-bit scans, and any number of them."""
    predict, shape = predictor(network, card, parts), (None, *input_shape(network, card))
    if network in HEADS:
        return tf.function(lambda x: in_chunks(predict, x), [tf.TensorSpec(shape, tf.uint8)])
    return tf.function(predict, [tf.TensorSpec(shape, tf.float32)])
