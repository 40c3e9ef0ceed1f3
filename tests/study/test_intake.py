from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image

from tests.exports import raster_mm, write_heyex, write_stack
from tf_retina import StudyOptions, check_study
from tf_retina.cli.main import main
from tf_retina.study.intake import read_visits


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("faf").mkdir()
    for level, name in enumerate(("a", "b")):
        Image.new("L", (256, 256), 100 + level).save(f"faf/{name}.png")


def read(name, **options):
    visits = read_visits(Path(name), StudyOptions(**options))
    return [(v.name, v.date, v.options().um_per_px, v.entry.path(), v.problems) for v in visits]


EXPECTED = [
    ("007_OD_2021-03-25_flecks", date(2021, 3, 25), 11.5, Path("faf/a.png"), ()),
    ("7_OS_2022-04-03_flecks", date(2022, 4, 3), 5.7, Path("faf/b.png"), ()),
]


@pytest.mark.parametrize("folder", ["", "C:\\Reading centre\\Study 1\\", "\\\\server\\share\\"])
def test_a_manifest_as_a_european_spreadsheet_saves_it(folder):
    text = (
        "Visits;;;;\r\n;;;;\r\nPath;Patient;Eye;Date;um per px\r\n"
        f"{folder}faf\\a.png;007;right;25.03.2021;11,5\r\n;;;;\r\n{folder}faf\\b.png;7;L;03.04.2022;5,7\r\n"
    )
    Path("m.csv").write_text(text, encoding="utf-8-sig")
    assert read("m.csv") == EXPECTED


def test_a_workbook_with_real_dates_and_a_patient_number_shown_with_zeros():
    sheet = (workbook := openpyxl.Workbook()).active
    sheet.append(["path", "patient", "eye", "date", "um_per_px"])
    sheet.append(["faf/a.png", 7, "R", datetime(2021, 3, 25)])
    sheet.append(["faf/b.png", 7, "OS", datetime(2022, 4, 3, 9, 30), 5.7])
    sheet["B2"].number_format = "000"
    workbook.save("m.xlsx")
    assert read("m.xlsx", um_per_px=11.5) == EXPECTED


def test_a_dry_run_lists_every_problem_at_once_and_writes_nothing(capsys):
    Path("m.csv").write_text(
        "path,patient,eye,date,um_per_px\n"
        "faf/a.png,007,R,2021-03-25,11.5\n"
        "faf/c.png,,both,03/04/2021,11.5\n"
        "faf/b.png,1,R,2021-03-25,\n"
        "faf/a.png,7,R,2022-03-25,11.5\n"
        "faf/b.png,007,R,2021-03-25,11.5\n"
    )
    expected = [
        *(
            "3: faf/c.png: No such",
            "3: patient is empty",
            "3: eye is 'both'",
            "3: date '03/04/2021' is ambiguous",
        ),
        *("4: faf/b.png: no scale", "5: patient 7 may be 007", "5: the same scan as in row 2"),
        "6: a second scan of the visit in row 2",
    ]
    assert main(["study", "m.csv", "--dry_run", "--out=out"]) == 1
    for line, text in zip(capsys.readouterr().err.splitlines(), expected, strict=True):
        assert f"m.csv, row {text}" in line.replace("\\", "/")
    assert not Path("out").exists()
    assert not any("date" in line for line in check_study("m.csv", StudyOptions(date_order="dmy")))


@pytest.mark.parametrize("name", ["m.csv", "m.xlsx"])
def test_a_draft_has_what_the_names_say_and_leaves_the_rest(name):
    bscans = np.zeros((5, 200, 128), np.uint8)
    write_stack(Path("in/007/20210325/OS"), bscans)
    write_heyex(Path("in/Patient 12/2022-01-05 right"), bscans, raster_mm(range(5), 128))
    for file in ("P-3_OD_2020.02.29.png", "P-3_R_L_03-04-2021.png"):
        Image.new("L", (64, 64)).save(f"in/{file}")
    assert main(["manifest", "in", f"--out={name}"]) == 0
    assert [
        (v.patient, v.eye, str(v.date), v.task) for v in read_visits(Path(name), StudyOptions())
    ] == [
        ("P-3", "OD", "2020-02-29", "flecks"),
        ("P-3", None, "None", "flecks"),
        ("007", "OS", "2021-03-25", "ez"),
        ("Patient_12", "OD", "2022-01-05", "ez"),
    ]
    assert main(["manifest", "in", f"--out={name}"]) == 1
