"""`gridplay.learners`: our learners use nothing that a user's cannot."""

import ast
import inspect
import pickle
import runpy
import shutil
import sys
from importlib import import_module
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import gridplay
from gridplay import UsageError, learners
from helpers import ROOT, run_python, same_checkpoints
from toys import LADDER

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration", "forgetting_learners")

SNAKE = {"game": "snake", "num_envs": 4, "episode_steps": 9, "steps": 60}
GOMOKU = {"game": "gomoku", "num_envs": 2, "steps": 40, "strength_games": 0, "simulations": 3}
RUNS = {
    "REINFORCE": SNAKE,
    "A2C": SNAKE | {"segment_steps": 5},
    "PPO": SNAKE | {"segment_steps": 5},
    "DQN": SNAKE | {"segment_steps": 5, "learning_starts": 0},
    "TD": SNAKE | {"game": "tetris"},
    "AlphaZero": GOMOKU | {"segment_steps": 8},
    "CEM": SNAKE | {"elite_share": 0.5},
}
every_learner = pytest.mark.parametrize("name", RUNS)


@every_learner
def test_a_copy_of_a_learners_file_trains_the_same_weights(name, monkeypatch):
    shutil.copy(inspect.getsourcefile(getattr(learners, name)), f"copy_of_{name}.py")
    monkeypatch.syspath_prepend(Path.cwd())
    copied = getattr(import_module(f"copy_of_{name}"), name)
    assert not issubclass(copied, getattr(learners, name))
    gridplay.register_learner("copied", copied)
    ours, copy = (gridplay.train(algo=algo, **RUNS[name]) for algo in (name.lower(), "copied"))
    assert copy.config == ours.config | {"algo": "copied"}
    assert same_checkpoints(ours, copy)
    assert not same_checkpoints(ours, gridplay.train(algo="copied", seed=1, **RUNS[name]))


@every_learner
def test_a_learners_file_uses_only_public_names(name):
    tree = ast.parse(inspect.getsource(sys.modules[getattr(learners, name).__module__]))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.level or "gridplay" in node.module):
            public = {"gridplay": gridplay, "gridplay.learners": learners}[node.module].__all__
            assert {alias.name for alias in node.names} <= set(public)
        elif isinstance(node, ast.Import):
            assert not any("gridplay" in alias.name for alias in node.names)
        elif isinstance(node, ast.Attribute) and node.attr.startswith("_"):
            assert getattr(node.value, "id", None) == "self", node.attr


def test_every_name_is_documented_and_a_learner_can_be_unpickled_first_of_all():
    assert [name for name in learners.__all__ if not getattr(learners, name).__doc__] == []
    assert not hasattr(learners, "Ppo")
    script = f"import pickle; print(pickle.loads({pickle.dumps(learners.A2C)!r}).presets)"
    assert run_python("-c", script) == "a2c\n"


def test_the_examples_variants_start_from_ppos_preset_and_learn():
    scores = runpy.run_path(str(ROOT / "examples" / "ppo_variants.py"), run_name="__main__")[
        "scores"
    ]
    assert min(scores.values()) > 2  # random play eats 0.2
    assert scores["ppo_kl"] != scores["ppo"]


def test_a_learner_can_take_only_a_built_in_ones_presets():
    class Mine(learners.PPO):
        presets = "pop"

    with pytest.raises(UsageError, match="unknown presets 'pop'"):
        gridplay.register_learner("mine", Mine)


def test_minibatches_show_each_row_once_an_epoch_with_its_own_columns():
    agent = gridplay.train("ladder", "ppo", steps=1, network="mlp").policy.agent
    played = gridplay.rollout(gym.make_vec(LADDER, 5), "random", steps=5, seed=0)
    samples = learners.Samples(agent, played.flat_observations, played.flat_masks)
    samples.add(numbers=np.arange(25, dtype=np.int8), halves=np.arange(25) / 2)
    batches = [samples.take(rows) for rows in learners.minibatches(samples, 8, epochs=2)]
    assert [len(batch.numbers) for batch in batches] == [9, 8, 8] * 2
    assert torch.cat([batch.numbers for batch in batches]).bincount().tolist() == [2] * 25
    for batch in batches:
        assert torch.equal(batch.halves * 2, batch.numbers.float())
        assert batch.observations.tolist() == played.flat_observations[batch.numbers].tolist()
    with pytest.raises(ValueError, match="short has 3 rows, but there are 25"):
        samples.add(short=np.zeros(3))


def test_steering_decides_the_next_piece_and_cannot_choose_the_impossible():
    envs = gym.make_vec("gridplay/Tetris-v0", 7, observation="afterstates")
    policy = gridplay.load("pretrained", game="tetris")

    def steer(states, actions):
        return learners.back_up(policy, states, actions, "return", 0.9).outcomes, np.arange(7)

    learners.steered_rollout(envs, policy, steer, steps=3, seed=0)
    assert len({state.to_text().partition("piece:")[2][:3] for state in envs.snapshot()}) == 7

    def cheat(states, actions):
        outcomes, chosen = steer(states, actions)
        outcomes.probabilities[3, 3] = 0
        return outcomes, chosen

    with pytest.raises(UsageError, match="cannot happen"):
        learners.steered_rollout(envs, policy, cheat, steps=1)
    with pytest.raises(UsageError, match="no wrappers"):
        learners.steered_rollout(gym.vector.VectorWrapper(envs), policy, steer, steps=1)
