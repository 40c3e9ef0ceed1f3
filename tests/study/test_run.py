import json
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from PIL import Image

from tests.exports import SECRET
from tests.studies import DATES, read_rows, write_image
from tf_retina import FleckOptions, RetinaError, StudyOptions, analyse_batch, run_study
from tf_retina.io.manifest import read_manifest
from tf_retina.labels.flecks import read_graded_image
from tf_retina.measure.touching import count_flecks
from tf_retina.predict.model import BUNDLED
from tf_retina.simulate.visits import sitting_of

AREA = {"region": "whole", "metric": "fleck_area_mm2"}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_known_growth_comes_back_and_no_growth_shows_none(scanned, eyes):
    areas = [np.sum(visit.mask() == 255) * 0.0115**2 for visit in eyes["007"]]
    spreading, still = read_rows(scanned.out / "rates.csv", **AREA)
    assert float(spreading["per_year"]) == pytest.approx((areas[2] - areas[0]) / 2, rel=0.15)
    assert float(spreading["per_year_low"]) < float(spreading["per_year"])
    assert abs(float(still["per_year"])) < 0.1 and still["per_year_low"] == ""
    edge, _ = read_rows(scanned.out / "rates.csv", metric="fleck_leading_edge_um")
    assert float(edge["per_year"]) == pytest.approx(380, rel=0.2)
    [cohort] = read_rows(scanned.out / "cohort.csv", **AREA)
    rates = [float(row["per_year"]) for row in (spreading, still)]
    assert [float(cohort[c]) for c in ("mean", "sd")] == pytest.approx(
        [np.mean(rates), np.std(rates, ddof=1)], rel=1e-4
    )
    new = read_rows(scanned.out / "tracks.csv", patient="007", date=DATES[1], fate="new")
    before, after = (count_flecks(visit.mask() == 255) for visit in eyes["007"][:2])
    assert len(new) == pytest.approx(after - before, abs=4)


def test_the_baselines_fovea_is_carried_to_the_same_place_on_the_eye(scanned):
    places_um = []
    for visit in range(3):
        fovea = json.loads((scanned.result(visit) / "result.json").read_text())["fovea"]
        assert fovea["source"] == ("baseline" if visit else "estimated")
        aimed_um = (np.array([fovea["y_px"], fovea["x_px"]]) - 319.5) * 11.5
        places_um.append(sitting_of(5, visit).on_eye_um(*aimed_um))
    assert np.ptp(places_um, axis=0).max() < 6


def test_a_late_scan_costs_one_scan_and_gives_the_bytes_of_a_fresh_run(centre):
    whole = contents(centre.out)
    shutil.rmtree(centre.out)
    late = centre.rows.pop(2)
    assert centre.run(workers=2).redone == 4
    centre.rows.insert(2, late)
    assert centre.run().redone == 1
    assert centre.run().redone == 0
    assert contents(centre.out) == whole


def test_a_killed_run_resumes_and_dask_gives_the_same(centre):
    whole, manifest = contents(centre.out), centre.folder / "study.csv"
    shutil.rmtree(centre.out)
    script = "from tf_retina.cli.main import launch; launch('study')"
    command = [sys.executable, "-c", script, manifest, f"--out={centre.out}", "--workers=1"]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None and len([*centre.out.glob("scans/*/.inputs")]) < 2:
        time.sleep(0.02)
    process.kill()
    process.wait()
    assert 0 < centre.run().redone <= 3
    assert contents(centre.out) == whole

    settings = {"n_workers": 2, "threads_per_worker": 2, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster:
        run_study(manifest, centre.folder / "dask", StudyOptions(dask=cluster.scheduler_address))
    assert contents(centre.folder / "dask") == whole


def test_a_changed_file_or_model_is_redone(centre, eyes, tmp_path):
    Image.fromarray(eyes["007"][0].image.pixels).save(centre.folder / centre.rows[1]["path"])
    study = centre.run()
    assert study.redone == 1 and "the same scan as in row 2" in study.scans[1]["review"]
    assert float(read_rows(centre.out / "change.csv", **AREA)[0]["change"]) == 0

    card = shutil.copytree(BUNDLED / "flecks", tmp_path / "strict") / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"threshold": 0.9}))
    before = read_rows(centre.out / "measurements.csv", **AREA)
    assert centre.run(models=(card.parent,)).redone == 5
    after = read_rows(centre.out / "measurements.csv", **AREA)
    assert all(float(a["value"]) < float(b["value"]) for a, b in zip(after, before, strict=True))


def test_a_graders_fovea_moves_the_later_visits_too_without_the_model(centre, no_model):
    no_model()
    centre.rows[0]["fovea"] = "250 300"
    study = centre.run()
    assert study.redone == 3 and [row["corrected"] for row in study.scans[:2]] == ["fovea", ""]
    stored = json.loads((centre.result(0) / "result.json").read_text())
    assert stored["fovea"]["x_px"] == 250 != stored["automatic"]["fovea"]["x_px"]
    assert {row["corrected"] for row in read_rows(centre.out / "rates.csv", patient="007")} == {
        "fovea"
    }


def test_an_edited_mask_survives_reruns_and_a_new_date_and_is_a_label(centre, no_model):
    no_model()
    mask = np.array(Image.open(centre.result(4) / "mask.png"))
    mask[mask == 255] = 0
    Image.fromarray(mask).save(centre.result(4) / "mask.png")
    for day in (DATES[1], DATES[1], DATES[2]):
        centre.rows[4]["date"] = day
        assert centre.run().ok
        row = read_rows(centre.out / "measurements.csv", **AREA)[4]
        assert (row["value"], row["corrected"], row["date"]) == ("0.0", "mask", day)
    assert np.any(np.asarray(Image.open(centre.result(4) / "automatic_mask.png")) == 255)
    labels = centre.folder / "labels.csv"
    labels.write_text(f"path,patient,result\n{centre.rows[4]['path']},12,{centre.result(4)}")
    np.testing.assert_array_equal(read_graded_image(read_manifest(labels)[0]).mask, mask)

    centre.rows[4]["path"] = centre.rows[2]["path"]
    assert "made for another picture" in centre.run().problems[0]
    np.testing.assert_array_equal(Image.open(centre.result(4) / "mask.png"), mask)


def test_a_label_in_the_manifest_keeps_what_was_not_gradable_and_can_be_withdrawn(centre, no_model):
    no_model()
    before = read_rows(centre.out / "measurements.csv", **AREA)
    Image.new("1", (640, 640)).save(centre.folder / "none.png")
    centre.rows[0]["mask"] = "none.png"
    centre.run()
    assert read_rows(centre.out / "measurements.csv", **AREA)[0] == before[0] | {
        "value": "0.0",
        "corrected": "mask",
    }
    del centre.rows[0]["mask"]
    centre.run()
    assert read_rows(centre.out / "measurements.csv", **AREA) == before


def test_what_one_visit_does_not_show_is_no_change(centre):
    centre.rows[4]["path"] = centre.rows[3]["path"]
    centre.run()
    mask = np.array(Image.open(centre.result(4) / "mask.png"))
    mask[:, :300] = 128
    Image.fromarray(mask).save(centre.result(4) / "mask.png")
    centre.run()
    [row] = read_rows(centre.out / "change.csv", patient="12", **AREA)
    assert float(row["change"]) == 0 < float(row["value"]) and float(row["coverage"]) < 0.55
    fates = {row["fate"] for row in read_rows(centre.out / "tracks.csv", patient="12")}
    assert fates == {"baseline", "stable", "unseen"}


def test_every_row_ends_as_a_result_or_a_stated_failure(centre, eyes):
    (centre.folder / f"{SECRET}.png").write_text("broken")
    (centre.folder / "stack").mkdir()
    for number in (1, 2, 3, 5):
        Image.new("L", (64, 64)).save(centre.folder / f"stack/{SECRET}{number}.png")
    first = centre.rows[0] | {"patient": "=1+1"}
    centre.rows[2]["path"] = centre.rows[3]["path"]
    centre.rows += [
        first | {"path": f"{SECRET}.png"},
        first | {"path": f"{SECRET}/none.png"},
        first | {"date": "03/04/2021"},
        first | {"um_per_px": "", "date": DATES[1]},
        first | {"path": "stack", "spacing_um": "11.5 3.87 120"},
        write_image(
            centre.folder,
            "black.png",
            np.zeros((640, 640), np.uint8),
            11.5,
            patient="12",
            date="2019-01-01",
        ),
        centre.rows[0],
    ]
    study = centre.run()
    causes = (
        "not a BMP",
        "No such file",
        "ambiguous",
        "no scale",
        "B-scan missing",
        "gradable",
        "duplicate of row 2",
    )
    assert [row["status"] for row in study.scans] == ["ok"] * 5 + ["failed"] * 5 + [
        "not_gradable",
        "failed",
    ]
    for row, line, cause in zip(study.scans[5:], study.problems, causes, strict=True):
        assert cause in row["problem"] and cause in line
    assert SECRET in study.problems[0]
    assert not any(SECRET.encode() in content for content in contents(centre.out).values())
    table = read_rows(centre.out / "measurements.csv")
    assert len({row["scan"] for row in table}) == len(centre.rows)
    assert {row["patient"] for row in table} == {"007", "12", "'=1+1"}

    # Another eye is not aligned, and a blank first scan is no baseline.
    assert "vessels do not match" in study.scans[2]["review"]
    assert [row["status"] for row in read_rows(centre.out / "change.csv", date=DATES[2])] == [
        "not_aligned"
    ]
    assert study.scans[4]["baseline"] == study.scans[3]["scan"]


def test_every_column_is_in_the_dictionary(scanned):
    described = read_rows(scanned.out / "dictionary.csv")
    for table in {path.name for path in scanned.out.glob("*.csv")} - {"dictionary.csv"}:
        columns = [row["column"] for row in described if row["table"] == table and row["meaning"]]
        assert list(read_rows(scanned.out / table)[0]) == columns


def test_a_study_and_a_batch_do_not_overwrite_each_other(centre, tmp_path):
    path, options = centre.folder / centre.rows[0]["path"], FleckOptions(um_per_px=11.5)
    with pytest.raises(RetinaError, match="holds a study"):
        analyse_batch(path, centre.out, options)
    analyse_batch(path, tmp_path / "batch", options)
    with pytest.raises(RetinaError, match="not ours"):
        run_study(centre.folder / "study.csv", tmp_path / "batch")
