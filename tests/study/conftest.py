import shutil

import pytest

from tests.studies import DATES, write_image, write_manifest
from tf_retina import StudyOptions, run_study
from tf_retina.simulate.fundus_view import View
from tf_retina.simulate.visits import fundus_visit


class Centre:
    """A folder with scans, their manifest's rows, and the study's output."""

    def __init__(self, folder, rows):
        self.folder, self.rows, self.out = folder, rows, folder / "out"

    def run(self, **options):
        manifest = write_manifest(self.folder / "study.csv", self.rows)
        return run_study(manifest, self.out, StudyOptions(**{"workers": 1} | options))

    def result(self, row):
        return self.out / "scans/{patient}_OD_{date}_flecks".format(**self.rows[row])


@pytest.fixture(scope="package")
def eyes():
    """Three visits of an eye whose flecks spread, and two of one whose flecks do not."""
    view = View(640, 11.5)
    spreading = [fundus_visit(5, i, view, "fishtail", (0, 1800 + 400 * i)) for i in range(3)]
    return {"007": spreading, "12": [fundus_visit(23, i, view, "dot", (0, 2600)) for i in range(2)]}


@pytest.fixture(scope="package")
def scanned(eyes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("centre")
    rows = [
        write_image(
            folder,
            f"Zelenka{patient}_{i}.png",
            visit.image.pixels,
            11.5,
            patient=patient,
            date=DATES[i],
        )
        for patient, visits in eyes.items()
        for i, visit in enumerate(visits)
    ]
    (centre := Centre(folder, rows)).run()
    return centre


@pytest.fixture
def centre(scanned, tmp_path):
    """A copy of the study, already run."""
    copy = Centre(shutil.copytree(scanned.folder, tmp_path / "c"), [*map(dict, scanned.rows)])
    copy.run()
    return copy


@pytest.fixture
def no_model(monkeypatch):
    def refuse():
        monkeypatch.setattr(
            "tf_retina.predict.litert.LiteRtModel.run", lambda *_: pytest.fail("ran")
        )

    return refuse
