"""What a user says about training, and what each architecture takes where they say nothing."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from tf_retina.card import NETWORKS, Design, ModelCard, Task
from tf_retina.errors import RetinaError
from tf_retina.predict.model import BUNDLED, load_card


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """See the flags of `tf-retina train_ez` and `train_fleck`. These defaults are the compact's.

    Attributes:
        steps, epochs: by network; each is in one of the two.
    """

    records: Path
    out: Path
    init: Path | None = None
    architecture: str = "compact"
    design: Design = field(default_factory=Design)
    name: str = ""
    pretrained: str = "none"
    steps: dict[str, int] = field(default_factory=dict)
    epochs: dict[str, float] = field(default_factory=dict)
    batch_size: int = 16
    optimizer: str = "adamw"
    learning_rate: float = 4e-3
    cpn_learning_rate: float | None = None
    cpn_cubes: int | None = None
    weight_decay: float = 0.02
    schedule: str = "cosine"
    frozen_share: float = 0.0
    encoder_rates: tuple[float, ...] = (1.0,)
    loss: str = "bce"
    max_zoom: float = 1.0
    gain_jitter: float = 0.13
    threshold: float | None = None
    min_lesion_um: float = 50.0
    seed: int = 0
    precision: str = "auto"
    devices: int = 1


_STEPS = {"flecks": 6000, "landmarks": 3000, "horizontal": 6000, "vertical": 2000, "cpn": 1000}
_FINE_TUNING_STEPS = {
    "flecks": 1500,
    "landmarks": 0,
    "horizontal": 1200,
    "vertical": 300,
    "cpn": 300,
}
# More, and a head learns three volumes by heart and finds false loss in the next eye. The CPN is
# too small for that, and is enough to move an edge to where a grader puts it.
_GENTLE_STEPS = {"horizontal": 400, "vertical": 150}
_GENTLE_RATES = {"learning_rate": 1e-4, "cpn_learning_rate": 1e-3}
_PAPERS = {"flecks": "resnet_unet", "ez": "mask_rcnn"}
_UNET = {
    "pretrained": "imagenet",
    "batch_size": 6,
    "learning_rate": 1e-3,
    "frozen_share": 0.1,
    "encoder_rates": (0.1, 0.2),
    "max_zoom": 1.3,
}
_DETECTOR = {"pretrained": "coco", "batch_size": 4, "learning_rate": 1e-3, "encoder_rates": (0.1,)}
_DEFAULTS: dict[str, dict[str, Any]] = {"compact": {}, "mask_rcnn": _DETECTOR, "deeplab": _DETECTOR}


def train_options(task: Task, given: dict[str, Any]) -> TrainOptions:
    """Fill in the flags that were not given: from the model in `init`, then the architecture."""
    given = dict(given)
    shape = {key.name: given.pop(key.name) for key in fields(Design) if key.name in given}
    start, design, steps = None, Design(), _STEPS
    if "init" in given:
        given["init"] = BUNDLED / task if given["init"] == "bundled" else Path(given["init"])
        start = load_card(given["init"])
        _require_same_networks(start, given, shape)
        given["architecture"], design, steps = start.architecture, start.design, _FINE_TUNING_STEPS
    architecture = given.setdefault("architecture", _PAPERS[task])
    defaults = dict(_DEFAULTS.get(architecture, _UNET))
    if start:
        rate = defaults.get("learning_rate", TrainOptions.learning_rate) / 8
        defaults |= {"learning_rate": rate, "pretrained": "none", "frozen_share": 0.0}
        defaults["min_lesion_um"] = start.min_lesion_um
        if (task, architecture) == ("ez", "compact"):
            steps = steps | _GENTLE_STEPS
            defaults |= {} if "learning_rate" in given else _GENTLE_RATES
    elif architecture != "compact":
        steps = steps | {"landmarks": 0}
    if given.get("pretrained") == "none":
        defaults |= {"frozen_share": 0.0, "encoder_rates": (1.0,)}
    options = TrainOptions(**defaults | given, design=replace(design, **shape))
    if architecture == "compact" and options.design.vertical_step != Design.vertical_step:
        raise RetinaError("the compact networks have one --vertical_step, 2")
    if architecture == "compact" and options.pretrained != "none":
        raise RetinaError("--pretrained is for a ResNet; a compact network starts from --init")
    unsaid = {
        name: count
        for name, count in steps.items()
        if name in NETWORKS[task] and name not in options.epochs
    }
    return replace(options, steps=unsaid | options.steps)


def _require_same_networks(start: ModelCard, given: dict[str, Any], shape: dict[str, Any]) -> None:
    theirs = vars(start.design) | {"architecture": start.architecture, "pretrained": "none"}
    for flag, value in (given | shape).items():
        if flag in theirs and flag not in ("crop_px", "rois") and value != theirs[flag]:
            raise RetinaError(f"--{flag}={value} does not fit --init, which needs {theirs[flag]}")
