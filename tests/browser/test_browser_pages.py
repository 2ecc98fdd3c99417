"""The pages that `--html` writes."""

import re
import shlex
from pathlib import Path

import pytest
from playwright.sync_api import expect

from gridplay.scripts.main import main
from helpers import FIXTURES

CLIPPED = """(selector) => [...document.querySelectorAll(selector)]
    .filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.className)"""
HOSTILE = "<img src=x onerror=alert(1)>"


def visit(page, command):
    assert main([*shlex.split(command), "--html", "page.html"]) == 0
    page.goto(Path("page.html").absolute().as_uri())


def test_a_replay_is_scrubbed(page):
    visit(page, f"watch {FIXTURES / 'replay-1.json'}")
    expect(page.locator("figcaption b")).to_have_text("Black to move")
    page.get_by_role("slider").fill("4")
    expect(page.locator("figcaption")).to_contain_text("last: White b2")
    page.get_by_label("Back").click()
    expect(page.locator("output")).to_have_text("move 3")
    for key in ("ArrowLeft", "Space"):  # the button that was clicked does not keep them
        page.keyboard.press(key)
    expect(page.locator("figcaption b")).to_have_text("Black wins (connected)")


@pytest.mark.parametrize(
    "game", ["tetris dt10", "snake bfs", "jiaqi random", "wargame random", "tetris_versus expert"]
)
def test_each_game_is_watched(page, game):
    visit(page, f"watch {game} --frames 30")
    expect(page.locator("output")).to_have_text("move 0")
    page.keyboard.press("End")
    expect(page.locator("output")).to_have_text("move 29")
    expect(page.locator(".notice")).to_contain_text("cut off after 29 moves")


def test_alpha_beta_is_stepped_through_beside_minimax(page):
    position = "--moves b2,a1,c3 --env size=3 connect=3"
    visit(page, f"analyze gomoku alphabeta:depth=2 --compare minimax:depth=2 {position}")
    pruned, whole = (page.locator(".search").nth(place) for place in range(2))
    expect(whole.locator(".outline > div")).to_have_count(1 + 6)
    whole.get_by_label("Unfold all").click()
    expect(whole.locator(".outline > div")).to_have_count(1 + 6 + 6 * 5)
    expect(whole.locator(".unshared").first).to_contain_text("*")
    whole.locator(".outline > div").nth(2).click()
    expect(whole.locator("figcaption")).to_contain_text("last: Black")

    pruned.get_by_label("Start").click()
    expect(pruned.locator(".outline > div")).to_have_count(1)
    pruned.get_by_label("Forward").click()
    expect(pruned.locator(".account")).to_contain_text("searching within [-∞, +∞]. It minimises.")
    pruned.get_by_label("End").click()
    pruned.get_by_label("Unfold all").click()
    expect(pruned.locator("div.cut").first).to_contain_text("not searched")


def test_a_truncated_tree_says_so_and_stars_nothing_that_it_cannot_know(page):
    position = "--moves b2 --tree-size 30 --env size=3 connect=3"
    visit(page, f"analyze gomoku minimax:depth=3 --compare alphabeta:nodes=200 {position}")
    expect(page.locator(".line").first).to_contain_text("→")
    first = page.locator(".search").first
    expect(first.locator(".outline")).to_contain_text("more was searched than is shown")
    expect(first.locator(".unshared")).to_have_count(0)
    rows = first.locator(".outline > div").all_text_contents()[1:]
    values = [float(re.search(r"[-+]\d\.\d+", row)[0]) for row in rows]
    assert values == sorted(values, reverse=True)
    assert page.evaluate(CLIPPED, ".outline, .wide") == []


@pytest.mark.parametrize(
    ("decision", "fact"),
    [
        ("gomoku mcts:simulations=200 --moves d4,e5 --env size=7", "visits"),
        ("gomoku pretrained:simulations=30 --moves d4,e5 --env size=7", "prior"),
        ("wargame expectimax --position start.txt --env scenario=duel", "probability"),
    ],
    ids=["mcts", "guided", "expectimax"],
)
def test_other_searches_show_their_trees(page, decision, fact):
    rows = ".x1 . . .o1 . . .\n" + ".......\n" * 4
    Path("start.txt").write_text(f"x1: infantry\no1: infantry\n{rows}")
    visit(page, f"analyze {decision}")
    page.get_by_role("slider").fill("9")
    expect(page.locator(".chosen")).to_contain_text(fact)


def test_an_arena_leads_to_each_game_and_forfeit_and_names_stay_text(page):
    Path("class").mkdir()
    raises = "class A:\n    def make_move(self, board):\n        raise OSError('</script><b>')"
    Path("class", f"{HOSTILE}.py").write_text(raises)
    Path("class", "typo.py").write_text("def (")
    visit(page, "arena gomoku class greedy random --games 2 --env size=7")
    games = page.locator("#games tbody tr:visible")
    expect(games).to_have_count(12)
    page.get_by_role("link", name="4: raised OSError: </script><b>").click()
    expect(games).to_have_count(4)
    games.get_by_role("link").first.click()
    expect(page.locator("#game .notice")).to_contain_text(f"{HOSTILE} forfeited")
    expect(page.locator("#game pre")).to_contain_text("line 3, in make_move")
    page.locator(".cross a").first.click()
    expect(games).to_have_count(2)
    games.get_by_role("link").first.click()
    expect(page.locator("figcaption")).to_contain_text("set opening: ")
    expect(page.locator("#game")).to_contain_text("No entrant chose it")
    page.get_by_label("End").click()
    expect(page.locator("figcaption b")).to_have_text("Black wins (connected)")
    assert page.locator("img").count() == 0
