"""Our Mask R-CNN's parts against torchvision's, and our ResNets against timm's, on equal inputs.

Needs PyTorch, which nothing else does: pip install torch torchvision timm
"""

import numpy as np
import tensorflow as tf
import timm
import torch
from torchvision import ops
from torchvision.models.detection import _utils as coding
from torchvision.models.detection import anchor_utils, image_list, roi_heads, rpn

from benchmarks.harness import verdict
from tf_retina.models.pretrained import find_weights, load_pretrained
from tf_retina.models.rcnn import anchors, boxes, losses
from tf_retina.models.rcnn import roi_heads as our_heads
from tf_retina.models.rcnn import rpn as our_rpn
from tf_retina.models.rcnn.roi_align import pyramid_roi_align
from tf_retina.models.resnet import resnet

SHAPE = 512, 768
rng = np.random.default_rng(0)


def xy(array) -> torch.Tensor:
    """Boxes or deltas, from our (y, x) order to PyTorch's, or back."""
    return torch.tensor(np.asarray(array)[..., [1, 0, 3, 2]])


def channels_first(array) -> torch.Tensor:
    return torch.tensor(np.asarray(array)).permute(0, 3, 1, 2)


def normal(*shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def random_boxes(count: int, sides_px: tuple[float, float] = (3, 700)) -> np.ndarray:
    sides = np.minimum(np.exp(rng.uniform(*np.log(sides_px), (count, 2))), SHAPE)
    corners = np.clip(rng.uniform(-0.1, 1.1, (count, 2)), 0, 1) * (SHAPE - sides)
    return np.float32(np.hstack([corners, corners + sides]))


def compare(what: str, ours, theirs: torch.Tensor, tolerance: float = 1e-4) -> None:
    theirs = theirs.detach().numpy()
    gap = np.abs(np.asarray(ours) - theirs).max() if np.shape(ours) == theirs.shape else np.inf
    verdict(f"{what}: differs by {gap:.1e} at most (≤ {tolerance:g})", gap <= tolerance)


def box_maths() -> None:
    first, second, deltas = random_boxes(500), random_boxes(500), 3 * normal(500, 4)
    coder, weights = coding.BoxCoder((10, 10, 5, 5)), our_heads.WEIGHTS
    encoded = coder.encode_single(xy(first), xy(second))
    compare("encoding", xy(boxes.encode(first, second, weights)), encoded, 1e-3)
    decoded = coder.decode_single(xy(deltas), xy(first))
    compare("decoding, px", xy(boxes.decode(deltas, first, weights)), decoded, 1e-3)
    compare("IoU", boxes.overlaps(first, second), ops.box_iou(xy(first), xy(second)))

    scores = rng.uniform(0.1, 1, 500).astype(np.float32)
    kept = ops.batched_nms(xy(first), torch.tensor(scores), torch.arange(500) % 2, 0.3)
    found, best, _ = boxes.suppress(
        first.reshape(1, -1, 2, 4), scores.reshape(1, -1, 2), max_overlap=0.3, min_score=0, keep=500
    )
    compare(f"NMS, keeping {len(kept)} of 500", xy(found[best > 0]), xy(first)[kept], 0)


def pooling(levels: list[np.ndarray]) -> None:
    rois = random_boxes(400)
    named = {str(index): channels_first(level) for index, level in enumerate(levels[:4])}
    for side in (7, 14):
        theirs = ops.MultiScaleRoIAlign(list(named), side, 2)(
            named, xy(rois).split(200), [SHAPE] * 2
        )
        ours = pyramid_roi_align(
            list(map(tf.constant, levels)), rois, np.arange(400, dtype=np.int32) // 200, side
        )
        compare(f"RoIAlign over the pyramid, {side}²", channels_first(ours), theirs)


def first_stage(levels: list[np.ndarray]) -> None:
    """With every anchor sampled, so that no random draw comes in. The second scan is empty."""
    placed = anchors.place_anchors(anchors.anchor_shapes("paper", flat=False), levels)
    generator = anchor_utils.AnchorGenerator([(32 << i,) for i in range(5)], [(0.5, 1, 2)] * 5)
    images = image_list.ImageList(torch.zeros(2, 3, *SHAPE), [SHAPE] * 2)
    their_anchors = generator(images, list(map(channels_first, levels)))
    compare("anchors", xy(tf.concat(placed, 0)), their_anchors[0], 0)

    counts = [len(level) for level in placed]
    every = 2 * sum(counts)
    logits, deltas = [normal(2, n) for n in counts], [0.3 * normal(2, n, 4) for n in counts]
    candidates = our_rpn.Candidates(placed, logits, deltas)
    top = {"training": 300, "testing": 300}
    network = rpn.RegionProposalNetwork(generator, None, 0.7, 0.3, every, 0.5, top, top, 0.7)
    their_logits = torch.tensor(np.concatenate(logits, 1)).reshape(-1, 1)
    their_deltas = xy(np.concatenate(deltas, 1)).reshape(-1, 4)
    moved = network.box_coder.decode(their_deltas, their_anchors).view(2, -1, 4)
    proposals = network.filter_proposals(moved, their_logits, [SHAPE] * 2, counts)[0]
    ours = our_rpn.propose(candidates, tf.constant(SHAPE), 300)
    # Boxes whose scores round to the same number may come in either order.
    nearest = torch.cdist(xy(ours), torch.stack(proposals), p=np.inf).argmin(dim=1)
    compare(
        "proposals, px", xy(tf.gather(ours, nearest, batch_dims=1)), torch.stack(proposals), 1e-3
    )

    true = np.zeros((2, 8, 4), np.float32)
    true[0, :5] = random_boxes(5, (20, 400))
    targets = [{"boxes": xy(true[0, :5])}, {"boxes": torch.zeros(0, 4)}]
    labels, matched = network.assign_targets_to_anchors(their_anchors, targets)
    encoded = network.box_coder.encode(matched, their_anchors)
    theirs = network.compute_loss(their_logits, their_deltas, labels, encoded)
    truth = {"boxes": true, "seed": tf.constant([[1, 2], [3, 4]])}
    for (name, loss), their_loss in zip(
        our_rpn.rpn_losses(candidates, truth, every).items(), theirs, strict=True
    ):
        compare(f"{name} loss of {their_loss:.4f}, matching included", loss, their_loss, 1e-5)


def second_stage() -> None:
    logits, deltas, targets = normal(300, 3), normal(300, 3, 4), normal(300, 4)
    classes = rng.integers(3, size=300)
    theirs = roi_heads.fastrcnn_loss(
        torch.tensor(logits),
        torch.tensor(deltas).flatten(1),
        [torch.tensor(classes)],
        [torch.tensor(targets)],
    )
    compare("class loss", losses.class_loss(logits, classes), theirs[0], 1e-5)
    own_deltas = deltas[np.arange(300), classes]
    compare(
        "box loss", losses.box_loss(own_deltas, targets, tf.constant(classes > 0)), theirs[1], 1e-5
    )

    # At these sizes torchvision samples its targets 2 × 2 a bin, as we do at every size.
    rois, matched, masks = (
        random_boxes(60, (29, 56)),
        rng.integers(3, size=60),
        normal(60, 2, 28, 28),
    )
    owners = rng.integers(-1, 3, (1, 32, 48), np.int32).repeat(16, 1).repeat(16, 2)
    their_masks = torch.tensor(owners == np.arange(3)[:, None, None]).to(torch.uint8)
    theirs = roi_heads.maskrcnn_loss(
        torch.tensor(masks),
        [xy(rois)],
        [their_masks],
        [torch.ones(3, dtype=int)],
        [torch.tensor(matched)],
    )
    true = our_heads.true_masks(tf.constant(owners), np.int32([0 * matched, matched]).T, rois)
    compare("mask loss, targets included", losses.mask_loss(masks[:, 1], true), theirs, 1e-5)


def backbones() -> None:
    image = rng.uniform(0, 255, (1, 224, 288, 3)).astype(np.float32)
    scaled = np.float32((image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))
    for depth, batch_norm in ((34, False), (34, True), (50, False)):
        theirs = timm.create_model(f"resnet{depth}.a1_in1k", True, features_only=True)
        ours = resnet(depth, batch_norm=batch_norm)
        load_pretrained(ours, find_weights("imagenet", depth)[0])
        maps = (map(channels_first, ours(image)), theirs.eval()(channels_first(scaled)))
        flat = [torch.cat([level.flatten() for level in levels]) for levels in maps]
        form = "kept" if batch_norm else "folded"
        compare(
            f"ResNet-{depth}'s five maps, batch norm {form}", *flat, 1e-4 if depth == 34 else 1e-3
        )


def main() -> None:
    levels = [normal(2, SHAPE[0] // stride, SHAPE[1] // stride, 4) for stride in anchors.STRIDES]
    box_maths()
    pooling(levels)
    first_stage(levels)
    second_stage()
    backbones()


if __name__ == "__main__":
    main()
