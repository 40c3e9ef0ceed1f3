import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tf_retina import run_demo

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="package")
def browser():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("no Chromium on PATH or in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    return run_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture
def open_page(browser):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 2600}), []
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))

    def open_page(path):
        page.goto(path.as_uri())
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield open_page
    page.close()
    assert not faults
