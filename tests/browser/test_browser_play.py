"""`gridplay play --web`, as a person would use it."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import ROOT

expect.set_options(timeout=60_000)  # a policy may have to compile


@pytest.fixture
def start(page):
    servers = []

    def start(arguments):
        command = [sys.executable, "-m", "gridplay.scripts", "play", *shlex.split(arguments)]
        flags = ["--web", "--port", "0", "--seed", "0"]
        servers.append(subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True))
        page.goto(re.search(r"http://\S+", servers[-1].stdout.readline())[0])
        played(page, 0)
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def played(page, moves):
    expect(page.locator(f"body[data-moves='{moves}'][data-busy=false]")).to_be_attached()


def touch(page, row, column):
    """A tap or a click on a cell."""
    page.locator(".board").scroll_into_view_if_needed()
    where = """([x, y]) => {
        const toScreen = document.querySelector(".board").getScreenCTM();
        const point = new DOMPoint(x, y).matrixTransform(toScreen);
        return [point.x, point.y];
    }"""
    x, y = page.evaluate(where, [100 * column, 100 * row])
    (page.touchscreen.tap if page.is_phone else page.mouse.click)(x, y)


def press(page, key, label):
    """A key, or on a phone its button."""
    page.get_by_role("button", name=label).tap() if page.is_phone else page.keyboard.press(key)


def test_gomoku_with_a_refusal_a_reload_a_hint_undo_and_a_saved_replay(page, start):
    server = start("gomoku greedy --hint greedy --env size=9")
    touch(page, 4, 3)
    played(page, 2)
    touch(page, 4, 3)
    expect(page.locator("#status")).to_have_text("d5 is not allowed: a stone stands there.")
    page.reload()
    played(page, 2)
    press(page, "h", "Hint")
    expect(page.locator("#status")).to_contain_text("(hint: ")
    touch(page, 0, 0)
    played(page, 4)
    press(page, "u", "Undo")
    played(page, 2)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save replay").click()
    assert json.loads(download.value.path().read_text())["actions"][0] == 4 * 9 + 3
    press(page, "n", "New game")
    played(page, 0)
    touch(page, 4, 4)
    played(page, 2)
    page.get_by_role("button", name="Quit").click()
    expect(page.locator("#status")).to_have_text("The server has stopped.")
    assert server.wait(30) == 0


def test_tetris(page, start):
    start("tetris")
    press(page, "ArrowUp", "Turn")
    for _ in range(9):
        press(page, "ArrowLeft", "Left")
    press(page, "Space", "Drop")
    played(page, 1)
    expect(page.locator("#log")).to_contain_text(" at a")
    touch(page, 5, 7)
    played(page, 2)


def test_snake_runs_by_the_clock(page, start):
    start("snake --speed 20 --env size=8")
    press(page, "ArrowUp", "Up")
    expect(page.locator("figcaption b")).to_contain_text("hit wall")
    expect(page.locator("#log li")).to_have_text(["up"] * 5)


def test_jiaqi_tells_a_capture(page, start):
    Path("start.txt").write_text("\n".join(["XO...", "X...", "O....", *["....", "....."] * 3]))
    start("jiaqi random --position start.txt")
    touch(page, 0, 4)
    played(page, 2)
    expect(page.locator("#log")).to_contain_text("e1, taking c1 by sandwich and a3 by gun")


def test_the_wargame_forecasts_an_attack(page, start):
    rows = ".x1 . .o1 . f . .\n" + "~..t...\n" + ".......\n" * 3
    Path("start.txt").write_text(f"x1: infantry\no1: infantry\n{rows}")
    start("wargame human --env scenario=duel --position start.txt")
    touch(page, 0, 1)
    expect(page.locator("#forecasts")).to_contain_text("deals 4 of its 10, and takes 3")
    touch(page, 0, 2)
    expect(page.locator("#log")).to_contain_text("attacks c1: deals 4, takes 3")
    touch(page, 0, 2)
    expect(page.locator("#forecasts")).to_contain_text("Attacking the infantry on b1")


def test_a_users_game_stays_alive_while_its_policy_thinks(page, start):
    waits = "    while not os.path.exists('go'):\n        time.sleep(0.01)\n    return 0\n"
    Path("slow.py").write_text(f"import os, time\ndef act(state):\n{waits}")
    start(f"connect_four py:slow.act --import {ROOT / 'examples' / 'own_game.py'}")
    expect(page.locator("details")).to_contain_text("Drop a disc into a column")
    touch(page, 3, 3)
    expect(page.locator("#status")).to_have_text("Thinking...")
    page.reload()
    expect(page.locator("#log")).to_have_text("Blue d")
    Path("go").touch()
    played(page, 2)


def test_a_game_without_cells_has_a_button_for_each_move(page, start):
    start(f"nim human --import {ROOT / 'tests' / 'toys.py'}")
    page.locator("#moves button").nth(1).click()
    expect(page.locator("#log")).to_have_text("Blue 1")
