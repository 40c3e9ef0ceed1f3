"""The model card, which travels from records to run to export to result."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from tf_retina.errors import RetinaError, naming
from tf_retina.formats import read_json, write_json

Task = Literal["flecks", "ez"]
AUTOFLUORESCENCE = "autofluorescence"
CARD_FILE = "card.json"

HEADS = ("horizontal", "vertical")
# In the order in which they are trained.
NETWORKS: dict[Task, tuple[str, ...]] = {
    "ez": (*HEADS, "cpn"),
    "flecks": ("flecks", "landmarks"),
}


@dataclass(frozen=True)
class Design:
    """What shapes an architecture's networks. Each is the training flag of the same name."""

    width: int = 256
    batch_norm: bool = False
    encoder: str = "resnet34"
    crop_px: int = 0
    shared_backbone: bool = True
    anchors: str = "strips"
    rois: int = 512
    vertical_step: int = 2


@dataclass(frozen=True)
class ModelCard:
    """What a model expects and what it learnt from. Records fill the first part, a run the rest.

    Attributes:
        channels: colour channels of the scans that it takes.
        preparation: names the code that prepares pixels; a model runs only behind its own.
        working_scale_um: pixel size that the networks see; one that is absent is the scan's own.
        trained_on: one sentence, shown in every report.
        sources: credit and licence of the real scans and the weights that it learnt from.
        threshold: probability from which a pixel or A-scan is a lesion.
        min_lesion_um: smaller lesions are dropped; a width for EZ loss, a diameter for flecks.
        scores: by network, on the validation split of the records.
        networks: those that it has; by default all of its task's.
    """

    task: Task
    modality: str
    channels: int
    preparation: str
    working_scale_um: dict[str, float]
    trained_on: str
    sources: list[str]
    name: str = ""
    architecture: str = ""
    threshold: float = 0.5
    min_lesion_um: float = 0.0
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    networks: tuple[str, ...] = ()
    design: Design = Design()

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "ModelCard":
        try:
            networks = tuple(stored.get("networks") or NETWORKS[stored["task"]])
            stored = stored | {"networks": networks, "design": Design(**stored.get("design", {}))}
            return cls(**stored)
        except (TypeError, KeyError) as error:
            raise RetinaError("not a model card, or one from a newer tf-retina") from error

    def save(self, folder: Path) -> None:
        write_json(folder / CARD_FILE, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "ModelCard":
        stored = read_json(folder / CARD_FILE)
        with naming(folder / CARD_FILE):
            return cls.from_stored(stored)

    def require(self, task: Task, preparations: Sequence[str]) -> None:
        """Refuse a card made for other scans, or for another preparation of them."""
        if self.task != task:
            raise RetinaError(f"made for {self.task} on {self.modality}, not for {task}")
        if self.preparation not in preparations:
            known = " or ".join(preparations)
            raise RetinaError(f"needs the preparation {self.preparation}, not {known}")
