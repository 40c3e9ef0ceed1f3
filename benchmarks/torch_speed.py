"""The papers' networks in our SavedModel and in PyTorch, side by side, at the papers' sizes.

Needs: pip install torch torchvision timm. The weights are random, so each detector finds its
limit of 100 boxes in every scan.
"""

import tempfile
import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np
import timm
import torch
from torch import nn
from torchvision.models import detection

from benchmarks.harness import verdict
from tf_retina.card import Design
from tf_retina.models.networks import build_part
from tf_retina.predict.model import BUNDLED, load_card
from tf_retina.predict.saved_model import SavedModel
from tf_retina.prepare.bands import WHOLE_PREPARATION
from tf_retina.serving.saved_model import write_saved_model


class TorchUnet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = timm.create_model("resnet34", features_only=True)
        self.ups = nn.ModuleList(nn.ConvTranspose2d(n, 128, 2, 2) for n in (512, 256, 256, 256))
        self.skips = nn.ModuleList(nn.Conv2d(n, 128, 1) for n in (256, 128, 64, 64))
        self.norms = nn.ModuleList(nn.BatchNorm2d(256) for _ in range(4))
        self.last = nn.ConvTranspose2d(256, 2, 2, 2)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        *maps, x = self.encoder(image)
        for up, skip, norm, own in zip(self.ups, self.skips, self.norms, maps[::-1], strict=True):
            x = norm(torch.cat([up(x), skip(own)], dim=1).relu())
        return self.last(x).sigmoid()


def race(what: str, card, shape: tuple[int, ...], theirs: nn.Module) -> None:
    [name] = card.networks
    with tempfile.TemporaryDirectory() as folder:
        write_saved_model(Path(folder), card, {name: build_part(name, card)})
        ours = SavedModel(Path(folder), card, Path(folder))
    batch = np.random.default_rng(0).integers(256, size=shape)
    image, theirs = torch.rand(shape[0], 3, *shape[1:3]), theirs.eval()
    with torch.inference_mode():
        calls = (lambda: ours.run(name, batch), lambda: theirs(image))
        ours_s, theirs_s = (min(timeit.repeat(call, number=1, repeat=4)) for call in calls)
    verdict(f"{what}: {ours_s:.2f} s, and {theirs_s:.2f} s in PyTorch", ours_s <= theirs_s)


def main() -> None:
    card = replace(load_card(BUNDLED / "flecks"), architecture="resnet_unet", networks=("flecks",))
    card = replace(card, design=Design(crop_px=512))
    race("ResNet34-UNet, eight tiles of 512²", card, (8, 512, 512, 2), TorchUnet())

    design = Design(crop_px=768, anchors="paper", shared_backbone=False)
    card = replace(
        load_card(BUNDLED / "ez"),
        architecture="mask_rcnn",
        networks=("horizontal",),
        preparation=WHOLE_PREPARATION,
        design=design,
    )
    theirs = detection.maskrcnn_resnet50_fpn(
        weights_backbone=None, num_classes=3, min_size=512, max_size=768
    )
    race("Mask R-CNN, a B-scan of 512 × 768", card, (1, 512, 768, 1), theirs)


if __name__ == "__main__":
    main()
