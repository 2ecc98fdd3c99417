"""All that knows a built-in game lies in that game's folders."""

import ast
import re

import pytest

from helpers import BUILT_IN, ROOT

LAYERS = ["api", "common", "envs", "policies", "rollouts", "evaluation", "trainers", "scripts"]


def games_named_in(source):
    """In names, imports and texts of one word. Prose may give a game as an example."""
    words = set()
    for node in ast.walk(ast.parse(source)):
        for _, value in ast.iter_fields(node):
            if isinstance(value, str) and len(value.split()) == 1:
                words.add(re.sub("[^a-z]", "", value.lower()))
    return {name for name in BUILT_IN if any(name.replace("_", "") in word for word in words)}


def test_shared_source_names_no_game_outside_the_registry():
    named = {
        path.relative_to(ROOT).as_posix(): games
        for layer in LAYERS
        for path in (ROOT / layer).rglob("*.py")
        if set(BUILT_IN).isdisjoint(path.relative_to(ROOT).parts)
        and (games := games_named_in(path.read_text("utf-8")))
    }
    assert named == {"envs/registry.py": set(BUILT_IN)}


@pytest.mark.parametrize(
    "source",
    [
        "game.name == 'gomoku'",
        "isinstance(game, Gomoku)",
        "from ..games.gomoku.rules import MAX_CELLS",
        "gym.make('gridplay/Gomoku-v0')",
    ],
)
def test_each_way_of_naming_a_game_is_seen(source):
    assert games_named_in(f"'As in tetris.'\n{source}") == {"gomoku"}
