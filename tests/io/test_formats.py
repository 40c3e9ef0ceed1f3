"""One scan, saved in each format, is the same scan; and a damaged file is only ever refused."""

import tracemalloc

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests import exports
from tests.exports import SECRET, raster_mm, write_dicom, write_e2e, write_stack
from tf_retina import EzOptions, FleckOptions, RetinaError, analyse, analyse_batch
from tf_retina.analysis.tasks import EZ, FLECKS
from tf_retina.io.discovery import holds_volume
from tf_retina.io.fundus import read_fundus
from tf_retina.io.volumes import read_volume

GIVEN = EzOptions(spacing_um=(11.5, 3.87, 180), first_bscan="inferior", eye="OD")


def save_pages(path, bscans):
    first, *rest = map(Image.fromarray, bscans)
    first.save(path, save_all=True, append_images=rest)
    return path


def save_array(path, array):
    np.save(path, array)
    return path


def save_series(folder, bscans, y_mm):
    folder.mkdir()
    for index, (bscan, y) in enumerate(zip(bscans, y_mm, strict=True)):
        write_dicom(folder / f"IM{index * 7 % 101}", bscan, y_mm=[y])
    return folder


# Each takes a folder, B-scans with the inferior first, and where they lie.
STATED = {
    "xml": lambda at, b, y: exports.write_heyex(at / "a", b, raster_mm(y, b.shape[2])),
    "vol": lambda at, b, y: exports.write_vol(at / "a.vol", b, raster_mm(y, b.shape[2])),
    "dicom": lambda at, b, y: write_dicom(at / "a.dcm", b, y_mm=y),
    "dicom_on_photograph": lambda at, b, y: write_dicom(at / "1.2.3", b, y_mm=y, by="pixels"),
    "dicom_16_bit": lambda at, b, y: write_dicom(at / "a.dcm", b * np.uint16(257), y_mm=y),
    "dicom_inverted": lambda at, b, y: write_dicom(
        at / "a.dcm", 255 - b, y_mm=y, PhotometricInterpretation="MONOCHROME1"
    ),
    "dicom_series": lambda at, b, y: save_series(at / "a", b, y),
}
BARE = {
    "e2e": lambda at, b, _: write_e2e(at / "a.E2E", [(b, b"R")]),
    "pages": lambda at, b, _: save_pages(at / "a.tif", b),
    "npy": lambda at, b, _: save_array(at / "a.npy", b),
    "npy_floats": lambda at, b, _: save_array(at / "a.npy", np.asfortranarray(b / 255)),
    "pictures": lambda at, b, _: write_stack(at / "a", b),
}


def save(kind, folder, bscans):
    return (STATED | BARE)[kind](folder, bscans[::-1], 1 + 0.18 * np.arange(len(bscans))[::-1])


@pytest.mark.parametrize("kind", STATED | BARE)
def test_every_format_gives_the_same_volume(kind, cube, tmp_path):
    save(kind, tmp_path, bscans := cube.volume.bscans[10:15])
    volume = read_volume(path := EZ.find_one(tmp_path), GIVEN if kind in BARE else EzOptions())
    assert np.array_equal(volume.bscans, bscans) and holds_volume(path)
    assert (volume.ascan_um, volume.depth_um) == pytest.approx((11.5, 3.87), rel=1e-4)
    assert volume.bscan_y_um == pytest.approx(180 * np.arange(5), abs=0.1)
    assert (volume.eye, volume.order_known) == ("OD", True)
    if kind in BARE:
        with pytest.raises(RetinaError, match="no scale"):
            read_volume(path, EzOptions())


def test_dicom_takes_no_spacing_from_the_slice_thickness(cube, tmp_path):
    path = write_dicom(tmp_path / "a.dcm", cube.volume.bscans[:3])
    with pytest.raises(RetinaError, match="no scale"):
        read_volume(path, EzOptions())
    write_dicom(path, cube.volume.bscans[:3], SpacingBetweenSlices=0.12, ImageLaterality="L")
    volume = read_volume(path, EzOptions())
    assert (volume.bscan_um, volume.order_known, volume.eye) == (120, False, "OS")


def test_compressed_dicom_is_read_and_a_circle_is_not(cube, tmp_path):
    data = pydicom.dcmread(path := save("dicom_on_photograph", tmp_path, cube.volume.bscans[:2]))
    data.compress(pydicom.uid.RLELossless)
    data.save_as(path)
    assert np.array_equal(read_volume(path, EzOptions()).bscans, cube.volume.bscans[:2])
    data.PerFrameFunctionalGroupsSequence[0][0x00220031][0].OphthalmicImageOrientation = "NONLINEAR"
    data.save_as(path)
    with pytest.raises(RetinaError, match="circle"):
        read_volume(path, EzOptions())


def test_every_series_is_listed_and_one_can_be_chosen(cube, tmp_path):
    bscans = cube.volume.bscans
    path = write_e2e(tmp_path / "a.e2e", [(bscans[:3], b"R"), (bscans[3:5], b"L")])
    with pytest.raises(RetinaError, match="1 is OD, 3 × 320 × 384; 2 is OS, 2 × 320 × 384"):
        read_volume(path, GIVEN)
    volume = read_volume(path, EzOptions(spacing_um=GIVEN.spacing_um, series_number=2))
    assert volume.eye == "OS" and np.array_equal(volume.bscans, bscans[3:5])


@pytest.mark.parametrize("side_px", [320, 768])
def test_a_bscan_is_cut_from_a_side_by_side_picture(side_px, cube, fundus, tmp_path):
    panel, bscans = fundus.image.pixels[:side_px, :side_px], cube.volume.bscans[:3]
    folder = write_stack(tmp_path / "a", [exports.side_by_side(panel, b) for b in bscans[::-1]])
    assert np.array_equal(read_volume(folder, GIVEN).bscans, bscans)


def test_every_format_gives_the_same_image(cube, fundus, tmp_path):
    pixels = fundus.image.pixels
    both = {"a.tif": (pixels, "BAF"), "b.tif": (pixels[::-1], "IR")}
    export = exports.write_heyex_images(tmp_path / "x", both)
    dicom = {"modality": "OP", "spacing_mm": [0.0115] * 2, "ImageLaterality": "L"}
    write_dicom(tmp_path / "a.dcm", exports.with_info_bar(pixels), **dicom)
    save("dicom", tmp_path / "x", cube.volume.bscans[:2])
    assert FLECKS.find(tmp_path) == [tmp_path / "a.dcm", tmp_path / "x/a.tif"]
    for path in (export, *FLECKS.find(tmp_path)):
        image = read_fundus(path, FleckOptions(field_deg=55))
        assert np.array_equal(image.pixels, pixels) and not holds_volume(path)
        assert (round(image.um_per_px, 6), image.sources.scale, image.eye) == (11.5, "file", "OS")

    wide = exports.with_info_bar(
        np.hstack([pixels, np.pad(cube.volume.bscans[0], ((0, 448), (0, 0)))])
    )
    Image.fromarray(wide).save(tmp_path / "wide.png")
    assert np.array_equal(
        read_fundus(tmp_path / "wide.png", FleckOptions(field_deg=30)).pixels, pixels
    )

    write_dicom(tmp_path / "b.dcm", pixels, ImageType=["ORIGINAL", "PRIMARY", "", "RED"], **dicom)
    for path in (tmp_path / "b.dcm", tmp_path / "x/b.tif"):
        result = analyse(path, FleckOptions())
        assert result.value("fleck_count") is None
        assert "infrared" in result.details["why_not_gradable"]


def test_no_header_reaches_an_output(cube, tmp_path, capfd):
    for kind in ("dicom", "e2e", "vol"):
        (tmp_path / kind).mkdir()
        save(kind, tmp_path / kind, cube.volume.bscans[:3])
    damaged = (tmp_path / "dicom/a.dcm").read_bytes().replace(b"0.00387", SECRET.encode())
    (tmp_path / "dicom/b.dcm").write_bytes(damaged)
    batch = analyse_batch(tmp_path, out := tmp_path / ".out", GIVEN, workers=1)
    assert [bool(outcome.problem) for outcome in batch.outcomes] == [False, True, False, False]
    assert SECRET not in str([batch, capfd.readouterr()])
    assert not any(SECRET.encode() in p.read_bytes() for p in out.rglob("*") if p.is_file())


def test_a_huge_volume_is_refused_before_it_is_allocated(cube, tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, (900, 1000, 1000))
    write_dicom(tmp_path / "a.dcm", cube.volume.bscans[:2], NumberOfFrames=900, Rows=60_000)
    tracemalloc.start()
    for name in ("a.npy", "a.dcm"):
        with pytest.raises(RetinaError, match="over the limit"):
            read_volume(tmp_path / name, GIVEN)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 50e6


FILES = ["xml", "vol", "dicom", "dicom_on_photograph", "e2e", "pages", "npy"]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    bscans = np.random.default_rng(0).integers(256, size=(3, 96, 64), dtype=np.uint8)
    paths = {kind: save(kind, tmp_path_factory.mktemp(kind), bscans) for kind in FILES}
    return {kind: (path, path.read_bytes()) for kind, path in paths.items()}


@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=60)
@given(share=st.floats(0, 0.99))
def test_a_truncated_file_is_refused(kind, small, share):
    path, whole = small[kind]
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(RetinaError):
        read_volume(path, GIVEN)


@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=150)
@given(edits=st.lists(st.tuples(st.integers(0, 2500), st.integers(0, 255)), min_size=1, max_size=6))
def test_a_damaged_header_gives_a_volume_or_one_line(kind, small, edits):
    path, whole = small[kind]
    damaged = bytearray(whole)
    for at, value in edits:
        damaged[at % len(whole)] = value
    path.write_bytes(damaged)
    try:
        assert read_volume(path, GIVEN).bscans.dtype == np.uint8
    except RetinaError as error:
        assert "\n" not in str(error) and SECRET not in str(error)
