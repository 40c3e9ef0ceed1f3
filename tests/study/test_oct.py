import json

import numpy as np
import pytest
from PIL import Image

from tests.exports import write_stack
from tests.studies import DATES, read_rows, write_export, write_manifest
from tf_retina import StudyOptions, check_study, run_study
from tf_retina.analysis.stored import Stored
from tf_retina.io.volumes import read_volume
from tf_retina.measure.ez import measure_ez
from tf_retina.options import EzOptions
from tf_retina.register.visits import Alignment
from tf_retina.simulate.ez_maps import Raster
from tf_retina.simulate.visits import oct_visit

RASTER, SEED = Raster(31, 448, 170, 11.5), 1
LOSS = {"region": "whole", "metric": "ez_loss_area_mm2"}


@pytest.fixture(scope="module")
def visits():
    return [oct_visit(SEED, visit, RASTER, "ring", 200 * visit) for visit in range(2)]


def write(folder, visits, kind):
    rows = []
    for index, visit in enumerate(visits):
        rows.append({"path": f"v{index}", "patient": "p", "eye": "R", "date": DATES[2 * index]})
        if kind == "vessels":
            write_export(folder / f"v{index}", SEED, index, visit, RASTER)
        else:
            write_stack(folder / f"v{index}", visit.volume.bscans)
            rows[-1]["spacing_um"] = "11.5 3.87 170"
    return rows


def run(folder, rows):
    return run_study(
        write_manifest(folder / "s.csv", rows), folder / "out", StudyOptions(workers=1)
    )


@pytest.mark.parametrize(("kind", "within_um"), [("vessels", 12), ("fovea", 250)])
def test_visits_align_and_growth_comes_back(visits, tmp_path, kind, within_um):
    study = run(tmp_path, write(tmp_path, visits, kind))
    assert study.scans[1]["aligned_by"] == kind
    stored = Stored.read(tmp_path / "out/scans" / study.scans[1]["scan"])
    first_um = np.array([RASTER.y_um[0, 0], RASTER.x_um[0, 0]])
    places_um = np.array([[1500.0, 1500], [3500, 1500], [2500, 3500]])
    later_um = Alignment.from_stored(stored.content["alignment"]).to_visit(places_um)
    on_eye = [
        v.sitting.on_eye_um(*(at + first_um).T)
        for v, at in zip(visits, (places_um, later_um), strict=True)
    ]
    assert np.abs(np.subtract(*on_eye)).max() < within_um

    then, now = (np.sum(visit.loss == 255) * 0.023**2 for visit in visits)
    [area] = read_rows(tmp_path / "out/rates.csv", **LOSS)
    [root] = read_rows(tmp_path / "out/rates.csv", region="whole", metric="ez_loss_sqrt_mm")
    assert float(area["per_year"]) == pytest.approx((now - then) / 2, rel=0.15)
    assert float(root["per_year"]) == pytest.approx((now**0.5 - then**0.5) / 2, rel=0.15)
    assert study.scans[1]["new_mm2"] - study.scans[1]["gone_mm2"] == pytest.approx(
        2 * float(area["per_year"]), rel=0.01
    )


def test_intervals_replace_their_bscans_alone(visits, tmp_path, no_model):
    rows = write(tmp_path, visits[:1], "vessels")
    folder = tmp_path / "out/scans" / run(tmp_path, rows).scans[0]["scan"]
    no_model()
    expected = np.array(Image.open(folder / "mask.png"))
    (folder / "intervals.csv").write_text("bscan;first;last\n15;10;19\n")
    expected[15, expected[15] == 255], expected[15, 10:20] = 0, 255
    assert run(tmp_path, rows).scans[0]["corrected"] == "intervals"
    np.testing.assert_array_equal(Image.open(folder / "mask.png"), expected)
    assert run(tmp_path, rows).redone == 0
    rows[0]["mask"] = folder / "automatic_mask.png"
    assert "two corrections" in run(tmp_path, rows).problems[0]


def test_a_stored_result_gives_back_its_geometry(visits, tmp_path):
    [row] = run(tmp_path, write(tmp_path, visits[:1], "vessels")).scans
    stored = Stored.read(tmp_path / "out/scans" / row["scan"])
    np.testing.assert_allclose(
        stored.geometry.bscan_y_um, read_volume(tmp_path / "v0", EzOptions()).bscan_y_um, atol=0.01
    )
    again = [row.value for row in measure_ez(stored.mask(), stored.geometry)]
    assert again == pytest.approx(
        [row["value"] for row in stored.content["measurements"]], rel=0.01, abs=0.01
    )


def test_an_eye_that_disagrees_with_its_file_is_listed_and_marked(visits, tmp_path):
    rows = [write(tmp_path, visits[:1], "vessels")[0] | {"eye": "left"}]
    [problem] = check_study(write_manifest(tmp_path / "s.csv", rows))
    assert "the manifest says OS, and the file OD" in problem
    [row] = run(tmp_path, rows).scans
    stored = json.loads((tmp_path / "out/scans" / row["scan"] / "result.json").read_text())
    assert stored["eye"] == {"value": "OS", "source": "flag"} and row["review_priority"] == 90
    assert read_rows(tmp_path / "out/measurements.csv")[0]["status"] == "eye_differs_from_file"


def test_line_scans_change_in_width(visits, tmp_path):
    rows = []
    for index, visit in enumerate(visits):
        Image.fromarray(visit.volume.bscans[15]).save(tmp_path / f"{index}.png")
        scale = {"spacing_um": "11.5 3.87", "fovea": "224 0"}
        rows.append(
            {"path": f"{index}.png", "patient": "p", "eye": "R", "date": DATES[index], **scale}
        )
    assert run(tmp_path, rows).ok
    rates = read_rows(tmp_path / "out/rates.csv", region="whole")
    assert [row["metric"] for row in rates] == ["ez_loss_width_um", "ez_preserved_width_um"]
    assert float(rates[0]["per_year"]) == -float(rates[1]["per_year"]) > 0
