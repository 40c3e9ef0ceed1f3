"""Open a model: the bundled one, a training run, an export, or one on a server."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from tf_retina.card import CARD_FILE, NETWORKS, ModelCard, Task
from tf_retina.errors import RetinaError, naming
from tf_retina.predict.litert import LiteRtModel, has_litert
from tf_retina.quiet import start_tensorflow

BUNDLED = Path(__file__).parents[1] / "bundled"
# Where a run keeps its SavedModel, and where a SavedModel keeps files that are not TensorFlow's.
SAVED_MODEL_FOLDER, EXTRA_FOLDER = "saved_model", "assets.extra"


class Model(Protocol):
    """A card and its networks, wherever they run. Opening `location` gives the same version."""

    card: ModelCard
    sha256: str
    location: str

    def run(self, name: str, batch: np.ndarray) -> np.ndarray:
        """The named network's probabilities for a batch of prepared inputs."""


def open_model(
    source: Path | str | None, task: Task, preparations: Sequence[str], *, threads: int = 1
) -> Model:
    """The model in a folder or at an address, or the bundled one; refused if for other scans."""
    if is_address(source):
        served = _open_served(str(source))
        with naming(served.location):
            served.card.require(task, preparations)
        return served
    folder = _newest_version(Path(source or BUNDLED / task))
    card = load_card(folder)
    with naming(folder):
        card.require(task, preparations)
    return _open(folder.resolve(), threads, (_card_folder(folder) / CARD_FILE).stat().st_mtime_ns)


def is_address(source: Path | str | None) -> bool:
    return isinstance(source, str) and "://" in source


def named_model(name: str) -> Path | str:
    """An address or a folder; `flecks` or `ez`, where no model is so named, is the bundled one."""
    if is_address(name):
        return name
    is_own = (_card_folder(_newest_version(Path(name))) / CARD_FILE).exists()
    return BUNDLED / name if name in NETWORKS and not is_own else Path(name)


def load_card(source: Path | str) -> ModelCard:
    """Of a model. Records have a card too, but no architecture."""
    if is_address(source):
        return _open_served(str(source)).card
    folder = _card_folder(_newest_version(Path(source)))
    if not (folder / CARD_FILE).is_file() or not (card := ModelCard.load(folder)).architecture:
        raise RetinaError(
            f"{source}: not a model folder, and not a finished run; "
            "to finish a run, give its training command again"
        )
    return card


def versions_in(folder: Path) -> list[Path]:
    """The numbered folders that TF Serving would see, oldest first."""
    numbered = (path for path in folder.glob("[0-9]*/") if path.name.isdecimal())
    return sorted(numbered, key=lambda path: int(path.name))


def _newest_version(folder: Path) -> Path:
    return folder if (folder / CARD_FILE).exists() else [folder, *versions_in(folder)][-1]


def _card_folder(folder: Path) -> Path:
    return folder / EXTRA_FOLDER if (folder / EXTRA_FOLDER).is_dir() else folder


def _open_served(address: str) -> Model:
    from tf_retina.predict.served import ServedModel  # urllib3 is slow to import.

    return ServedModel(address)


@lru_cache(maxsize=2)
def _open(folder: Path, threads: int, _written_ns: int) -> Model:
    """A compact run has both forms, and LiteRT starts far sooner."""
    card = load_card(folder)
    for saved in (folder, folder / SAVED_MODEL_FOLDER):
        if (saved / "saved_model.pb").exists() and not has_litert(folder, card):
            start_tensorflow()
            from tf_retina.predict.saved_model import SavedModel  # Only this needs TensorFlow.

            return SavedModel(saved, card, folder)
    return LiteRtModel(folder, threads=threads)
