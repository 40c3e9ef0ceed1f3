from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import save_file

from tf_retina import RetinaError
from tf_retina.card import Design
from tf_retina.models.blocks import DilatedConv2D
from tf_retina.models.networks import build_part, encoder_layers
from tf_retina.models.pretrained import find_weights, load_pretrained
from tf_retina.models.resnet import resnet
from tf_retina.models.zoo import zoo_loss
from tf_retina.predict.model import BUNDLED, load_card


def test_folding_batch_normalisation_changes_nothing(tmp_path):
    kept, folded, rng = resnet(34, batch_norm=True), resnet(34), np.random.default_rng(0)
    assert sum(np.prod(weight.shape) for weight in kept.trainable_weights) == 21_284_672
    stored = {}
    for layer in kept.layers:
        if len(weights := layer.get_weights()) == 1:
            stored[f"{layer.name}.weight"] = weights[0].transpose(3, 2, 0, 1).copy()
        elif weights:
            for part in ("weight", "bias", "running_mean", "running_var"):
                stored[f"{layer.name}.{part}"] = np.float32(rng.uniform(0.2, 0.6, weights[0].shape))
    save_file(stored, tmp_path / "own.safetensors")
    for network in (kept, folded):
        load_pretrained(network, find_weights(str(tmp_path / "own.safetensors"), 34)[0])
    image = np.float32(rng.uniform(0, 255, (1, 64, 96, 3)))
    for stride, one, other in zip((2, 4, 8, 16, 32), kept(image), folded(image), strict=True):
        assert one.shape[1:3] == (64 // stride, 96 // stride)
        np.testing.assert_allclose(one, other, atol=1e-4 * np.max(one))
    (tmp_path / "own.safetensors").write_text("not weights")
    with pytest.raises(RetinaError, match=r"own\.safetensors: does not hold"):
        load_pretrained(kept, tmp_path / "own.safetensors")
    with pytest.raises(RetinaError, match="takes imagenet, none"):
        find_weights("coco", 34)


@pytest.mark.parametrize("architecture", ["sm_unet", "sm_linknet", "sm_fpn", "sm_pspnet"])
def test_segmentation_models_take_any_size_and_know_their_encoder(architecture):
    card = replace(load_card(BUNDLED / "flecks"), architecture=architecture)
    network = build_part("flecks", replace(card, design=Design(encoder="resnet18")))
    assert network(np.zeros((1, 64, 224, 2), np.float32)).shape == (1, 64, 224, 2)
    names = [layer.name for layer in encoder_layers(network)]
    assert "conv0" in names and all(name.startswith(("bn", "conv0", "stage")) for name in names)


def test_a_loss_of_segmentation_models():
    labels = np.ones((1, 4, 4, 2), np.float32)
    assert float(zoo_loss("dice")(labels, labels / 2)) == pytest.approx(1 / 3, abs=1e-4)


@pytest.mark.parametrize("rate", [2, 12, 36])
def test_our_dilated_convolution_is_tensorflows(rate):
    maps = np.random.default_rng(rate).standard_normal((2, 8, 20, 3), np.float32)
    layer = DilatedConv2D(5, 3, padding="same", dilation_rate=rate, use_bias=False)
    ours = layer(maps)
    np.testing.assert_allclose(
        ours, tf.nn.conv2d(maps, layer.kernel, 1, "SAME", dilations=rate), atol=1e-5
    )
