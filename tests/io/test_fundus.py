import cv2
import numpy as np
import pytest
from PIL import Image

from tests.exports import with_info_bar, with_scale_mark
from tf_retina import FleckOptions, RetinaError
from tf_retina.io.fundus import read_fundus

PIXELS = np.random.default_rng(0).integers(60, 180, (384, 384), np.uint8)
SCALED = FleckOptions(um_per_px=20)


def read(tmp_path, pixels, options=SCALED, name="eye.png", mode=None):
    image = Image.fromarray(pixels)
    (image.convert(mode) if mode else image).save(tmp_path / name, quality=100)
    return read_fundus(tmp_path / name, options)


@pytest.mark.parametrize("suffix", ["bmp", "png", "tif", "jpg"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("export", [np.copy, with_info_bar])
def test_every_way_of_saving_gives_the_same_pixels(tmp_path, suffix, mode, export):
    image = read(tmp_path, export(PIXELS), name=f"eye.{suffix}", mode=mode)
    np.testing.assert_allclose(image.pixels, PIXELS.astype(int), atol=2 * (suffix == "jpg"))


@pytest.mark.parametrize("mode", ["P", "RGBA", "LA"])
def test_palette_and_alpha_images_are_grey_images(tmp_path, mode):
    np.testing.assert_array_equal(read(tmp_path, PIXELS, mode=mode).pixels, PIXELS)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("gain", [4, 16, 257])
def test_sixteen_bits_are_kept(tmp_path, suffix, channels, gain):
    deep = with_info_bar(PIXELS).astype(np.uint16) * gain
    cv2.imwrite(str(tmp_path / f"eye.{suffix}"), np.dstack([deep] * channels))
    np.testing.assert_array_equal(
        read_fundus(tmp_path / f"eye.{suffix}", SCALED).pixels, deep[:384]
    )


def test_the_info_bar_goes_from_resized_and_oblong_exports(tmp_path):
    halved = cv2.resize(with_info_bar(PIXELS), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    assert read(tmp_path, halved).pixels.shape == (192, 192)
    assert read(tmp_path, with_info_bar(PIXELS[:250])).pixels.shape == (250, 384)


def test_a_crop_100_rows_taller_than_wide_keeps_its_retina(tmp_path):
    assert read(tmp_path, PIXELS[:, :284]).pixels.shape == (384, 284)


def test_the_scale_mark_is_covered_and_little_else(tmp_path):
    marked = with_scale_mark(PIXELS)
    marks = read(tmp_path, marked).marks
    assert marks[marked != PIXELS].all()
    assert marks.mean() < 0.02
    assert read(tmp_path, PIXELS).marks is None


def test_field_gives_a_nominal_scale_and_a_measured_one_prevails(tmp_path):
    nominal = read(tmp_path, with_info_bar(PIXELS), FleckOptions(field_deg=30))
    assert (nominal.um_per_px, nominal.sources.scale) == (8700 / 384, "nominal")
    measured = read(tmp_path, PIXELS, FleckOptions(field_deg=30, um_per_px=21))
    assert (measured.um_per_px, measured.sources.scale) == (21, "flag")


@pytest.mark.parametrize(
    ("pixels", "options", "cause"),
    [
        (PIXELS, FleckOptions(), "--um_per_px"),
        (PIXELS[:300], FleckOptions(field_deg=30), "cropped"),
        (PIXELS, FleckOptions(um_per_px=1), "image's size"),
        (PIXELS, FleckOptions(um_per_px=20, fovea=(384, 0)), "outside the scan"),
        (np.dstack([PIXELS, PIXELS // 2, PIXELS // 4]), SCALED, "colour"),
        (PIXELS[:8, :8], SCALED, "too small"),
        (np.zeros((6400, 6400), bool), SCALED, "over the limit"),
    ],
)
def test_refusals_name_the_cause(tmp_path, pixels, options, cause):
    with pytest.raises(RetinaError, match=cause):
        read(tmp_path, pixels, options)


@pytest.mark.parametrize("suffix", ["bmp", "png", "tif", "jpg"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.6])
def test_a_truncated_image_is_refused(tmp_path, suffix, kept):
    path = tmp_path / f"eye.{suffix}"
    Image.fromarray(PIXELS).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(RetinaError, match=r"damaged|not a BMP"):
        read_fundus(path, SCALED)


@pytest.mark.parametrize("um_per_px", [0.0057, 0, -5, float("nan"), 570])
def test_an_impossible_scale_is_refused(um_per_px):
    with pytest.raises(RetinaError, match="--um_per_px"):
        FleckOptions(um_per_px=um_per_px)
