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

expect.set_options(timeout=30_000)  # a policy may have to compile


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


def on_screen(page, row, column):
    page.locator(".board").scroll_into_view_if_needed()
    where = """([x, y]) => {
        const toScreen = document.querySelector(".board").getScreenCTM();
        const point = new DOMPoint(x, y).matrixTransform(toScreen);
        return [point.x, point.y];
    }"""
    return page.evaluate(where, [100 * column, 100 * row])


def touch(page, row, column):
    """A tap or a click on a cell."""
    (page.touchscreen.tap if page.is_phone else page.mouse.click)(*on_screen(page, row, column))


def drag(page, first, last):
    """A finger, from one cell to another."""
    session = page.context.new_cdp_session(page)
    (x, y), (right, down) = on_screen(page, *first), on_screen(page, *last)
    for step in range(6):
        point = {"x": x + (right - x) * step / 5, "y": y + (down - y) * step / 5}
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def press(page, key, label):
    """A key, or on a phone its button."""
    button = page.get_by_role("button", name=label, exact=True)
    button.tap() if page.is_phone else page.keyboard.press(key)


def test_gomoku_with_a_refusal_a_reload_a_hint_undo_and_a_saved_replay(page, start):
    server = start("gomoku greedy --hint greedy --env size=9")
    touch(page, 4, 3)
    played(page, 2)
    page.wait_for_timeout(600)
    touch(page, 4, 3)
    expect(page.locator("#status")).to_have_text("d5 is not allowed: a stone stands there.")
    page.reload()
    played(page, 2)
    press(page, "h", "Hint")
    expect(page.locator("#status")).to_contain_text("(hint: ")
    rings = page.locator("ellipse[stroke='#009e73']")
    if not page.is_phone:
        page.mouse.move(*on_screen(page, 8, 8))
        expect(page.locator("#status")).to_contain_text("i9")
    expect(rings).to_have_count(2)
    touch(page, 0, 0)
    played(page, 4)
    press(page, "u", "Undo")
    played(page, 2)
    expect(page.locator("#log li")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save replay").click()
    assert json.loads(download.value.path().read_text())["actions"][0] == 4 * 9 + 3
    press(page, "n", "New game")  # a question that no one answers is dismissed
    page.reload()
    played(page, 2)
    page.on("dialog", lambda dialog: dialog.accept())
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
    touch(page, 15, 12)  # beside the well
    if page.is_phone:
        drag(page, (5, 1), (5, 9))
        expect(page.locator("#status")).to_have_text(re.compile("Your move: [g-j]"))
        touch(page, 5, 7)
    else:
        for _ in range(5):  # as when it is held
            page.keyboard.down("ArrowDown")
    played(page, 2)
    page.wait_for_timeout(500)
    played(page, 2)


def test_quick_keys_are_all_played_and_in_order(page, start):
    start("tetris_modern --env sequence=OOOOTIO")
    for moves in (["Left"] * 4, ["Left"] * 4, ["Right"] * 9, ["Hold"]):
        for label in [*moves, "Drop"]:
            press(page, {"Hold": "c", "Drop": "Space"}.get(label, f"Arrow{label}"), label)
    played(page, 4)
    expect(page.locator("#log li")).to_have_text(["T at d0", "O at i0", "O at a0", "O at a0"])


def test_modern_tetris_by_its_own_keys_falls_by_the_clock(page, start):
    start("tetris_modern --speed 30 --env actions=keys sequence=I")
    press(page, "ArrowUp", "Turn")
    press(page, "Space", "Drop")
    expect(page.locator("figcaption")).to_contain_text("piece 3")
    press(page, "p", "Pause")
    expect(page.locator("#status")).to_have_text("Your move")


def test_a_battle_against_the_expert(page, start):
    start("tetris_versus")
    for moves in (2, 4):
        press(page, "Space", "Drop")
        played(page, moves)
    expect(page.locator("#log li").first).to_contain_text("Orange")


def test_a_double_click_is_one_move(page, start):
    start("gomoku human --env size=7")
    page.mouse.dblclick(*on_screen(page, 3, 3))
    played(page, 1)
    page.wait_for_timeout(300)
    expect(page.locator("#status")).not_to_contain_text("not allowed")


@pytest.mark.parametrize("lost", ["request", "answer"])
def test_a_dropped_request_is_made_again_and_counts_once(page, start, lost):
    def drop(route):
        if json.loads(route.request.post_data).get("key") != "space" or dropped:
            return route.continue_()
        dropped.append(lost == "answer" and route.fetch())
        return route.abort()

    start("tetris")
    dropped, page.may_fail = [], True
    page.route("**/input", drop)
    for _ in range(2):
        press(page, "Space", "Drop")
    played(page, 2)
    page.wait_for_timeout(700)
    played(page, 2)
    assert dropped


def test_save_gives_the_format_that_was_asked_for(page, start):
    start("gomoku human --replay-format sgf")
    touch(page, 7, 7)
    played(page, 1)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save replay").click()
    assert download.value.suggested_filename == "gomoku-0.sgf"
    assert ";B[hh]" in download.value.path().read_text()


def test_2048_has_tiles_that_can_be_read(page, start):
    start(f"game2048 --import {ROOT / 'examples' / 'game_2048.py'}")
    expect(page.locator(".board text[fill='#16181c']")).to_have_text([re.compile("[24]")] * 2)
    drag(page, (1, 3), (1, 0)) if page.is_phone else page.keyboard.press("ArrowLeft")
    expect(page.locator("#log")).to_have_text("left")


@pytest.mark.parametrize("size", [(375, 667), (667, 375)], ids=["upright", "sideways"])
@pytest.mark.parametrize("game", ["tetris", "wargame human"])
def test_on_a_phone_the_board_fits_and_stays_still(page, start, game, size):
    if not page.is_phone:
        pytest.skip("a phone's layout")
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    start(game)
    before = page.locator(".board").bounding_box()
    for moves in range(1, 4):
        page.keyboard.press("Space")
        played(page, moves)
        assert page.locator(".board").bounding_box() == before
    for box in filter(None, [before, page.locator("#pad").bounding_box()]):
        assert box["x"] + box["width"] <= size[0]
        assert box["y"] + box["height"] <= size[1]


def test_snake_runs_by_the_clock(page, start):
    start("snake --speed 20 --env size=8")
    press(page, "ArrowUp", "Up")
    expect(page.locator("figcaption b")).to_contain_text("hit wall")
    expect(page.locator("#log li")).to_have_text(["up"] * 5)


def test_snake_makes_two_quick_turns_in_order_and_can_be_paused(page, start):
    start("snake --speed 2")
    if page.is_phone:
        drag(page, (9, 7), (3, 7))
    else:
        page.keyboard.press("ArrowUp")
    press(page, "ArrowLeft", "Left")
    press(page, "ArrowDown", "Down")
    played(page, 3)
    press(page, "Space", "Pause")
    expect(page.locator("#status")).to_have_text("Your move")
    assert page.locator("#log li").all_text_contents()[::-1][:3] == ["up", "left", "down"]
    expect(page.locator("details")).to_contain_text("starves")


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
    expect(page.locator("#log")).to_contain_text("attacks the infantry on c1: deals 4, takes 3")
    page.wait_for_timeout(600)  # or it would be the second of a double click
    touch(page, 0, 2)
    expect(page.locator("#forecasts")).to_contain_text("Attacking the infantry on b1")


def test_a_users_game_stays_alive_while_its_policy_thinks(page, start):
    waits = "    while not os.path.exists('go'):\n        time.sleep(0.01)\n    return 0\n"
    Path("slow.py").write_text(f"import os, time\ndef act(state):\n{waits}")
    start(f"connect_four py:slow.act --import {ROOT / 'examples' / 'own_game.py'}")
    expect(page.locator("details")).to_contain_text("Drop a disc into a column")
    touch(page, 3, 3)
    expect(page.locator("#status")).to_have_text("Thinking...")
    expect(page.locator("#log")).to_have_text("Blue d")
    touch(page, 3, 1)
    expect(page.locator("#status")).to_contain_text("Not taken: it was not your move.")
    page.reload()
    expect(page.locator("#log")).to_have_text("Blue d")
    Path("go").touch()
    played(page, 2)


def test_a_game_without_cells_has_a_button_for_each_move(page, start):
    start(f"nim human --import {ROOT / 'tests' / 'toys.py'}")
    page.locator("#moves button").nth(1).click()
    expect(page.locator("#log")).to_have_text("Blue 1")
