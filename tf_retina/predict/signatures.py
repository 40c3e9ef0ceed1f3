"""A model that is run through a SavedModel's signatures, in this process or on a server."""

from abc import ABC, abstractmethod

import numpy as np

from tf_retina.card import HEADS, ModelCard
from tf_retina.formats import parse_json
from tf_retina.predict import wire

# About a second's work on two cores, and at least one scan: far inside a server's time limit.
_COMPACT_PIXELS, _OTHER_PIXELS = 2**22, 2**19


class SignatureModel(ABC):
    card: ModelCard
    sha256: str
    location: str

    @abstractmethod
    def call(self, signature: str, inputs: wire.Columns) -> wire.Columns: ...

    def run(self, name: str, batch: np.ndarray) -> np.ndarray:
        pixels = _COMPACT_PIXELS if self.card.architecture == "compact" else _OTHER_PIXELS
        size = max(1, pixels // batch[0].size) if name in HEADS else 1
        parts = (batch[start : start + size] for start in range(0, len(batch), size))
        answers = (self.call(name, wire.encode_batch(name, part)) for part in parts)
        return np.concatenate([wire.decode_batch(name, answer) for answer in answers])

    def _introduce(self) -> None:
        """Ask the model for its card and the checksum of its weights."""
        outputs = self.call(wire.CARD_SIGNATURE, {"anything": [0]})
        self.card = ModelCard.from_stored(parse_json(outputs["card_bytes"][0]))
        self.sha256 = outputs["sha256_bytes"][0].decode()
