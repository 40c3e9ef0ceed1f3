"""A study's pages, in Chromium."""

import json

import numpy as np
from PIL import Image

from tf_retina import compare
from tf_retina.analysis.registration import register_files
from tf_retina.register.views import view_of
from tf_retina.report.study import write_study_pages


def test_from_the_study_to_a_patient_and_a_scan(open_page, demo):
    page = open_page(demo.parent / "study/report.html")
    assert page.locator("#scans tbody tr:visible").count() == 9
    page.fill("#filter", "os 2024")
    page.locator("#scans tbody tr:visible a").first.click()
    assert page.locator(".eye h2").all_inner_texts() == ["Right eye Flecks", "Left eye Flecks"]
    assert (page.locator(".change").count(), page.locator(".trend circle").count()) == (4, 18)
    assert not page.evaluate("document.getAnimations().length")
    page.check("#show-flicker")
    assert page.evaluate("document.getAnimations().length") == 4
    page.locator("figcaption a").first.click()
    assert page.locator(".simulated").count() == 1


def test_a_patient_prints_on_one_page(open_page, demo):
    for patient in "AB":
        page = open_page(demo.parent / f"study/patients/{patient}.html")
        assert page.locator(".trend").count() >= 3
        assert b"/Count 1\n" in page.pdf(format="A4")


def test_the_flicker_shows_vessels_in_one_place(demo):
    study, name = demo.parent / "study", "A_OS_{}_flecks".format
    files = f"scans/{name('2023-03-14')}/picture.jpg", f"eyes/A_OS_flecks/{name('2025-03-25')}.jpg"
    first, later = (view_of(np.asarray(Image.open(study / file))) for file in files)
    seen = first.usable & later.usable
    assert np.corrcoef(first.vessels[seen], later.vessels[seen])[0, 1] > 0.7


def test_the_neediest_of_many_scans_come_first_and_text_stays_text(open_page, demo, tmp_path):
    visit = json.loads((demo.parent / "study/eyes/A_OD_flecks/eye.json").read_text())["visits"][0]
    attack = "<script>console.log(1)</script>"
    scans = [
        visit | {"row": i, "patient": attack, "review_priority": i % 500, "review": attack}
        for i in range(2000)
    ]
    write_study_pages(tmp_path / "report.html", scans, [], [], {})
    page = open_page(tmp_path / "report.html")
    assert page.locator("#scans tbody tr:visible").count() == 100
    assert page.locator("#scans tbody td").nth(0).inner_text() == "499"
    assert page.locator("#scans tbody td").nth(1).inner_text() == attack
    page.click("#more")
    assert page.locator("#scans tbody tr:not([hidden])").count() == 2000


def test_the_pages_of_a_comparison_and_a_registration(open_page, demo, tmp_path):
    study = demo.parent / "study"
    page = open_page(compare(study, study, tmp_path / "same").report)
    assert page.locator("h2").all_inner_texts()[1:3] == ["EZ loss: 3 scans", "Flecks: 6 scans"]
    register_files(*sorted(demo.parent.glob("study_inputs/A_OD*"))[:2], tmp_path / "pair")
    page = open_page(tmp_path / "pair/flicker.html")
    page.check("#only-fixed")
    assert page.locator("img:visible").count() == 1
