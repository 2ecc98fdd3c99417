"""Fused rollouts, held to the general loop."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import gridplay
from gridplay.learners import NetworkPolicy
from gridplay.rollouts import fused

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

SNAKE = {"size": 4, "observation": "centred", "hunger_limit": 7}
TETRIS = {"height": 5, "observation": "afterstates", "max_episode_steps": 9}
GOMOKU = {"size": 4, "connect": 3, "opponent": None}
TASKS = {
    "gridplay/Snake-v0": ("snake", {"preset": "raw", "env": SNAKE}),
    "gridplay/Tetris-v0": ("tetris", {"env": TETRIS}),
    "gridplay/Gomoku-v0": ("gomoku", {"env": GOMOKU, "strength_games": 0}),
}
ARRAYS = ("valid", "actions", "rewards", "players", "terminated", "truncated", "cut", "masks")
ARRAYS += ("observations", "next_observations", "next_masks", "next_players", "bootstrap_masks")


class InTheLoop(NetworkPolicy):
    def act(self, turn):
        return super().act(turn)


def agent_for(name):
    game, settings = TASKS[name]
    agent = gridplay.train(game, steps=1, num_envs=2, **settings).policy.agent
    torch.manual_seed(0)
    for weights in agent.actor.parameters():
        weights.data.normal_(std=0.2)
    return agent


def envs_of(name):
    return gym.make_vec(name, 7, **TASKS[name][1]["env"])


def assert_same(first, second):
    for name in ARRAYS:
        np.testing.assert_array_equal(
            getattr(first, name), getattr(second, name), name, strict=True
        )
    assert first.episodes == second.episodes


@pytest.mark.parametrize("name", TASKS)
def test_it_gives_the_loops_episodes_on_any_number_of_cores(name, monkeypatch):
    agent, calls = agent_for(name), []
    play = fused._play
    monkeypatch.setattr(fused, "_play", lambda *args: calls.append(1) or play(*args))
    monkeypatch.setattr(fused, "_STEPS_A_THREAD", 1)
    monkeypatch.setattr(fused, "_MOST_STEPS", 50)
    for cores, greedy in ((1, False), (3, False), (2, True)):
        monkeypatch.setattr(fused, "available_cores", lambda cores=cores: cores)
        quick, plain = envs_of(name), envs_of(name)
        for length in ({"steps": 20, "seed": 3}, {"steps": 1}, {"episodes": 11}, {"steps": 9}):
            expected = gridplay.rollout(plain, InTheLoop(agent, greedy), **length)
            assert not calls
            assert_same(gridplay.rollout(quick, NetworkPolicy(agent, greedy), **length), expected)
            assert len(calls) >= cores
            calls.clear()
        # The loop goes on from where the kernel stopped.
        assert_same(*(gridplay.rollout(envs, "random", steps=12) for envs in (quick, plain)))


def test_a_policy_that_was_changed_plays_as_it_was_changed():
    policy = NetworkPolicy(agent_for("gridplay/Tetris-v0"))
    policy.scores = lambda observations, masks: -np.indices(masks.shape)[1]
    assert not gridplay.rollout(envs_of("gridplay/Tetris-v0"), policy, steps=1).actions.any()


@pytest.mark.parametrize("length", [{"deaths": 9}, {"steps": 9001}])
def test_a_score_per_life_is_the_loops(length):
    agent = agent_for("gridplay/Tetris-v0")
    quick, plain = (
        gridplay.evaluate("tetris", kind(agent), env=TETRIS | {"max_episode_steps": 30}, **length)
        for kind in (NetworkPolicy, InTheLoop)
    )
    assert (quick.scores, quick.steps, quick.ends) == (plain.scores, plain.steps, plain.ends)
