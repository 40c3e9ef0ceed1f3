"""The functions that a SavedModel offers: the other end of `predict/wire.py`.

Every input and output has one entry for each instance, so that the server can batch requests.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial

import keras
import tensorflow as tf

from tf_retina.card import HEADS, ModelCard
from tf_retina.formats import to_json
from tf_retina.models.networks import Predictor, input_shape, traced_predictor
from tf_retina.predict import ez, wire
from tf_retina.predict.flecks import side_multiple
from tf_retina.prepare.fundus import CANVAS_PX

Outputs = dict[str, tf.Tensor]
# A function, and its inputs.
Signature = tuple[Callable[..., Outputs], list[tf.TensorSpec]]


def signatures(
    card: ModelCard, parts: Mapping[str, keras.Model], sha256: str
) -> dict[str, Signature]:
    """The first, which takes a whole scan, becomes the default."""
    predictors = {name: traced_predictor(name, card, parts) for name in card.networks}

    def picture(signature: str) -> tf.TensorSpec:
        return tf.TensorSpec([None], tf.string, name=wire.INPUTS[signature])

    offered: dict[str, Signature] = {}
    if card.task == "ez":
        names = [wire.OUTPUT, *(f"{head}_bytes" for head in HEADS)]
        offered[wire.VOLUME_SIGNATURE] = (
            _for_each(partial(_volume, card, predictors), names),
            [picture(wire.VOLUME_SIGNATURE), tf.TensorSpec([None], tf.float32, name="bscan_um")],
        )
    for name, predict in predictors.items():
        answer = _head if name in HEADS else _map
        offered[name] = (
            _for_each(partial(answer, name, card, predict), [wire.OUTPUT]),
            [picture(name)],
        )
    about = {"card_bytes": to_json(asdict(card)), "sha256_bytes": sha256}
    offered[wire.CARD_SIGNATURE] = (
        lambda anything: {name: tf.fill(tf.shape(anything), text) for name, text in about.items()},
        [tf.TensorSpec([None], tf.int32, name="anything")],
    )
    return offered


def _for_each(answer: Callable[..., list[tf.Tensor]], names: list[str]) -> Callable[..., Outputs]:
    def serve(*columns: tf.Tensor) -> Outputs:
        outputs = tf.map_fn(
            lambda instance: answer(*instance),
            columns,
            fn_output_signature=[tf.string] * len(names),
            parallel_iterations=1,
        )
        return dict(zip(names, outputs, strict=True))

    return serve


def _head(name: str, card: ModelCard, predict: Predictor, png: tf.Tensor) -> list[tf.Tensor]:
    return [_float_png(predict(_scans(name, card, png)))]


def _map(name: str, card: ModelCard, predict: Predictor, png: tf.Tensor) -> list[tf.Tensor]:
    """An image of any size is centred on black, as `on_canvas` does, and cut out again."""
    channels = input_shape(name, card)[-1]
    rows = tf.bitcast(tf.io.decode_png(png, 4), tf.float32) if name == "cpn" else _grey(png)
    rows = _checked(rows, tf.shape(rows)[0] % channels == 0, f"its rows must be {channels} planes")
    image = tf.transpose(tf.reshape(rows, [channels, -1, tf.shape(rows)[1]]), [1, 2, 0])
    sides = tf.shape(image)[:2]
    if name != "cpn":
        multiple = side_multiple(name, card)
        least = tf.maximum(sides, CANVAS_PX) if name == "landmarks" else sides
        canvas = tf.unstack((least + multiple - 1) // multiple * multiple)
        image = tf.cast(tf.image.resize_with_crop_or_pad(image, *canvas), tf.float32)
    probabilities = tf.image.resize_with_crop_or_pad(predict(image[None])[0], *tf.unstack(sides))
    return [_deep_png(probabilities)]


def _volume(
    card: ModelCard, predictors: Mapping[str, Predictor], png: tf.Tensor, bscan_um: tf.Tensor
) -> list[tf.Tensor]:
    """`predict_answers`, in the graph. A head that was not needed gives no bytes."""
    scans = _scans("horizontal", card, png)
    horizontal = predictors["horizontal"](scans)

    def alone() -> list[tf.Tensor]:
        return [_deep_png(horizontal), _float_png(horizontal), tf.constant(b"")]

    def combined() -> list[tf.Tensor]:
        vertical = _vertical_projection(card, predictors["vertical"], scans, bscan_um)
        logs = tf.math.log(tf.concat([horizontal, vertical], axis=-1) + ez.LOG_FLOOR)
        spacing = tf.math.log(tf.clip_by_value(bscan_um, *ez.BSCAN_UM_RANGE) / ez.USUAL_BSCAN_UM)
        stacked = tf.pad(logs, [[0, 0], [0, 0], [0, 1]], constant_values=spacing)
        answers = predictors["cpn"](stacked[None])[0]
        return [_deep_png(answers), _float_png(horizontal), _float_png(vertical)]

    if "cpn" not in predictors:
        return alone()
    return tf.cond(ez.can_combine(tf.shape(scans)[0], bscan_um), combined, alone)


def _vertical_projection(
    card: ModelCard, predict: Predictor, scans: tf.Tensor, bscan_um: tf.Tensor
) -> tf.Tensor:
    step, bscans, depth = card.design.vertical_step, tf.shape(scans)[0], scans.shape[1]
    total = tf.add_n([tf.cast(scans[:, :, i::step, 0], tf.int32) for i in range(step)])
    across = tf.cast(tf.transpose(total // step, [2, 1, 0]), tf.uint8)
    if card.architecture == "compact":
        answers = predict(across[..., None])
    else:
        # As `vertical_length` has it, to the last bit.
        exact = tf.cast(bscans, tf.float32) * bscan_um / ez.vertical_um(card)
        length = tf.maximum(1, tf.cast(tf.round(exact), tf.int32))
        stretched = tf.round(_stretch(across[..., None], depth, length))
        answers = predict(tf.cast(stretched, tf.uint8))
        answers = _stretch(answers[None], tf.shape(answers)[0], bscans)[0]
    return tf.repeat(tf.transpose(answers, [1, 0, 2]), step, axis=1)


def _stretch(images: tf.Tensor, height: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """As `filters.stretch`: by area when shrinking."""
    resize = partial(tf.image.resize, images, [height, width])
    return tf.cond(width < tf.shape(images)[2], lambda: resize("area"), lambda: resize("bilinear"))


def _scans(head: str, card: ModelCard, png: tf.Tensor) -> tf.Tensor:
    rows, depth = _grey(png), input_shape(head, card)[0]
    height, width = tf.unstack(tf.shape(rows))
    fits = (height % depth == 0) & ((width % 2 == 0) | (head == "vertical"))
    rows = _checked(rows, fits, f"it must be scans of {depth} rows, of an even width")
    return tf.reshape(rows, [-1, depth, width, 1])


def _grey(png: tf.Tensor) -> tf.Tensor:
    return tf.io.decode_png(png, 1)[..., 0]


def _checked(rows: tf.Tensor, fits: tf.Tensor, rule: str) -> tf.Tensor:
    message = f"The input is not as tf-retina prepare writes it: {rule}."
    with tf.control_dependencies([tf.debugging.Assert(fits, [message])]):
        return tf.identity(rows)


def _planes(probabilities: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.transpose(probabilities, [2, 0, 1]), [-1, tf.shape(probabilities)[1]])


def _deep_png(probabilities: tf.Tensor) -> tf.Tensor:
    levels = tf.cast(tf.round(_planes(probabilities) * (2**16 - 1)), tf.uint16)
    return tf.io.encode_png(levels[..., None], compression=0)


def _float_png(probabilities: tf.Tensor) -> tf.Tensor:
    return tf.io.encode_png(tf.bitcast(_planes(probabilities), tf.uint8), compression=0)
