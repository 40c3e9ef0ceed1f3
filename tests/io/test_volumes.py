import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.exports import SECRET, raster_mm, with_info_bar, write_heyex, write_stack, write_vol
from tf_retina import EzOptions, RetinaError
from tf_retina.io.discovery import find_scans, volumes_in
from tf_retina.io.volumes import read_volume

BSCANS = np.random.default_rng(0).integers(0, 256, (11, 96, 64), np.uint8)
Y_MM = 1 + 0.1 * np.arange(11)
ENDS_MM = raster_mm(Y_MM, 64)
SPACED = EzOptions(spacing_um=(11.5, 3.87, 100))
PLAIN = EzOptions()


@given(st.permutations(range(11)))
def test_heyex_is_ordered_by_position_whatever_its_stored_order(tmp_path_factory, order):
    path = write_heyex(
        tmp_path_factory.mktemp("export"),
        BSCANS[order],
        raster_mm(Y_MM[order], 64),
        centre_px=(123, 125),
    )
    volume = read_volume(path, PLAIN)
    np.testing.assert_array_equal(volume.bscans, BSCANS)
    assert volume.bscan_y_um == pytest.approx(100 * np.arange(11))
    assert volume.fovea_px == pytest.approx((2.5, 20))
    assert (volume.eye, volume.sources.fovea, volume.order_known) == ("OD", "file", True)


def test_a_default_grid_position_is_no_fovea(tmp_path):
    assert read_volume(write_heyex(tmp_path, BSCANS, ENDS_MM), PLAIN).fovea_px is None


def test_uneven_spacing_gives_each_bscan_its_own_strip(tmp_path):
    volume = read_volume(write_heyex(tmp_path, BSCANS[:3], raster_mm([1, 1.1, 1.4], 64)), PLAIN)
    assert np.diff(volume.strip_edges_um) == pytest.approx([100, 200, 300])


def test_a_raster_scanned_right_to_left_is_mirrored_back(tmp_path):
    ends_mm = [(x1, y1, x0, y0) for x0, y0, x1, y1 in ENDS_MM]
    volume = read_volume(write_heyex(tmp_path, BSCANS[..., ::-1].copy(), ends_mm), PLAIN)
    np.testing.assert_array_equal(volume.bscans, BSCANS)


def test_a_tilted_raster_keeps_its_angle_and_true_spacing(tmp_path):
    turn = np.exp(0.12j)
    ends = [(complex(x0, y0) * turn, complex(x1, y1) * turn) for x0, y0, x1, y1 in ENDS_MM]
    path = write_heyex(tmp_path, BSCANS, [(a.real, a.imag, b.real, b.imag) for a, b in ends])
    volume = read_volume(path, PLAIN)
    assert (volume.angle_rad, volume.bscan_um, volume.ascan_um) == pytest.approx((0.12, 100, 11.5))


def test_three_formats_give_one_volume(tmp_path):
    inferior_first = BSCANS[::-1], ENDS_MM[::-1]
    stack = EzOptions(spacing_um=(11.5, 3.87, 100), first_bscan="inferior", eye="OD")
    for volume in (
        read_volume(write_heyex(tmp_path / "xml", *inferior_first).parent, PLAIN),
        read_volume(write_vol(tmp_path / "eye.vol", *inferior_first), PLAIN),
        read_volume(write_stack(tmp_path / "stack", BSCANS[::-1]), stack),
    ):
        np.testing.assert_array_equal(volume.bscans, BSCANS)
        assert (volume.ascan_um, volume.depth_um, volume.bscan_um) == pytest.approx(
            (11.5, 3.87, 100)
        )
        assert volume.eye == "OD"


def test_flags_override_the_file_and_say_so(tmp_path):
    options = EzOptions(spacing_um=(12, 4, 50), first_bscan="inferior", eye="OS", fovea=(7, 3))
    volume = read_volume(write_heyex(tmp_path, BSCANS, ENDS_MM, centre_px=(123, 125)), options)
    np.testing.assert_array_equal(volume.bscans, BSCANS[::-1])
    assert (volume.ascan_um, volume.bscan_um, volume.eye, volume.fovea_px) == (12, 50, "OS", (3, 7))
    assert set(vars(volume.sources).values()) == {"flag"}


@pytest.mark.parametrize("pattern", ["{}.png", "visit2_{:03d}.TIF", "scan ({}).bmp"])
def test_a_stack_follows_its_numbers_and_ignores_other_files(tmp_path, pattern):
    folder = write_stack(tmp_path / "stack", BSCANS, pattern)
    (folder / "Thumbs.db").write_text("x")
    (folder / "._1.png").write_text("x")
    volume = read_volume(folder, SPACED)
    np.testing.assert_array_equal(volume.bscans, BSCANS)
    assert not volume.order_known


@pytest.mark.parametrize("gain", [16, 257])
def test_a_sixteen_bit_stack_gives_the_same_volume(tmp_path, gain):
    folder = write_stack(tmp_path / "stack", BSCANS.astype(np.uint16) * gain)
    np.testing.assert_array_equal(read_volume(folder, SPACED).bscans, BSCANS)


@pytest.mark.parametrize("width", [384, 512, 768])
def test_the_info_bar_goes_from_bscan_pictures(tmp_path, width):
    bscan = np.random.default_rng(0).integers(0, 60, (496, width), np.uint8)
    folder = write_stack(tmp_path / "stack", [with_info_bar(bscan)] * 2)
    np.testing.assert_array_equal(read_volume(folder, SPACED).bscans[0], bscan)


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda folder: None, PLAIN, "--spacing_um"),
        (lambda folder: None, EzOptions(spacing_um=(11.5, 3.87)), "third number"),
        (lambda folder: None, EzOptions(spacing_um=(11.5, 3.87, 0.12)), "between B-scans"),
        (lambda folder: (folder / "5.png").unlink(), SPACED, "from 4.png to 6.png"),
        (lambda folder: (folder / "5.png").write_text(""), SPACED, "5.png: not a"),
        (lambda folder: (folder / "5.png").rename(folder / "ir.png"), SPACED, "do not number"),
    ],
)
def test_a_faulty_stack_is_refused(tmp_path, spoil, options, cause):
    folder = write_stack(tmp_path / "stack", BSCANS)
    spoil(folder)
    with pytest.raises(RetinaError, match=cause):
        read_volume(folder, options)


def test_an_odd_sized_bscan_is_named(tmp_path):
    folder = write_stack(tmp_path / "stack", [BSCANS[0], BSCANS[1, :80]])
    with pytest.raises(RetinaError, match=r"2\.png is 64 × 80"):
        read_volume(folder, SPACED)


def test_a_missing_heyex_picture_is_named_without_its_old_folder(tmp_path):
    path = write_heyex(tmp_path, BSCANS, ENDS_MM)
    (tmp_path / "0A1B0.tif").unlink()
    with pytest.raises(RetinaError, match=r"0A1B0\.tif: No such file") as error:
        read_volume(path, PLAIN)
    assert SECRET not in str(error.value)


def test_scans_that_are_not_rasters_are_refused(tmp_path):
    star = [(1, 1, 1.736, 1), (1.368, 0.632, 1.368, 1.368)]
    with pytest.raises(RetinaError, match="radial"):
        read_volume(write_heyex(tmp_path, BSCANS[:2], star), PLAIN)
    with pytest.raises(RetinaError, match="circle"):
        read_volume(write_vol(tmp_path / "a.vol", BSCANS[:1], ENDS_MM[:1], pattern=2), PLAIN)


@pytest.mark.parametrize("kind", ["xml", "vol"])
@given(at=st.integers(0, 2400), junk=st.binary(max_size=8), cut=st.booleans())
def test_a_damaged_header_is_read_or_refused_but_never_crashes(
    tmp_path_factory, kind, at, junk, cut
):
    folder = tmp_path_factory.mktemp("damaged")
    scan = BSCANS[:3], ENDS_MM[:3]
    path = write_heyex(folder, *scan) if kind == "xml" else write_vol(folder / "a.vol", *scan)
    content = path.read_bytes()
    at = at if kind == "xml" else at % 130 + 2112 * (at % 2)
    path.write_bytes(content[:at] + junk + (b"" if cut else content[at + len(junk) :]))
    with contextlib.suppress(RetinaError):
        volume = read_volume(path, PLAIN)
        assert np.isfinite([volume.ascan_um, volume.depth_um, *volume.bscan_y_um]).all()


def test_folders_are_searched_to_any_depth(tmp_path):
    lone = write_heyex(tmp_path / "a", BSCANS, ENDS_MM)
    pair = [write_heyex(tmp_path / "b/visit", BSCANS, ENDS_MM, name=name) for name in "CD"]
    stack = write_stack(tmp_path / "c", BSCANS)
    (stack / "loop").symlink_to(tmp_path)
    assert find_scans(tmp_path, volumes_in) == [lone.parent, *pair, stack]
