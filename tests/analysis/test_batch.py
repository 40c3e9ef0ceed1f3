import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.exports import SECRET, raster_mm, with_info_bar, write_heyex, write_vol
from tf_retina import EzOptions, FleckOptions, RetinaError, analyse, analyse_batch
from tf_retina.analysis.names import name_scans
from tf_retina.predict.model import BUNDLED

OPTIONS = FleckOptions(um_per_px=11.5)


@pytest.fixture
def save(tmp_path, fundus):
    def save(name, change=np.copy):
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(change(fundus.image.pixels)).save(path)
        return path

    return save


def table(out, name="measurements.csv"):
    return list(csv.DictReader((out / name).read_text(encoding="utf-8").splitlines()))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_files_hold_what_the_api_returns(save, tmp_path):
    path, out = save("œil 1.png"), tmp_path / "out"
    assert analyse_batch(path, out, OPTIONS).ok
    result = analyse(path, OPTIONS)
    np.testing.assert_array_equal(Image.open(out / "scans/œil 1/mask.png"), result.mask)
    values = [float(row["value"]) if row["value"] else None for row in table(out)]
    assert values == [row.value for row in result.measurements]
    assert len(table(out, "flecks.csv")) == result.value("fleck_count") > 0
    stored = json.loads((out / "scans/œil 1/result.json").read_text())
    assert [stored[k]["source"] for k in ("scale", "eye", "fovea")] == [
        "flag",
        "unknown",
        "estimated",
    ]
    assert stored["model"]["name"].startswith("compact-flecks")


def test_bad_files_do_not_stop_the_rest_and_get_no_zeros(save, tmp_path):
    save("good.png")
    save("blank.png", np.zeros_like)
    (tmp_path / "in/broken.png").write_text("not a picture")
    batch = analyse_batch([tmp_path / "in", tmp_path / "absent.png"], tmp_path / "out", OPTIONS)
    problems = {outcome.name: outcome.problem for outcome in batch.outcomes}
    assert not batch.ok and problems["good"] is None
    assert "broken.png: not a BMP" in problems["broken"]
    assert "blank.png: nothing is gradable" in problems["blank"]
    assert "absent.png: No such file" in problems["absent"]
    assert {row["scan"] for row in table(tmp_path / "out") if row["value"]} == {"good"}
    assert {row["scan"] for row in table(tmp_path / "out")} == set(problems)
    assert str(tmp_path) not in batch.report.read_text(encoding="utf-8")


def test_one_core_and_two_write_the_same_bytes(save, tmp_path):
    paths = [save("a.png"), save("b.png", np.fliplr)]
    for workers in (1, 2):
        analyse_batch(paths, tmp_path / f"out{workers}", OPTIONS, workers=workers)
    assert contents(tmp_path / "out1") == contents(tmp_path / "out2")


def test_a_second_run_adds_to_the_folder_and_loses_nothing(save, tmp_path):
    out = tmp_path / "out"
    first, namesake = save("a/eye.png"), save("b/eye.png", np.fliplr)
    analyse_batch(first, out, OPTIONS)
    before = contents(out / "scans/eye")
    for path in (namesake, first, namesake):
        analyse_batch(path, out, OPTIONS)
    assert contents(out / "scans/eye") == before
    assert len({row["scan"] for row in table(out)}) == 2


def test_an_edited_mask_is_measured_and_never_overwritten(save, tmp_path):
    path, out = save("eye.png"), tmp_path / "out"
    analyse_batch(path, out, OPTIONS)
    automatic = (out / "scans/eye/mask.png").read_bytes()
    edited = np.zeros((768, 768), np.uint8)
    edited[300:310, 300:320] = 255
    Image.fromarray(edited).convert("RGB").save(out / "scans/eye/mask.png")
    saved = (out / "scans/eye/mask.png").read_bytes()
    for _ in range(2):
        assert analyse_batch(path, out, OPTIONS).ok
        count, area = table(out)[:2]
        assert (count["value"], count["corrected"]) == ("1", "mask")
        assert float(area["value"]) == pytest.approx(200 * 0.0115**2)
    assert (out / "scans/eye/mask.png").read_bytes() == saved
    assert (out / "scans/eye/automatic_mask.png").read_bytes() == automatic
    (out / "scans/eye/mask.png").unlink()
    analyse_batch(path, out, OPTIONS)
    assert (out / "scans/eye/mask.png").read_bytes() == automatic


def test_an_edit_to_a_result_with_no_automatic_mask_is_kept_too(save, tmp_path):
    path, folder = save("eye.png"), tmp_path / "out/scans/eye"
    analyse_batch(path, tmp_path / "out", OPTIONS)
    stored = json.loads((folder / "result.json").read_text())
    earlier = {k: v for k, v in stored.items() if k not in ("automatic", "edited", "corrected")}
    (folder / "result.json").write_text(json.dumps(earlier))
    (folder / "automatic_mask.png").unlink()
    assert analyse_batch(save("other.png", np.fliplr), tmp_path / "out", OPTIONS).ok
    Image.new("L", (768, 768)).save(folder / "mask.png")
    assert analyse_batch(path, tmp_path / "out", OPTIONS).ok
    assert table(tmp_path / "out")[0]["value"] == "0"
    assert np.any(Image.open(folder / "automatic_mask.png"))


@pytest.mark.parametrize("survivors", range(5))
def test_a_crash_while_storing_never_makes_our_mask_pass_for_an_edit(
    save, tmp_path, monkeypatch, survivors
):
    path, out = save("eye.png"), tmp_path / "out"
    analyse_batch(path, out, OPTIONS)
    moved, replace = [], Path.replace

    def crash(self, target):
        if len(moved) == survivors:
            raise KeyboardInterrupt
        moved.append(replace(self, target))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", crash)
        analyse_batch(path, out, FleckOptions(um_per_px=13))
    analyse_batch(path, out, OPTIONS)
    assert table(out)[0]["corrected"] == ""
    assert int(table(out)[0]["value"]) == analyse(path, OPTIONS).value("fleck_count")


def test_a_second_run_is_kept_out_of_a_folder_in_use(save, tmp_path):
    def intrude(outcome, total):
        with pytest.raises(RetinaError, match="out: another run is writing here"):
            analyse_batch(outcome.path, tmp_path / "out", OPTIONS)

    assert analyse_batch(save("eye.png"), tmp_path / "out", OPTIONS, on_outcome=intrude).ok


def test_somebody_elses_table_is_never_overwritten(save, tmp_path):
    (tmp_path / "measurements.csv").write_text("mine")
    with pytest.raises(RetinaError, match="not ours"):
        analyse_batch(save("eye.png"), tmp_path, OPTIONS)
    assert (tmp_path / "measurements.csv").read_text() == "mine"


def test_results_inside_the_input_folder_are_not_taken_for_scans(save, tmp_path):
    save("eye.png")
    for _ in range(2):
        batch = analyse_batch(tmp_path / "in", tmp_path / "in/results", OPTIONS)
    assert [outcome.name for outcome in batch.outcomes] == ["eye"]


def test_a_full_disk_keeps_the_earlier_result(save, tmp_path, monkeypatch):
    path, out = save("eye.png"), tmp_path / "out"
    analyse_batch(path, out, OPTIONS)
    before, write = contents(out / "scans"), Path.write_bytes

    def fill_up(self, content):
        if self.suffix == ".jpg":
            raise OSError(28, "No space left on device")
        return write(self, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    [outcome] = analyse_batch(path, out, FleckOptions(um_per_px=12)).outcomes
    assert "No space left" in outcome.problem
    assert contents(out / "scans") == before


def test_no_header_or_info_bar_reaches_an_output(save, cube, tmp_path):
    scan = cube.volume.bscans[:5], raster_mm(1 + 0.18 * np.arange(5), 384)
    paths = [write_heyex(tmp_path / "xml", *scan), write_vol(tmp_path / "eye.vol", *scan)]
    assert analyse_batch(paths, tmp_path / "oct", EzOptions(), workers=1).ok
    assert not any(SECRET.encode() in content for content in contents(tmp_path / "oct").values())
    analyse_batch(save("a/eye.png", with_info_bar), tmp_path / "bar", OPTIONS)
    analyse_batch(save("b/eye.png"), tmp_path / "plain", OPTIONS)
    assert contents(tmp_path / "bar") == contents(tmp_path / "plain")


def test_one_fovea_for_two_scans_and_the_wrong_model_are_refused(save, tmp_path):
    paths = [save("a.png"), save("b.png")]
    with pytest.raises(RetinaError, match="one scan"):
        analyse_batch(paths, tmp_path / "out", FleckOptions(um_per_px=11.5, fovea=(1, 1)))
    with pytest.raises(RetinaError, match="made for ez on OCT"):
        analyse_batch(paths, tmp_path / "out", FleckOptions(um_per_px=11.5, model=BUNDLED / "ez"))
    assert not (tmp_path / "out").exists()


def test_namesakes_take_their_folders_names():
    paths = ["/s/p1/faf.png", "/s/p2/FAF.png", "/s/p2/ir.png", "/s/p2/ir.tif", "/s/=2+2.png"]
    assert name_scans([*map(Path, paths)]) == ["p1_faf", "p2_FAF", "ir.png", "ir.tif", "_=2+2"]


def test_no_name_is_one_that_windows_keeps_for_a_device():
    paths = [Path("/s", f"{stem}.png") for stem in ("CON", "aux.1", "com1", "control", "CON_OD")]
    assert name_scans(paths) == ["_CON", "_aux.1", "_com1", "control", "CON_OD"]


@given(st.lists(st.text("aA=@. ~2/:é", min_size=1, max_size=5), max_size=8))
def test_names_are_unique_and_never_formulas(stems):
    names = name_scans([Path(f"/study/{stem}.png") for stem in stems])
    assert len({name.casefold() for name in names}) == len(names)
    assert not any(name[0] in "=+-@." or set(name) & set("/:") for name in names)
