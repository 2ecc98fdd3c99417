"""A2C and PPO, on tasks whose answers are known."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import gridplay
from gridplay.learners import A2C, PPO, discounted_returns, gae
from helpers import table_learner
from toys import LADDER, NIM


def scripted_nim(actions, **options):
    envs, moves = gym.make_vec(NIM, 1, pile=9, opponent=None, **options), iter(actions)
    return gridplay.rollout(envs, lambda observation: next(moves), steps=len(actions))


def lambda_returns(played, rewards, values, *arguments, **options):
    return values + gae(played, rewards, values, *arguments, **options)


def test_lambda_returns_by_hand_through_a_repeated_turn_and_a_cut():
    played = scripted_nim([0, 2, 0])  # players 0, 1, 1, and then 0 is to move
    values, beyond = np.array([0.2, 0.4, 0.6]), np.array([0.8])

    def returns(lam, **options):
        return lambda_returns(played, played.rewards, values, beyond, 0.5, lam, **options)

    assert returns(0) == pytest.approx([-0.2, 0.3, -0.4])
    assert returns(1) == pytest.approx([0.1, -0.2, -0.4])
    assert returns(0.5) == pytest.approx([-0.5 * (0.2 + 0.025), 0.5 * (0.3 - 0.2), -0.4])
    strayed = np.array([[False], [True], [False]])
    assert returns(1, strayed=strayed) == pytest.approx([-0.2, 0.4, -0.4])


def test_a_cap_bootstraps_and_a_death_does_not():
    capped = scripted_nim([0, 0, 0], max_episode_steps=2)
    assert lambda_returns(capped, capped.rewards, np.zeros(3), np.array([5, 7]), 1, 1) == (
        pytest.approx([5, -5, -7])
    )
    won = scripted_nim([2, 2, 2], max_episode_steps=3)  # on the cap's own step
    assert lambda_returns(won, won.rewards, np.full(3, 9.0), np.zeros(0), 1, 0).tolist() == [
        9,
        9,
        1,
    ]


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_with_lambda_one_whole_episodes_give_monte_carlo_returns(mode):
    envs = gym.make_vec(NIM, 5, mode, opponent=None)
    played = gridplay.rollout(envs, "random", episodes=20, seed=0)
    values = np.random.default_rng(0).normal(size=played.steps)
    expected = discounted_returns(played.rewards, played.terminated, played.players, 0.9)
    found = lambda_returns(played, played.rewards, values, np.zeros(0), 0.9, 1)
    assert found == pytest.approx(expected[played.valid])


def test_the_critic_learns_the_values_of_a_fixed_policy():
    settings = {"learning_rate": 0, "gamma": 1, "segment_steps": 4, "value_learning_rate": 0.003}
    learner = table_learner(A2C, gym.make_vec(LADDER, 64), **settings)
    for update in range(150):
        learner.update(learner.collect(None if update else list(range(64))))
    outputs = learner.agent.values(torch.eye(3)).detach()
    mean, std = learner.agent.value_units
    assert (mean + std * outputs)[[2, 1]].tolist() == pytest.approx([1.75, 2.5], abs=0.2)


def test_ppos_first_ratio_is_one_and_its_first_step_is_a2cs():
    shared = {"segment_steps": 8, "entropy_bonus": 0.1, "learning_rate": 0.1}
    ppo = table_learner(PPO, gym.make_vec(LADDER, 32), epochs=1, minibatch=10**6, **shared)
    a2c = table_learner(A2C, ppo.envs, **shared)
    for learner in (ppo, a2c):  # the masked action would take most of an unmasked policy
        learner.agent.actor[0].bias.data[2] = 5
    played = ppo.collect(list(range(32)))
    first, second = (
        {tag: float(value) for tag, value in learner.update(played).items()}
        for learner in (ppo, a2c)
    )
    assert (first["train/kl"], first["train/clipped_share"]) == (0, 0)
    assert first["train/entropy"] == pytest.approx(np.log(2))
    assert first["train/gradient_norm"] == pytest.approx(second["train/gradient_norm"], rel=1e-4)
    assert torch.allclose(ppo.agent.actor[0].weight, a2c.agent.actor[0].weight, atol=1e-4)


def test_ppo_stops_pushing_an_action_once_it_has_moved_far_enough():
    log_chosen = torch.tensor([1.1, 1.3, 1.3, 0.7, 0.7]).log().requires_grad_()
    advantages = torch.tensor([1.0, 1, -1, 1, -1])
    loss, metrics = table_learner(PPO, gym.make_vec(LADDER)).policy_loss(
        log_chosen, torch.zeros(5), advantages
    )
    loss.backward()
    assert (-5 * log_chosen.grad).tolist() == pytest.approx([1.1, 0, -1.3, 0.7, 0])
    assert metrics["train/clipped_share"] == pytest.approx(0.8)


def test_a_minibatch_too_large_for_one_pass_gives_the_same_step(monkeypatch):
    def weights():
        learner = table_learner(PPO, gym.make_vec(LADDER, 32), segment_steps=8, minibatch=100)
        learner.update(learner.collect(list(range(32))))
        return learner.agent.actor[0].weight

    whole = weights()
    monkeypatch.setattr("gridplay.trainers.learners.parts.samples._CHUNK_VALUES", 20)
    assert torch.allclose(weights(), whole, atol=1e-5)


def test_ppo_solves_cartpole():
    run = gridplay.train("CartPole-v1", "ppo", steps=150_000)
    assert gridplay.evaluate("CartPole-v1", run.policy, 16).mean >= 475  # Gymnasium's threshold
