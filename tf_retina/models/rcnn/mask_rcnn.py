"""The whole detector, and the projection of what it finds onto the A-scans."""

from collections.abc import Mapping, Sequence

import keras
import tensorflow as tf

from tf_retina.card import Design
from tf_retina.models.rcnn.anchors import anchor_shapes
from tf_retina.models.rcnn.fpn import FeaturePyramid
from tf_retina.models.rcnn.roi_heads import MASK_SIDE, Detections, RoiHeads
from tf_retina.models.rcnn.rpn import Rpn, propose, rpn_losses
from tf_retina.models.resnet import as_colour, resnet
from tf_retina.predict.ez import ANSWERS, LOST, UNGRADABLE


class MaskRcnn(keras.Model):
    """One ResNet-50 and FPN, with an RPN and RoI heads for each scan direction in `heads`.

    Scans are (batch, depth, columns, 1) grey levels.
    """

    def __init__(self, heads: Sequence[str], design: Design, *, flat: bool, name: str) -> None:
        super().__init__(name=name)
        self.rois = design.rois
        self.encoder = resnet(50, batch_norm=design.batch_norm)
        self.fpn = FeaturePyramid(design.width)
        shapes = anchor_shapes(design.anchors, flat=flat)
        self.rpns = {head: Rpn(design.width, shapes) for head in heads}
        self.roi_heads = {head: RoiHeads(design.width) for head in heads}
        self(tf.zeros((1, 64, 64, 1)))

    def call(self, scans: tf.Tensor) -> list:
        """Reaches every layer, so that Keras builds them. `detect` gives the answers."""
        levels = self._features(scans, training=False)
        return [rpn(levels).logits for rpn in self.rpns.values()]

    def detect(self, head: str, scans: tf.Tensor) -> Detections:
        levels, shape = self._features(scans, training=False), tf.shape(scans)[1:3]
        proposals = propose(self.rpns[head](levels), shape, 2 * self.rois)
        return self.roi_heads[head].detect(levels, proposals, shape)

    def losses_on(
        self, head: str, scans: tf.Tensor, truth: Mapping[str, tf.Tensor]
    ) -> dict[str, tf.Tensor]:
        """`truth` is a batch of `ez_targets.instances`, with a (2,) `seed` for each scan."""
        levels = self._features(scans, training=True)
        candidates = self.rpns[head](levels)
        proposals = propose(candidates, tf.shape(scans)[1:3], 4 * self.rois)
        second_stage = self.roi_heads[head].losses_on(levels, proposals, truth, self.rois)
        return rpn_losses(candidates, truth) | second_stage

    def project(self, head: str, scans: tf.Tensor) -> tf.Tensor:
        """(batch, columns, ANSWERS) probabilities."""
        return project(self.detect(head, scans), tf.shape(scans)[0], tf.shape(scans)[2])

    def _features(self, scans: tf.Tensor, *, training: bool) -> list[tf.Tensor]:
        return self.fpn(self.encoder(as_colour(scans), training=training)[1:])


def project(found: Detections, batch: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    """An A-scan takes, for each class, the highest score times mask of the detections over it."""
    left, right = found.boxes[:, 1:2], found.boxes[:, 3:]
    x = tf.range(columns, dtype=tf.float32)
    covered = tf.clip_by_value(tf.minimum(x + 1, right) - tf.maximum(x, left), 0, 1)
    at = tf.clip_by_value((x + 0.5 - left) / (right - left) * MASK_SIDE - 0.5, 0, MASK_SIDE - 1)
    nearness = tf.nn.relu(1 - tf.abs(at[..., None] - tf.range(MASK_SIDE, dtype=tf.float32)))
    inside = tf.reduce_sum(nearness * tf.reduce_max(found.masks, axis=1)[:, None], axis=-1)
    strongest = tf.math.unsorted_segment_max(
        found.scores[:, None] * covered * inside,
        found.owners * ANSWERS + found.classes,
        batch * ANSWERS,
    )
    by_class = tf.nn.relu(tf.reshape(strongest, [batch, ANSWERS, columns]))
    unseen, lost = by_class[:, UNGRADABLE], by_class[:, LOST]
    return tf.stack([(1 - unseen) * (1 - lost), unseen, (1 - unseen) * lost], axis=-1)
