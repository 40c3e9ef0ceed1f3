"""Open a model: the bundled one, an export or a training run."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from tf_retina.card import CARD_FILE, ModelCard, Task
from tf_retina.errors import RetinaError, naming
from tf_retina.predict.litert import LiteRtModel

BUNDLED = Path(__file__).parents[1] / "bundled"
SAVED_MODEL_FOLDER = "saved_model"


class Model(Protocol):
    """A card and its networks, wherever they run."""

    card: ModelCard
    sha256: str

    def run(self, name: str, batch: np.ndarray) -> np.ndarray:
        """The named network's probabilities for a batch of prepared inputs."""


def open_model(
    folder: Path | None, task: Task, preparations: Sequence[str], *, threads: int = 1
) -> Model:
    """The model in `folder`, or the bundled one; refused if it was made for something else."""
    folder = folder or BUNDLED / task
    card = load_card(folder)
    with naming(folder):
        card.require(task, preparations)
    return _open(folder.resolve(), threads, (folder / CARD_FILE).stat().st_mtime_ns)


def load_card(folder: Path) -> ModelCard:
    """Of a model. Records have a card too, but no architecture."""
    if not (folder / CARD_FILE).is_file() or not (card := ModelCard.load(folder)).architecture:
        raise RetinaError(
            f"{folder}: not a model folder, and not a finished run; "
            "to finish a run, give its training command again"
        )
    return card


@lru_cache(maxsize=2)
def _open(folder: Path, threads: int, _written_ns: int) -> Model:
    if not (folder / SAVED_MODEL_FOLDER).is_dir():
        return LiteRtModel(folder, threads=threads)
    from tf_retina.predict.saved_model import SavedModel  # Only this one needs TensorFlow.

    return SavedModel(ModelCard.load(folder), folder / SAVED_MODEL_FOLDER)
