"""One eye's loss, written down in every way that a grader can, in a file that is stored askew."""

import re

import numpy as np
import pytest
from PIL import Image

from tests.exports import raster_mm, write_heyex
from tf_retina import EzOptions, RetinaError, analyse_batch
from tf_retina.io.manifest import Entry
from tf_retina.io.tables import Row
from tf_retina.io.volumes import bscan_names
from tf_retina.labels.ez import read_graded_volume
from tf_retina.records.ez_examples import cut_cubes
from tf_retina.records.options import RecordOptions

TRUE = np.zeros((6, 128), np.uint8)
TRUE[1, 20:50] = TRUE[2, 10:90] = 255
STORED = TRUE[::-1, ::-1]


@pytest.fixture
def read(tmp_path, cube):
    """The export has its inferior B-scan first, and runs from right to left."""

    def line(row, gaps=False, corrected=False):
        return np.where(gaps, np.nan, np.full(128, row)), corrected

    lines = [
        {"ILM": line(100.0), "BM": line(180.0), "PR1": line(165.0, gaps > 0, gaps.any())}
        for gaps in STORED
    ]
    del lines[0]["PR1"]
    ends = [(x1, y, x0, y) for x0, y, x1, _ in raster_mm([2 - 0.12 * i for i in range(6)], 128)]
    write_heyex(tmp_path / "eye", cube.volume.bscans[:6, :, :128], ends, lines=lines)
    return lambda **cells: read_graded_volume(Entry(Row(2, {"path": "eye"} | cells), tmp_path))


def test_intervals_label_only_the_bscans_that_they_name(read, tmp_path):
    (tmp_path / "loss.csv").write_text("bscan;first;last\n1;20;49\n2;10;89\n4;;\n")
    graded = read(intervals="loss.csv")
    np.testing.assert_array_equal(graded.mask, TRUE)
    assert np.flatnonzero(graded.graded).tolist() == [1, 2, 4]
    assert read(intervals="loss.csv", fully_graded="yes").graded.all()


def test_every_wrong_interval_is_named(read, tmp_path):
    (tmp_path / "loss.csv").write_text("bscan,first,last\n6,1,2\n1,5,128\n1,9,3\n1,4,\n")
    with pytest.raises(RetinaError, match=r"row 2: bscan is 6.*row 3.*row 4.*row 5: last is empty"):
        read(intervals="loss.csv")


def test_an_en_face_mask(read, tmp_path):
    Image.fromarray(TRUE).save(tmp_path / "loss.png")
    np.testing.assert_array_equal(read(mask="loss.png").mask, TRUE)


def test_bscan_masks_follow_their_pictures(read, tmp_path):
    (tmp_path / "masks").mkdir()
    for name, lost in list(zip(bscan_names(tmp_path / "eye"), STORED, strict=True))[1:]:
        mask = np.zeros((320, 128), np.uint8)
        mask[160:170] = lost
        Image.fromarray(mask).save((tmp_path / "masks" / name).with_suffix(".png"))
    graded = read(bscan_masks="masks")
    np.testing.assert_array_equal(graded.mask, TRUE)
    assert graded.graded.tolist() == [True] * 5 + [False]


def test_only_a_corrected_ez_line_is_a_label_unless_the_volume_is_fully_graded(read):
    graded = read(ez_line="PR1")
    assert np.flatnonzero(graded.graded).tolist() == [1, 2]
    np.testing.assert_array_equal(graded.mask[:5], TRUE[:5])
    whole = read(ez_line="PR1", fully_graded="yes")
    assert whole.graded.all() and set(whole.mask[5]) == {255}
    with pytest.raises(RetinaError, match="no line named PR9"):
        read(ez_line="PR9", fully_graded="yes")
    with pytest.raises(RetinaError, match="no grader has corrected"):
        read(ez_line="BM")


def test_labels_are_those_of_the_series_in_the_row(read, tmp_path):
    (tmp_path / "masks").mkdir()
    name = bscan_names(tmp_path / "eye")[3]
    Image.fromarray(np.tile(STORED[3], (320, 1))).save(tmp_path / "masks" / name)
    export = tmp_path / "eye/0A1B.xml"
    series = re.search("<Series>.*</Series>", export.read_text())[0]
    other = series.replace("PR1", "PR2").replace("0A1B", "FFFF")
    export.write_text(export.read_text().replace(series, other + series))
    for label in ({"ez_line": "PR1"}, {"bscan_masks": "masks"}):
        np.testing.assert_array_equal(read(series_number="2", **label).mask[2], TRUE[2])


def test_layer_lines_are_joined_and_a_gap_in_the_ez_is_loss(read, tmp_path):
    points = [(5, 160), (19, 174), (20, ""), (49, ""), (50, 165), (127, 165)]
    rows = "".join(f"1,{ascan},100,{ez},180\n" for ascan, ez in points)
    (tmp_path / "lines.csv").write_text("bscan,ascan,ilm,ez,bm\n" + rows)
    graded = read(layers="lines.csv")
    np.testing.assert_array_equal(graded.mask[1, 5:], TRUE[1, 5:])
    assert set(graded.mask[1, :5]) == {128}
    assert (graded.lines[1, 3, 12], graded.graded.sum()) == (167, 1)


def test_a_corrected_result(read, tmp_path):
    analyse_batch(tmp_path / "eye", tmp_path / "out", EzOptions(), workers=1)
    Image.fromarray(TRUE).save(tmp_path / "out/scans/eye/mask.png")
    np.testing.assert_array_equal(read(result="out/scans/eye").mask, TRUE)


def test_no_cube_holds_an_unlabelled_bscan(read, tmp_path):
    (tmp_path / "loss.csv").write_text("bscan,first,last\n0,,\n2,10,89\n4,,\n5,,\n")
    cubes = list(cut_cubes(read(intervals="loss.csv"), RecordOptions(out=tmp_path), None))
    assert sum(len(cube["mask"]) for cube in cubes) == 4
    [with_loss] = [cube for cube in cubes if cube["mask"].any()]
    np.testing.assert_array_equal(with_loss["mask"], TRUE[::2])
    assert with_loss["bscan_um"] == pytest.approx(240)


def test_a_real_exports_ez_line_gives_the_published_label(data):
    folder = data / "oct/rp_graded"
    row = Row(2, {"path": "export", "ez_line": "PR1", "fully_graded": "yes"})
    graded = read_graded_volume(Entry(row, folder))
    published = np.asarray(Image.open(folder / "ez_loss.png"))
    np.testing.assert_array_equal(graded.mask == 0, published == 0)
    # The two end the gradable part of a B-scan a few A-scans apart.
    assert np.mean(graded.mask != published) < 0.003
