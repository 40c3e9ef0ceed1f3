"""Graders' masks of drawn squares, whose agreement is known."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.exports import write_stack
from tests.studies import DATES, write_image, write_manifest
from tf_retina import CompareOptions, EzOptions, FleckOptions, RetinaError, analyse_batch, compare
from tf_retina.cli.main import main


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def squares(*boxes):
    mask = np.zeros((200, 200), np.uint8)
    for top, left, height, width, *value in boxes:
        mask[top : top + height, left : left + width] = value or 255
    return mask


def graders(*pairs, per_patient=1):
    """At 10 µm, 100 pixels are 0.01 mm²."""
    for side, masks in zip("ab", zip(*pairs, strict=True), strict=True):
        rows = []
        for i, mask in enumerate(masks):
            Image.fromarray(mask).save(f"{side}{i}.png")
            who = {
                "patient": f"p{i // per_patient}",
                "date": DATES[i % per_patient],
                "fovea": "100 100",
            }
            rows.append(
                write_image(
                    Path(),
                    f"{i}.png",
                    squares((0, 0, 200, 200, 50 + i)),
                    10,
                    mask=f"{side}{i}.png",
                    **who,
                )
            )
        write_manifest(Path(f"{side}.csv"), rows if side == "a" else rows[::-1])


def one(rows, **wanted):
    [row] = (row for row in rows if wanted.items() <= row.items())
    return row


def test_overlap_matching_and_the_rule_for_empty_masks():
    a = squares((10, 10, 20, 20), (50, 50, 5, 5), (100, 100, 10, 21), (150, 150, 10, 10))
    b = squares((10, 15, 20, 20), (100, 100, 10, 10), (100, 111, 10, 10), (140, 140, 30, 30, 128))
    graders((a, b), (squares(), squares()), (squares(), squares((5, 5, 10, 10))))
    tables = compare("a.csv", "b.csv", "out").tables
    first, empty, false = tables["pairs.csv"]
    assert first["dice"] == pytest.approx(2 * 500 / (635 + 600), abs=1e-5)
    assert (first["precision"], first["recall"]) == pytest.approx((500 / 600, 500 / 635), abs=1e-5)
    assert [first[name] for name in ("lesions_a", "lesions_b", "matched")] == [3, 3, 2]
    assert (empty["dice"], false["dice"], false["recall"]) == (None, 0, None)
    summary = one(tables["overlap.csv"], area_a_mm2="all", score="dice")
    assert (summary["scans"], summary["both_empty"]) == (2, 1)
    assert one(tables["lesions.csv"], diameter_um="0 to 100")["recall"] == 0
    assert one(tables["lesions.csv"], diameter_um="200 to 400")["dice"] == 0.75
    area = one(tables["agreement.csv"], region="whole", metric="fleck_area_mm2")
    assert (area["bias"], area["absolute_error"]) == pytest.approx(
        (0.0065 / 3, 0.0135 / 3), rel=1e-4
    )


def test_groups_visits_and_regression_take_the_patient_as_the_unit():
    widths = [2, 3, 4, 6, 5, 8, 20, 24, 30, 31, 26, 40]
    graders(
        *((squares((9, 9, 10, w)), squares((9, 9, 10, w + w % 3))) for w in widths), per_patient=2
    )
    lines = [
        f"p{i // 2};R;{DATES[i % 2]};{'Affected' if w > 10 else 'control'};"
        f"{-w / 2 if i else 'NA'}".replace(".", ",")
        for i, w in enumerate(widths)
    ]
    Path("clinic.csv").write_text("\n".join(["Patient;Eye;Date;Group;Field MD", *lines]))
    flags = ["--covariates=clinic.csv", "--group=group", "--regress=Field MD"]
    assert main(["compare", "a.csv", "b.csv", "--out=cli", *flags]) == 0
    options = CompareOptions(covariates="clinic.csv", group="group", regress=("Field MD",))
    found = compare("a.csv", "b.csv", "out", options)
    assert found.report.read_bytes() == Path("cli/report.html").read_bytes()
    tests = [
        r
        for r in found.tables["tests.csv"]
        if (r["region"], r["metric"]) == ("whole", "fleck_area_mm2")
    ]
    assert {row["patients"] for row in tests} == {6}
    roc = one(tests, test="roc", of="a")
    assert (roc["term"], roc["estimate"], roc["cut_off"]) == ("affected", 1, 0.02)
    line = one(tests, test="regression", of="a")
    assert (line["scans"], line["estimate"], line["r2"]) == (11, -0.002, 1)
    assert one(tests, test="paired_t")["estimate"] == pytest.approx(
        np.mean(np.mod(widths, 3)) / 1000, rel=1e-4
    )
    assert [r["term"] for r in tests if r["test"] == "two_way_anova"] == [
        "side",
        "visit",
        "side by visit",
    ]

    Path("clinic.csv").write_text("patient,group,field md\np0,a,1\np0,b,1")
    with pytest.raises(RetinaError, match="gives 0 both a and b"):
        compare("a.csv", "b.csv", "again", options)
    assert not Path("again").exists()


def test_results_against_bare_masks_and_against_their_own_corrections(fundus):
    for name, pixels in (("x", fundus.image.pixels), ("y", fundus.image.pixels[::-1])):
        Image.fromarray(pixels).save(f"{name}.png")
    analyse_batch(["x.png", "y.png"], "run", FleckOptions(um_per_px=11.5), workers=1)
    Path("truth").mkdir()
    Image.fromarray(fundus.mask()).save("truth/x.png")
    bare = compare("truth", "run", "bare")
    assert bare.tables["pairs.csv"][0]["dice"] > 0.8 and bare.left_out == [("y", "only in B")]

    Image.fromarray(fundus.mask()).save("run/scans/x/mask.png")
    own = compare("run", "run", "own", CompareOptions(automatic=("b",)))
    assert own.tables["agreement.csv"] == bare.tables["agreement.csv"]
    assert own.left_out == [("y", "not corrected")]

    Path("y.png").replace("x.png")
    analyse_batch("x.png", "other", FleckOptions(um_per_px=11.5))
    with pytest.raises(RetinaError, match="different scans of this name"):
        compare("run/scans/x", "other", "never")


def test_a_graders_intervals_against_the_model_on_those_bscans(cube):
    write_stack(Path("cube"), cube.volume.bscans)
    analyse_batch("cube", "run", EzOptions(spacing_um=(11.5, 3.87, 180)))
    Path("lost.csv").write_text("bscan,first,last\n12,0,383\n")
    Path("g.csv").write_text("path,patient,spacing_um,intervals\ncube,1,11.5 3.87 180,lost.csv")
    [row] = compare("g.csv", "run", "out").tables["pairs.csv"]
    found = np.asarray(Image.open("run/scans/cube/mask.png"))[12]
    assert row["precision"] == 1
    assert row["area_b_mm2"] == pytest.approx(np.sum(found == 255) * 0.0115 * 0.18)
