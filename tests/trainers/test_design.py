"""The network and the settings that a run gets for what it observes."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from safetensors.numpy import load_file

import gridplay
from gridplay import UsageError

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

BRIEFLY = {"steps": 1, "num_envs": 2}
SPACES = {
    "bits": (spaces.MultiBinary((2, 3)), ()),
    "planes": (spaces.Box(0, 1, (3, 3, 2), bool), ()),
    "whole": (spaces.Box(0, 1, (5,), np.int64), ()),
    "one": (spaces.Discrete(300, start=-3), (300,)),
    "several": (spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 0], [0, -1]]), (2, 3, 4, 5)),
    "keyed": (spaces.Dict(a=spaces.Discrete(3), b=spaces.MultiDiscrete([4, 2])), (3, 4, 2)),
    "mixed": (spaces.Tuple([spaces.Discrete(3), spaces.MultiBinary(4)]), ()),
}


class Cue(gym.Env):
    """It shows one of two observations, and pays for saying which."""

    action_space = spaces.Discrete(2)

    def __init__(self, kind):
        self.observation_space = space = SPACES[kind][0]
        space.seed(1)
        self.cues = space.sample(), space.sample()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer = self.np_random.integers(2)
        return self.cues[self.answer], {}

    def step(self, action):
        return self.cues[0], float(action == self.answer), True, False, {}


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
@pytest.mark.parametrize("kind", SPACES)
def test_a_binary_or_categorical_env_is_learned_by_a_sparse_layer(kind, algo, register):
    name = register("Cue-v0", Cue, kind=kind)
    own = {"learning_starts": 0} if algo == "dqn" else {"minibatch": 32}
    run = gridplay.train(name, algo, steps=400, num_envs=8, segment_steps=8, **own)
    (space, choices), built = SPACES[kind], run.policy.agent.architecture
    assert (built.sparse, built.choices) == (True, choices)
    assert gridplay.evaluate(name, run.path, 10).mean == 1
    flat = np.stack([spaces.flatten(space, cue) for cue in Cue(kind).cues]).astype(np.float32)
    logits, _ = run.policy.module(flat.reshape(2, *built.shape), np.ones((2, 2)))
    assert logits.argmax(1).tolist() == [0, 1]
    if algo == "dqn":  # a bit for each entry, or a number for each choice
        stored = load_file(run.path / "checkpoint.safetensors")["learner.buffer.observations"]
        assert stored.shape[1] == (len(choices) or -(-spaces.flatdim(space) // 8))


def test_a_users_learner_is_still_given_one_hots(register, forgetting_learners):
    class Looking(gridplay.learners.A2C):
        def update(self, played):
            space, steps = SPACES["several"][0], self.transitions(played)
            expected = [spaces.flatten(space, each).tolist() for each in played.flat_observations]
            assert steps.observations.tolist() == expected
            assert steps.inputs(torch.tensor([1]))[0].tolist() == expected[1:2]
            return {"looked": 1}

    gridplay.register_learner("looking", Looking)
    run = gridplay.train(register("Cue-v0", Cue, kind="several"), "looking", **BRIEFLY)
    assert "looked" in run.tags


def test_floats_under_a_binary_space_get_a_dense_layer(register):
    def halved(env):
        return gym.wrappers.TransformObservation(env, lambda seen: seen / 2, spaces.Box(0, 1, (5,)))

    run = gridplay.train(register("Cue-v0", Cue, kind="whole"), wrappers=[halved], **BRIEFLY)
    assert not run.policy.agent.architecture.sparse


@pytest.mark.parametrize(
    ("game", "algo", "observation", "kind", "layers"),
    [
        ("snake", "ppo", "outlook", "scorer", 1),
        ("snake", "ppo", "board", "patch_cnn", 2),
        ("snake", None, "Board", "patch_cnn", 2),
        ("snake", "ppo", "pixels", "patch_cnn", 2),
        ("snake", "dqn", "centred", "mlp", 2),
        ("tetris", "ppo", "board", "patch_cnn", 3),
        ("tetris", "ppo", "afterboards", "pattern_scorer", 2),
        ("tetris", "a2c", "summary", "mlp", 2),
        ("gomoku", "ppo", "threats", "scorer", 1),
    ],
)
def test_the_preset_follows_the_observation(game, algo, observation, kind, layers):
    short = {"episode_steps": 2, "strength_games": 0} | ({"segment_steps": 2} if algo else {})
    run = gridplay.train(game, algo, env={"observation": observation}, **BRIEFLY | short)
    assert (run.policy.agent.architecture.kind, run.config["layers"]) == (kind, layers)
    assert run.config["learning_rate"] <= 0.01


def test_the_raw_presets_observation_brings_that_preset():
    by_name = gridplay.train("snake", preset="raw", **BRIEFLY).config
    assert (
        gridplay.train("snake", "ppo", env={"observation": "centred"}, **BRIEFLY).config == by_name
    )


def test_snake_is_learned_from_the_raw_board():
    quicker = {"num_envs": 64, "minibatch": 512, "gamma": 0.97}
    run = gridplay.train("snake", preset="raw", steps=100_000, env={"size": 5}, **quicker)
    assert gridplay.evaluate("snake", run.path, 50).mean > 8  # random play eats 0.4


def test_patterns_learn_a_game_that_they_were_not_made_for():
    env = {"size": 3, "connect": 3, "opponent": "random", "seat": 0}
    settings = {"network": "patterns", "hidden": 32, "layers": 1, "steps": 15_000, "env": env}
    run = gridplay.train("gomoku", "ppo", minibatch=128, **settings)
    assert gridplay.evaluate("gomoku", run.path, 200).mean > 0.75  # random play gets 0.3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"network": "patterns"}, "needs planes of zeros and ones"),
        ({"network": "patterns", "env": {"observation": "pixels"}}, "needs planes of zeros"),
        ({"shared_trunk": True}, "has no shared_trunk"),
    ],
)
def test_a_network_that_cannot_read_the_observation_is_refused(settings, cause):
    with pytest.raises(UsageError, match=cause):
        gridplay.train("snake", **BRIEFLY | settings)
