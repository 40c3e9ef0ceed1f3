import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tf_retina import FleckOptions, RetinaError, analyse_batch
from tf_retina.io.manifest import Entry
from tf_retina.io.tables import Row
from tf_retina.labels.flecks import read_graded_image
from tf_retina.labels.masks import read_mask
from tf_retina.labels.outlines import read_drawing
from tf_retina.measure.touching import count_flecks

RED, BLUE = (255, 0, 0), (0, 38, 255)
CLEAN = cv2.resize(np.random.default_rng(0).integers(60, 200, (16, 16), np.uint8), (256, 256))


def drawing(*circles, pen=2, colour=RED):
    """Drawn eight times as large and shrunk, which anti-aliases it. A circle is x, y, radius."""
    ink = np.zeros((2048, 2048), np.uint8)
    for x, y, radius, *arc in circles:
        centre, axes = (8 * x + 4, 8 * y + 4), (8 * radius, 8 * radius)
        cv2.ellipse(ink, centre, axes, 0, 0, arc[0] if arc else 360, 255, 8 * pen)
    alpha = cv2.resize(ink, (256, 256), interpolation=cv2.INTER_AREA)[..., None] / 255
    return np.uint8(CLEAN[..., None] * (1 - alpha) + alpha * colour)


@given(st.integers(6, 40), st.integers(1, 4), st.sampled_from([RED, BLUE, (255, 216, 0)]))
def test_an_outline_is_filled_to_the_middle_of_its_line(radius, pen, colour):
    mask = read_drawing(drawing((100, 90, radius), pen=pen, colour=colour), CLEAN).mask
    assert np.sqrt(np.count_nonzero(mask) / np.pi) == pytest.approx(radius, abs=0.35)


def test_outlines_that_share_a_line_are_two_flecks_and_one_inside_another_is_a_hole():
    assert count_flecks(read_drawing(drawing((80, 90, 12), (104, 90, 12)), CLEAN).mask > 0) == 2
    mask = read_drawing(drawing((100, 90, 30), (100, 90, 10)), CLEAN).mask
    assert (mask[90, 100], mask[90, 120]) == (0, 255)


def test_every_open_outline_is_reported_with_its_place():
    circles = (
        (40, 40, 12),
        (200, 60, 15, 300),
        (60, 200, 12),
        (87, 200, 15, 320),
        (150, 220, 20, 40),
    )
    with pytest.raises(RetinaError, match=r"open outlines, at X,Y = 198,44; 170,219; 85,184"):
        read_drawing(drawing(*circles), CLEAN)


@pytest.mark.parametrize("colour", [RED, BLUE])
@pytest.mark.parametrize("shape", ["dot", cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS])
def test_the_fovea_mark_is_found_and_is_no_fleck(shape, colour):
    drawn = drawing((40, 40, 12), (200, 60, 15))
    if shape == "dot":
        cv2.circle(drawn, (130, 121), 4, colour, -1, cv2.LINE_AA)
    else:
        cv2.drawMarker(drawn, (130, 121), colour, shape, 16, 1, cv2.LINE_AA)
    read = read_drawing(drawn, CLEAN)
    assert read.fovea_px == pytest.approx((121, 130), abs=0.5)
    assert count_flecks(read.mask > 0) == 2


def test_outlines_over_another_image_or_in_two_colours_are_refused():
    with pytest.raises(RetinaError, match="another image"):
        read_drawing(drawing((40, 40, 12)), CLEAN.T.copy())
    drawn = drawing((40, 40, 30))
    drawn[100:104, 100:104] = drawn[200:204, 200:204] = BLUE
    with pytest.raises(RetinaError, match="2 marks in a second colour"):
        read_drawing(drawn, CLEAN)


def true_mask():
    mask = cv2.circle(np.zeros((256, 256), np.uint8), (90, 90), 20, 255, -1)
    mask[200:] = 128
    return mask


@pytest.mark.parametrize("saved", ["grey", "rgb", "16 bit", "red", "ones", "jpeg", "soft"])
def test_a_mask_reads_the_same_however_it_was_painted(tmp_path, saved):
    mask = true_mask()
    if saved in ("red", "ones"):
        mask[200:] = 0
    pixels = {
        "rgb": np.dstack([mask] * 3),
        "16 bit": mask.astype(np.uint16) * 257,
        "red": np.dstack([mask // 2, 0 * mask, 0 * mask]),
        "ones": mask // 255,
        "soft": cv2.GaussianBlur(mask, (3, 3), 0),
    }.get(saved, mask)
    path = tmp_path / ("mask.jpg" if saved == "jpeg" else "mask.png")
    Image.fromarray(pixels).save(path)
    read = read_mask(path, mask.shape)
    assert np.mean(read != mask) <= (0.01 if saved in ("jpeg", "soft") else 0)
    assert count_flecks(read == 255) == 1


def entry(folder, **cells):
    return Entry(Row(2, {"path": "eye.png", "patient": "a", "um_per_px": "12"} | cells), folder)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"path": "drawn.png", "outlines": "drawn.png"}, "drawn.png: is drawn on"),
        ({"path": "drawn.png", "mask": "mask.png"}, "drawn.png: is drawn on"),
        ({"mask": "photo.png"}, "greys that mean nothing"),
        ({"mask": "inverted.png"}, "mostly lesion"),
        ({"mask": "small.png"}, "is 256 × 100; this scan's mask is 256 × 256"),
        ({"mask": "mask.png", "outlines": "drawn.png"}, "exactly one of mask, outlines"),
    ],
)
def test_a_wrong_label_is_refused(tmp_path, cells, cause):
    pictures = {"eye": CLEAN, "photo": CLEAN, "drawn": drawing((40, 40, 12)), "mask": true_mask()}
    pictures |= {"inverted": 255 - true_mask(), "small": true_mask()[:100]}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    with pytest.raises(RetinaError, match=cause):
        read_graded_image(entry(tmp_path, **cells))


def test_only_the_clean_pixels_come_with_outlines(tmp_path):
    Image.fromarray(CLEAN).save(tmp_path / "eye.png")
    Image.fromarray(drawing((40, 40, 12))).save(tmp_path / "drawn.png")
    graded = read_graded_image(entry(tmp_path, outlines="drawn.png"))
    np.testing.assert_array_equal(graded.scan.pixels, CLEAN)
    assert graded.mask[40, 40] == 255


def test_a_corrected_result_is_a_label_for_its_own_scan_only(tmp_path, fundus):
    Image.fromarray(fundus.image.pixels).save(tmp_path / "eye.png")
    Image.fromarray(fundus.image.pixels[::-1]).save(tmp_path / "other.png")
    analyse_batch(tmp_path / "eye.png", tmp_path / "out", FleckOptions(um_per_px=11.5), workers=1)
    Image.fromarray(fundus.mask()).save(tmp_path / "out/scans/eye/mask.png")
    row = Row(2, {"path": "eye.png", "result": "out/scans/eye"})
    graded = read_graded_image(Entry(row, tmp_path))
    np.testing.assert_array_equal(graded.mask, fundus.mask())
    assert graded.scan.um_per_px == 11.5
    with pytest.raises(RetinaError, match="result of another scan"):
        read_graded_image(entry(tmp_path, path="other.png", result="out/scans/eye"))
