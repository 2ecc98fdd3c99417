"""The size of a page of 10,000 moves, and how long Chromium takes to show it."""

import os
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from gridplay.scripts.main import main as gridplay

GAMES = ("tetris dt10", "snake perfect --env size=30")


def seconds_to_open(browser: Browser, path: Path) -> float:
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("output:has-text('move 0')")
        return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser, path = playwright.chromium.launch(executable_path=program), Path(folder, "a.html")
        for game in GAMES:
            started = time.perf_counter()
            gridplay(["watch", *game.split(), "--frames", "10001", "--html", str(path)])
            written, size = time.perf_counter() - started, path.stat().st_size / 1e6
            opened = median(seconds_to_open(browser, path) for _ in range(5))
            print(f"{game}: {size:.2f} MB, written in {written:.0f} s, opens in {opened:.2f} s")


if __name__ == "__main__":
    main()
