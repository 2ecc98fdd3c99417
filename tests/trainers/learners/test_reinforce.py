from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.learners import REINFORCE, REINFORCESettings, discounted_returns
from gridplay.policies.choice import sample_actions
from helpers import read_metric, run_json, same_checkpoints, table_learner
from toys import LADDER

BASELINES = ["none", "episode", "recent", "value"]


def ladder_learner(device="cpu", **settings):
    return table_learner(REINFORCE, gym.make_vec(LADDER), device, **settings)


def climbing_gradient(learner, experience):
    """The estimate for the logit of climbing, on the first rung and the second."""
    learner.agent.zero_grad()
    learner.accumulate_gradient(experience)
    gradient = -learner.agent.actor[0].weight.grad
    assert not gradient[2].any()  # the masked action
    return gradient[1, [2, 1]].tolist()


@pytest.fixture(scope="module")
def ladder_episodes():
    envs = gym.make_vec(LADDER, 8000)
    return gridplay.rollout(envs, ladder_learner().policy, episodes=8000, seed=0)


@pytest.mark.parametrize("baseline", ["none", "recent", "value"])
def test_the_gradient_is_the_exact_one(baseline, ladder_episodes):
    # Climbing with probabilities p and q earns (1 - p) + p (1 + 3 q). At p = q = 1/2 a logit moves
    # its probability by 1/4, so the gradients are 3 q / 4 and 3 p / 4.
    learner = ladder_learner(baseline=baseline, gamma=1.0, value_learning_rate=0.02)
    for _ in range(3):  # the baseline starts at zero
        assert climbing_gradient(learner, ladder_episodes) == pytest.approx(
            [0.375, 0.375], abs=0.03
        )


def test_the_episodes_own_mean_is_biased(ladder_episodes):
    # Undiscounted, with one reward at the end, every return equals the episode's mean.
    assert climbing_gradient(ladder_learner(baseline="episode", gamma=1.0), ladder_episodes) == [
        0,
        0,
    ]


def test_the_value_baseline_learns_the_true_values(ladder_episodes):
    learner = ladder_learner(gamma=1.0, value_learning_rate=0.01)
    for _ in range(25):
        learner.accumulate_gradient(ladder_episodes)
    assert learner.agent.values(torch.eye(3))[[2, 1]].tolist() == pytest.approx(
        [1.75, 2.5], abs=0.1
    )


def test_returns_stop_at_an_episodes_end_and_change_sign_only_with_the_player():
    rewards, players = np.array([[0, 0, 0, 8, 5.0]]).T, np.array([[0, 1, 1, 0, 0]]).T
    done = np.array([[0, 0, 0, 1, 1]], bool).T
    assert discounted_returns(rewards, done, players, 0.5).ravel().tolist() == [1, -2, -4, 8, 5]


def test_sampling_follows_the_masked_softmax():
    logits = np.tile(np.log(np.array([1, 50, 3, 6], np.float32)), (20_000, 1))
    masks = np.tile(np.array([1, 0, 1, 1], np.int8), (20_000, 1))
    fractions = np.bincount(sample_actions(logits, masks, make_rngs(range(20_000)))) / 20_000
    assert fractions == pytest.approx([0.1, 0, 0.3, 0.6], abs=0.01)
    assert fractions[1] == 0


@pytest.mark.parametrize("baseline", BASELINES)
def test_a_gpu_gives_the_cpus_gradient(baseline, ladder_episodes, gpu):
    on_cpu, on_gpu = (
        climbing_gradient(ladder_learner(device, baseline=baseline), ladder_episodes)
        for device in ("cpu", gpu)
    )
    assert on_gpu == pytest.approx(on_cpu, abs=1e-3)


def test_tetris_is_learned_and_carries_over_to_other_boards():
    run = gridplay.train("tetris", steps=100_000, device="cpu")
    env = {"height": 10, "width": 8, "max_episode_steps": 500}
    assert (
        gridplay.evaluate("tetris", gridplay.load(run.path), 30, env=env).mean > 80
    )  # random: 0.3


def test_cartpole_is_learned():
    run = gridplay.train("CartPole-v1", steps=40_000, num_envs=8)
    assert gridplay.evaluate("CartPole-v1", run.policy, 10).mean > 150  # random: 22


@pytest.mark.parametrize("baseline", ["none", "episode"])
def test_the_logged_variance_is_that_of_the_gradient_over_many_batches(baseline):
    envs = gym.make_vec(LADDER, 6)
    learner = table_learner(REINFORCE, envs, baseline=baseline, num_envs=6, gradient_variance=True)
    gradients, logged = [], []
    for batch in range(300):
        learner.agent.zero_grad()
        played = learner.collect(list(range(6 * batch, 6 * batch + 6)))
        logged.append(learner.accumulate_gradient(played)["train/gradient_variance"].item())
        gradients.append(torch.cat([p.grad.flatten() for p in learner.agent.actor.parameters()]))
    assert np.mean(logged) == pytest.approx(torch.stack(gradients).var(0).sum().item(), rel=0.2)


@pytest.mark.usefixtures("no_pictures")
def test_logging_the_variance_changes_nothing_that_is_learned(capsys):
    line = "train tetris --steps 500 --num-envs 4"
    plain, logged = (
        run_json(capsys, f"{line} {flag}")["run"] for flag in ("", "--gradient-variance")
    )
    assert same_checkpoints(plain, logged)
    assert read_metric(Path(logged), "train/gradient_variance")[1].max() > 0


@pytest.mark.parametrize(("gamma", "wanted"), [(1, [1, 0.75, 0.5]), (0.5, [1, 14 / 15, 12 / 15])])
def test_a_time_aware_baseline_is_scaled_by_the_discounted_steps_that_are_left(gamma, wanted):
    settings = REINFORCESettings(time_aware=True, episode_steps=4, gamma=gamma)
    played = SimpleNamespace(valid=np.ones((3, 2), bool))
    horizons = REINFORCE.horizons(SimpleNamespace(settings=settings), played)
    assert horizons == pytest.approx(np.column_stack([wanted, wanted]))
