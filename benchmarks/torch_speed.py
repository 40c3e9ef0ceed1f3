"""The papers' networks in our SavedModel and in PyTorch, side by side, at the papers' sizes.

Needs: pip install torch torchvision timm. The weights are random, so each detector finds its
limit of 100 boxes in every scan.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import timm
import torch
from torch import nn
from torchvision.models import detection

from benchmarks.harness import verdict, warm_s
from benchmarks.papers import MASK_RCNN, UNET, untrained
from tf_retina.predict.saved_model import SavedModel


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
        ours = SavedModel(untrained(Path(folder), card), card, Path(folder))
    batch = np.random.default_rng(0).integers(256, size=shape)
    image, theirs = torch.rand(shape[0], 3, *shape[1:3]), theirs.eval()
    with torch.inference_mode():
        ours_s, theirs_s = warm_s(ours.run, name, batch), warm_s(theirs, image)
    verdict(f"{what}: {ours_s:.2f} s, and {theirs_s:.2f} s in PyTorch", ours_s <= theirs_s)


def main() -> None:
    card = replace(UNET, design=replace(UNET.design, batch_norm=False))
    race("ResNet34-UNet, eight tiles of 512²", card, (8, 512, 512, 2), TorchUnet())
    theirs = detection.maskrcnn_resnet50_fpn(
        weights_backbone=None, num_classes=3, min_size=512, max_size=768
    )
    race("Mask R-CNN, a B-scan of 512 × 768", MASK_RCNN, (1, 512, 768, 1), theirs)


if __name__ == "__main__":
    main()
