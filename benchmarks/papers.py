"""The papers' networks at their full size, with random weights, for timing."""

from dataclasses import replace
from pathlib import Path

from tf_retina.card import Design, ModelCard
from tf_retina.models.networks import build_part
from tf_retina.predict.model import BUNDLED, load_card
from tf_retina.prepare.bands import WHOLE_PREPARATION
from tf_retina.serving.saved_model import write_saved_model

UNET = replace(
    load_card(BUNDLED / "flecks"),
    architecture="resnet_unet",
    networks=("flecks",),
    working_scale_um={},
    design=Design(crop_px=512, batch_norm=True),
    threshold=1.0,
)
MASK_RCNN = replace(
    load_card(BUNDLED / "ez"),
    architecture="mask_rcnn",
    networks=("horizontal",),
    preparation=WHOLE_PREPARATION,
    design=Design(crop_px=768, anchors="paper", shared_backbone=False),
)


def untrained(folder: Path, card: ModelCard) -> Path:
    write_saved_model(folder, card, {name: build_part(name, card) for name in card.networks})
    return folder
