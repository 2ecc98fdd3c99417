"""Real Chromium, at a desktop's width and at a phone's. Any error in its console fails a test."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from helpers import ROOT

SCREENSHOTS = ROOT / "runs" / "screenshots"
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if program is None:
        pytest.fail("install Chromium, or set CHROMIUM to its path")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback])


@pytest.fixture(params=SCREENS)
def page(browser, request):
    context, errors = browser.new_context(**SCREENS[request.param]), []
    page = context.new_page()
    page.is_phone = request.param == "phone"
    page.on("pageerror", errors.append)
    page.may_fail = False  # a test that drops a request sets it

    def note(message):
        if message.type == "error" and not (page.may_fail and "net::" in message.text):
            errors.append(message.text)

    page.on("console", note)
    own = ("file:", "data:", "http://127.0.0.1:")
    page.on("request", lambda asked: asked.url.startswith(own) or errors.append(asked.url))
    yield page
    SCREENSHOTS.mkdir(parents=True, exist_ok=True)
    page.screenshot(path=SCREENSHOTS / f"{request.node.name}.png", full_page=True)
    width = page.evaluate("document.documentElement.scrollWidth")
    room = page.viewport_size["width"]
    context.close()
    assert not errors
    assert width <= room
