"""What travels to and from a SavedModel: one PNG for a stack of planes, laid one under another.

Prepared pixels are 8-bit grey, and final probabilities 16-bit grey. What passes between the EZ
networks needs more precision: there each RGBA pixel is the four bytes of a float32.
"""

import io

import numpy as np
from PIL import Image

from tf_retina.card import HEADS

CARD_SIGNATURE, VOLUME_SIGNATURE = "card", "volume"
# Each signature's picture input. The names say that raw pixels will not do.
INPUTS = {
    "flecks": "prepared_image_bytes",
    "landmarks": "prepared_overview_bytes",
    "horizontal": "prepared_bscans_bytes",
    "vertical": "prepared_vertical_scans_bytes",
    "cpn": "prepared_projections_bytes",
    VOLUME_SIGNATURE: "prepared_bscans_bytes",
}
OUTPUT = "probabilities_bytes"
PLANES_OUT = {"flecks": 2, "landmarks": 3, "horizontal": 3, "vertical": 3, "cpn": 3}

# A request's inputs or a response's outputs: by name, one value for each instance.
Columns = dict[str, list]


def to_png(planes: np.ndarray) -> bytes:
    """Of (plane, y, x). Speckle hardly compresses, so no time is spent on trying."""
    rows: np.ndarray = np.ascontiguousarray(planes).reshape(-1, planes.shape[2])
    if rows.dtype.kind == "f":
        rows = rows.astype("<f4").view(np.uint8).reshape(*rows.shape, 4)
    encoded = io.BytesIO()
    Image.fromarray(rows).save(encoded, "PNG", compress_level=0)
    return encoded.getvalue()


def from_png(encoded: bytes, planes: int) -> np.ndarray:
    """(plane, y, x) probabilities."""
    rows = np.asarray(Image.open(io.BytesIO(encoded), formats=["PNG"]))
    rows = rows.view("<f4")[..., 0] if rows.ndim == 3 else rows / np.float32(2**16 - 1)
    return rows.reshape(planes, -1, rows.shape[1])


def encode_batch(network: str, batch: np.ndarray) -> Columns:
    """A head's scans share one picture. Any other example is a picture of its channels."""
    if network in HEADS:
        return {INPUTS[network]: [to_png(batch[..., 0].astype(np.uint8, copy=False))]}
    examples = batch.astype(np.float32 if network == "cpn" else np.uint8, copy=False)
    return {INPUTS[network]: [to_png(example.transpose(2, 0, 1)) for example in examples]}


def decode_batch(network: str, outputs: Columns) -> np.ndarray:
    decoded = [from_png(png, PLANES_OUT[network]).transpose(1, 2, 0) for png in outputs[OUTPUT]]
    return decoded[0] if network in HEADS else np.stack(decoded)
