"""The public names, their signatures, and the attributes of what they return."""

import inspect
import json
from functools import reduce
from pathlib import Path

import gymnasium as gym
import pettingzoo
import pytest

import gridplay
import gridplay.sb3

PINNED = json.loads((Path(__file__).parents[1] / "fixtures/released/names.json").read_text())


def find(name):
    return reduce(getattr, name.split("."), gridplay)


def lacks(value, kind):
    return [name for name in PINNED["attributes"][kind].split() if not hasattr(value, name)]


def assert_extends(function, pinned):
    names = {}
    exec(f"def released{pinned}: pass", names)
    old, new = (inspect.signature(each).parameters for each in (names["released"], function))
    for place, (name, was) in enumerate(old.items()):
        assert new[name].kind == was.kind, name
        assert was.default is was.empty or new[name].default is not was.empty, name
        assert was.kind > was.POSITIONAL_OR_KEYWORD or list(new).index(name) == place, name
    for added in (new[name] for name in new.keys() - old.keys()):
        is_variadic = added.kind in (added.VAR_POSITIONAL, added.VAR_KEYWORD)
        assert is_variadic or added.default is not added.empty, added.name


def test_names():
    assert set(gridplay.__all__) >= set(PINNED["all"].split())
    assert "NativeVecEnv" in gridplay.sb3.__all__
    assert issubclass(gridplay.UsageError, ValueError)
    assert isinstance(gridplay.__version__, str)


@pytest.mark.parametrize("name", PINNED["signatures"])
def test_signature(name):
    assert_extends(find(name), PINNED["signatures"][name])


def test_what_a_subclass_inherits():
    assert {name: find(name) for name in PINNED["defaults"]} == PINNED["defaults"]


@pytest.mark.parametrize("name", ["Tetris", "Snake", "Gomoku", "Jiaqi", "Wargame"])
def test_env_ids(name):
    env_id = f"gridplay/{name}-v0"
    assert gym.make(f"gridplay:{env_id}").spec.id == env_id
    assert gym.make_vec(env_id, 2).num_envs == 2
    if name not in ("Tetris", "Snake"):
        assert pettingzoo.make("aec", env_id).possible_agents == ["player_0", "player_1"]


def test_a_game_and_its_state():
    game = gridplay.make_game("gomoku")
    assert not lacks(game, "Game")
    assert not lacks(game.new_state(), "State")


def test_a_policy_its_turn_and_its_evaluation():
    class First(gridplay.Policy):
        def act(self, turn):
            assert not lacks(turn, "Turn")
            return turn.masks.argmax(1)

    episodes = []
    result = gridplay.evaluate("tetris", First(), 1, on_episode=episodes.append)
    assert not lacks(First(), "Policy")
    assert not lacks(result, "Evaluation")
    assert not lacks(episodes[0], "Episode")


def test_a_rollout():
    rollout = gridplay.rollout(gym.make_vec("gridplay/Tetris-v0", 2), "random", episodes=2, seed=0)
    assert not lacks(rollout, "Rollout")
    assert not lacks(rollout.episodes[0], "Episode")


def test_an_arenas_result():
    env = {"size": 3, "connect": 3}
    result = gridplay.arena("gomoku", ["random", "greedy"], 2, env=env, workers=0)
    assert not lacks(result, "ArenaResult")
    assert not lacks(result.policies[0], "Standing")
    assert not lacks(result.pairs[0], "Pair")
    assert not lacks(result.games[0], "Match")


def test_a_run_and_its_updates():
    updates = []
    run = gridplay.train("CartPole-v1", steps=1, hidden=2, on_update=updates.append)
    assert not lacks(run, "Run")
    assert not lacks(updates[0], "Update")
    assert isinstance(run.policy, gridplay.Policy)


def test_a_standalone_policy():
    policy = gridplay.make_policy("random", gym.make("gridplay/Tetris-v0"))
    assert_extends(policy, "(observation, info=None)")
