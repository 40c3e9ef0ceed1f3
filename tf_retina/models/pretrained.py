"""Put PyTorch's pretrained ResNet weights into ours."""

import os
from pathlib import Path

import keras
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from tf_retina.errors import RetinaError, naming
from tf_retina.models.resnet import BATCH_NORM_EPSILON, norm_name

# By --pretrained and depth: the Hugging Face repository and revision. All are Apache-2.0.
SOURCES = {
    ("imagenet", 34): ("timm/resnet34.a1_in1k", "0e8757122c4c09b15fb9300c0fd09b3fe89e28bf"),
    ("imagenet", 50): ("timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef"),
    ("coco", 50): ("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"),
}
_DETR_PREFIX = "model.backbone.conv_encoder.model."


def find_weights(pretrained: str, depth: int) -> tuple[Path, str]:
    """A safetensors file, downloaded once if need be, and its credit for the card."""
    if (pretrained, depth) not in SOURCES:
        if not Path(pretrained).is_file():
            known = ", ".join(name for name, its_depth in SOURCES if its_depth == depth)
            raise RetinaError(
                f"--pretrained={pretrained} is no file; a ResNet-{depth} takes {known}, none "
                "or a .safetensors file"
            )
        return Path(pretrained), f"ResNet-{depth} weights from {Path(pretrained).name}"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    repository, revision = SOURCES[pretrained, depth]
    try:
        path = hf_hub_download(repository, "model.safetensors", revision=revision)
    except OSError as error:
        raise RetinaError(
            f"cannot download {repository} from Hugging Face; fetch its model.safetensors on "
            "another machine, and name that file with --pretrained"
        ) from error
    return Path(path), f"ResNet-{depth} weights from {repository} (Apache-2.0)"


def load_pretrained(encoder: keras.Model, path: Path) -> None:
    with naming(path):
        try:
            stored = {k.removeprefix(_DETR_PREFIX): v for k, v in load_file(path).items()}
            for layer in encoder.layers:
                if isinstance(layer, keras.layers.Conv2D):
                    _load_convolution(encoder, layer, stored)
        except (SafetensorError, KeyError, ValueError) as error:
            raise RetinaError("does not hold PyTorch weights of this ResNet") from error


def _load_convolution(
    encoder: keras.Model, layer: keras.layers.Conv2D, stored: dict[str, np.ndarray]
) -> None:
    kernel = stored[f"{layer.name}.weight"].transpose(2, 3, 1, 0)
    norm = [
        stored[f"{norm_name(layer.name)}.{part}"]
        for part in ("weight", "bias", "running_mean", "running_var")
    ]
    if layer.use_bias:
        gain, offset, mean, variance = (part.astype(np.float64) for part in norm)
        scale = gain / np.sqrt(variance + BATCH_NORM_EPSILON)
        layer.set_weights([kernel * scale, offset - mean * scale])
    else:
        layer.set_weights([kernel])
        encoder.get_layer(norm_name(layer.name)).set_weights(norm)
