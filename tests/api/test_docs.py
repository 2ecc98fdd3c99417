"""The manual's code samples and the examples run."""

import json
import re
import runpy
from pathlib import Path

import pytest

import gridplay
from gridplay.policies.registry import policy_sources
from helpers import BUILT_IN, PAGES, ROOT, run_python, samples

TUTORIALS = ROOT / "docs" / "tutorials"


def run_samples(page):
    names = {"__name__": "sample"}
    for sample in samples(page):
        exec(sample, names)
    return names


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if samples(page) and page.parent != TUTORIALS],
    ids=lambda page: page.name,
)
def test_a_pages_samples_run_and_print(page, capsys, forgetting_learners):
    run_samples(page)
    assert capsys.readouterr().out


def test_the_first_agent_plays_well_and_has_learned_that_holes_are_bad():
    names = run_samples(TUTORIALS / "first-agent.md")
    means, worth = names["means"], names["worth"]
    assert means["random"] < 1 and means["runs/first"] > means["dt10"] / 3
    assert max(worth[name] for name in ("holes", "rows with holes", "landing height")) < 0


@pytest.mark.slow
def test_the_changed_algorithm_compares_as_its_tutorial_says(forgetting_learners):
    scores = run_samples(TUTORIALS / "change-an-algorithm.md")["scores"]
    assert sum(scores["ppo"]) < sum(scores["unclipped"]) > sum(scores["wide clip"])
    clipped, unclipped = (
        gridplay.open_run(f"runs/clip/{algo}-0").metrics("train/kl")["value"].mean()
        for algo in ("ppo", "unclipped")
    )
    assert unclipped > 1.5 * clipped


@pytest.mark.slow
def test_the_added_game_passes_the_check_and_its_agent_beats_a_search():
    """In a process of its own, since a game stays registered."""
    code = samples(TUTORIALS / "add-a-game.md")
    Path("domineering.py").write_text("".join(code[:3]))
    script = "\n".join(["from domineering import *", *code[3:], "print(result.pairs[0].score)"])
    assert float(run_python("-c", script).split()[-1]) > 0.55
    check = ["check", "domineering", "--import", "domineering.py", "--json"]
    assert json.loads(run_python("-m", "gridplay.scripts", *check))["fault"] is None


def headings(page, level="+"):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    return re.findall(rf"^#{level} (.+)", prose, re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            words = [re.sub(r"[^\w -]", "", text.lower()) for text in headings(target)]
            assert anchor in [text.replace(" ", "-") for text in words], f"{file}#{anchor}"


@pytest.mark.parametrize("game", BUILT_IN)
def test_a_games_page_has_the_one_shape_and_names_all_that_it_offers(game):
    page = ROOT / "docs" / "reference" / f"{game}.md"
    shape = "Options, Rules, Action, Observation, Reward and ending, Position, Policies"
    assert ", ".join(headings(page, "#")) == shape
    made, text = gridplay.make_game(game), page.read_text("utf-8")
    for name in (
        *made.declared(),
        *made.ends.values(),
        *made.observation_spaces,
        *policy_sources(type(made)),
    ):
        assert re.search(f'`"?{name}"?`', text), name


@pytest.mark.slow
def test_the_notebook_trains_an_agent_and_shows_a_tree(capsys):
    names = {}
    for cell in json.loads((ROOT / "examples" / "tour.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["run"]._repr_png_().startswith(b"\x89PNG")
    assert names["evaluation"].mean > 5
    assert "| | cut: " in capsys.readouterr().out


def test_every_public_name_has_a_docstring_for_the_reference():
    assert [name for name in gridplay.__all__ if not getattr(gridplay, name).__doc__] == []


def run_example(name):
    return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_the_quick_start_learns():
    assert run_example("quick_start.py")["result"].mean > 200


@pytest.mark.slow
def test_a_users_own_trainer_learns():
    assert run_example("own_trainer.py")["result"].mean > 200


def test_a_users_own_agent_enters_the_arena_by_name(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    result = gridplay.arena("gomoku", ["py:own_agent.act", "random"], env={"size": 3, "connect": 3})
    assert result.pairs[0].score > 0.75
    assert run_example("own_agent.py")["result"].games[0].actions == result.games[0].actions


def test_a_users_own_game_gets_the_adapters_searches_and_trainer():
    script = f"""
import runpy, pettingzoo, pettingzoo.test
names = runpy.run_path({str(ROOT / "examples" / "own_game.py")!r}, run_name="__main__")
pettingzoo.test.api_test(pettingzoo.make("aec", names["ENV_ID"]))
print(*(pair.score for pair in names["result"].pairs[:2]))
"""
    random_against_trained, random_against_search = map(
        float, run_python("-c", script).split()[-2:]
    )
    assert max(random_against_trained, random_against_search) < 0.3


@pytest.mark.slow
def test_a_users_own_game_plays_alike_when_compiled_and_an_edit_takes_effect():
    plain = (ROOT / "examples" / "own_game.py").read_text()
    compiled = plain.replace("\n@dataclass", "\n@gridplay.compiled")
    compiled = compiled.replace("class Discs", "@gridplay.compiled\nclass Discs")
    script = """
import logging, sys, gridplay, mine
logging.basicConfig(level=logging.INFO, stream=sys.stdout)
state = mine.ConnectFour().new_state().result(0)
print(gridplay.evaluate("connect_four", sys.argv[1], 6).steps, state.observe().sum())
"""
    outputs = []
    for source, policy in (
        (plain, "mcts:simulations=9"),
        (compiled, "mcts:simulations=9"),
        (compiled.replace(">= 3", ">= 0"), "random"),
    ):
        Path("mine.py").write_text(source)
        outputs.append(run_python("-B", "-c", script, policy))
    assert ["compiling simulate" in output for output in outputs[:2]] == [False, True]
    assert outputs[0].splitlines()[-1] == outputs[1].splitlines()[-1]
    assert outputs[2].splitlines()[-1] == "[1, 1, 1, 1, 1, 1] 1"
