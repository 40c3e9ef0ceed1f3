import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_retina.models.deeplab import LAYERS, OUTER_SEGMENTS, layer_answers
from tf_retina.models.rcnn import anchors, boxes, losses
from tf_retina.models.rcnn.mask_rcnn import project
from tf_retina.models.rcnn.roi_align import roi_align
from tf_retina.models.rcnn.roi_heads import Detections
from tf_retina.models.rcnn.sampling import BACKGROUND, IGNORED, match, sample
from tf_retina.models.windows import in_squares, in_windows
from tf_retina.predict.ez import LOST, PRESENT, UNGRADABLE
from tf_retina.training.ez_targets import instances, possible_layers

SEEDS = st.integers(0, 999)


def random_boxes(rng, count):
    corners = rng.uniform(0, 20, (count, 2))
    return np.float32(np.hstack([corners, corners + rng.uniform(1, 19, (count, 2))]))


@given(SEEDS)
def test_decoding_undoes_encoding(seed):
    true, references = (random_boxes(np.random.default_rng((seed, i)), 20) for i in range(2))
    deltas = boxes.encode(true, references, (10, 5))
    np.testing.assert_allclose(boxes.decode(deltas, references, (10, 5)), true, atol=1e-4)


@given(SEEDS)
def test_roi_align_reads_a_ramp_at_the_centre_of_each_bin(seed):
    rois = random_boxes(np.random.default_rng(seed), 5)
    ramps = np.float32(np.indices((40, 48)).transpose(1, 2, 0))[None]
    pooled = roi_align(tf.constant(ramps), rois, np.zeros(5, np.int32), 7).numpy()
    centres = rois[:, None, :2] + (np.arange(7)[:, None] + 0.5) / 7 * boxes.sizes(rois)[:, None]
    np.testing.assert_allclose(pooled[:, range(7), range(7)], centres, atol=1e-4)


def test_suppression_stays_within_a_group_and_in_pixels():
    same = np.float32([[0, 0, 20, 300], [0, 5, 20, 300]])[None, :, None].repeat(2, axis=2)
    scores = np.float32([[[0.9, 0.6], [0.8, 0.7]]])
    kept, best, groups = boxes.suppress(same, scores, max_overlap=0.5, min_score=0.05, keep=3)
    np.testing.assert_allclose(best[0], [0.9, 0.7, 0])
    assert (kept[0, 1].numpy().tolist(), groups[0, :2].numpy().tolist()) == (
        [0, 5, 20, 300],
        [0, 1],
    )


def test_a_true_box_keeps_its_best_anchor_and_padding_gets_none():
    overlaps = tf.constant([[[0.8, 0, 0], [0.5, 0.1, 0], [0, 0.2, 0], [0, 0.1, 0]]])
    assert match(overlaps, low=0.3, high=0.7, keep_best=True).numpy().tolist() == [
        [0, IGNORED, 1, BACKGROUND]
    ]


def test_a_sample_is_balanced_and_an_empty_scan_gives_background():
    matches = np.full((2, 100), BACKGROUND, np.int32)
    matches[0, :30], matches[0, 30:60] = 0, IGNORED
    drawn = sample(
        tf.constant(matches), tf.constant([[1, 2], [3, 4]]), count=16, positive_share=0.25
    )
    scans, places = drawn.numpy().T
    assert sorted(matches[0, places[scans == 0]]) == [BACKGROUND] * 12 + [0] * 4
    assert len(set(places[scans == 1])) == 16


def test_losses_have_their_known_values():
    deltas, positive = tf.zeros((2, 4)), tf.constant([True, False])
    targets = tf.constant([[1.0, 0, 0, 0], [np.inf] * 4])
    assert float(losses.box_loss(deltas, targets, positive)) == pytest.approx((1 - 1 / 18) / 2)
    assert float(losses.class_loss(tf.zeros((2, 3)), [0, 2])) == pytest.approx(np.log(3))
    assert float(losses.mask_loss(tf.zeros((0, 28, 28)), tf.zeros((0, 28, 28)))) == 0


@pytest.mark.parametrize("width", [9, 20, 60, 150, 256])
def test_strip_anchors_fit_loss_of_any_width(width):
    levels = [tf.zeros((1, -(-64 // stride), 512 // stride, 1)) for stride in anchors.STRIDES]
    placed = anchors.place_anchors(anchors.anchor_shapes("strips", flat=True), levels)
    strip = np.float32([[20, 101, 44, 101 + width]])
    assert np.max(boxes.overlaps(tf.concat(placed, 0), strip)) > 0.65


ANSWERS = np.repeat([PRESENT, LOST, UNGRADABLE, PRESENT, LOST], [10, 30, 8, 12, 4])
SCAN = {"pixels": np.zeros((64, 64)), "answers": ANSWERS, "rpe": np.full(64, 48.0)}


def test_perfect_detections_project_back_to_the_labels():
    true = instances(SCAN)
    assert true["boxes"][0].tolist() == [20, 10, 44, 40] and true["classes"][3] == PRESENT
    found = Detections(
        tf.zeros(3, tf.int32),
        tf.constant(true["boxes"][:3]),
        tf.ones(3),
        true["classes"][:3],
        tf.ones((3, 28, 28)),
    )
    projected = project(found, 2, 64).numpy()
    np.testing.assert_allclose(projected[0], np.eye(3)[ANSWERS], atol=1e-6)
    assert set(projected[1].argmax(axis=-1)) == {PRESENT}


def test_perfect_layers_give_the_labels_and_a_missing_line_leaves_a_choice():
    lines = np.float32([2, 10, 24, 30, 42, 48])[:, None].repeat(64, axis=1)
    possible = possible_layers(SCAN | {"lines": lines})
    assert possible[:, 0].sum(axis=0).tolist() == [2, 8, 14, 6, 12, 6, 16, 0]
    assert possible.sum(axis=-1).max() == 1
    answers = layer_answers(tf.constant(30.0 * possible[None], tf.float32))
    np.testing.assert_array_equal(np.argmax(answers[0], axis=-1), ANSWERS)
    lines[4] = np.nan
    choice = np.flatnonzero(possible_layers(SCAN | {"lines": lines})[44, 0])
    assert choice.tolist() == [OUTER_SEGMENTS, LAYERS.index("RPE and drusen")]


@given(st.integers(1, 700))
def test_windows_put_every_column_back_in_its_place(columns):
    scans = tf.random.stateless_uniform((2, 3, columns, 1), (0, columns))
    answers = in_windows(lambda x: tf.transpose(x[..., 0], [0, 2, 1]), 128, scans)
    np.testing.assert_allclose(answers, np.transpose(scans[..., 0], (0, 2, 1)), atol=1e-5)


@given(st.integers(1, 12), st.integers(1, 12))
def test_squares_are_never_larger_than_asked_and_put_every_pixel_back(rows, columns):
    def predict(squares):
        assert max(squares.shape[1:3]) <= 96
        return squares

    images = tf.random.stateless_uniform((1, 32 * rows, 32 * columns, 2), (rows, columns))
    np.testing.assert_allclose(in_squares(predict, 96, images), images, atol=1e-5)
