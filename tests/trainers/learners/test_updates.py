"""Each learner's update, against its textbook formula written out plainly."""

from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch.distributions import Categorical
from torch.nn.utils import parameters_to_vector

import gridplay
from gridplay.learners import A2C, CEM, PPO, REINFORCE, AlphaZero, Symmetries
from helpers import table_learner
from toys import LADDER, NIM


def with_random_weights(learner):
    for parameter in learner.agent.parameters():
        parameter.data.normal_(std=0.3)
    return learner


def tensors(played):
    return torch.tensor(played.flat_observations).float(), torch.tensor(played.flat_masks).bool()


def assert_first_step_was_along(learner, loss, agent, part, max_norm=np.inf):
    """After one step, Adam's running mean is a tenth of the gradient."""
    parameters, state = list(getattr(agent, part).parameters()), learner.optimizer.state
    expected = parameters_to_vector(torch.autograd.grad(loss, parameters, retain_graph=True))
    stepped = getattr(learner.agent, part).parameters()
    found = parameters_to_vector(state[each]["exp_avg"] for each in stepped)
    assert expected.norm() > 0.01
    expected *= min(1, max_norm / expected.norm())
    torch.testing.assert_close(10 * found, expected, atol=1e-5, rtol=1e-3)


def slow_returns(played, rewards, values, beyond, gamma, lam, strayed=None):
    """Step by step, backward: G = r + gamma * sign * ((1 - lam) * V' + lam * G')."""
    value, after, returns = np.zeros((3, *played.valid.shape))
    value[played.valid], after[played.cut] = values, beyond
    for time, env in reversed(np.argwhere(played.valid)):
        following = after[time, env]
        if not (played.cut[time, env] or played.terminated[time, env]):
            following = (1 - lam) * value[time + 1, env] + lam * returns[time + 1, env]
        sign = 1 if played.next_players[time, env] == played.players[time, env] else -1
        returns[time, env] = rewards[time, env] + gamma * sign * following
        if strayed is not None and strayed[time, env]:
            returns[time, env] = value[time, env]
    return returns[played.valid]


def values_of(agent, observations):
    return agent.values(torch.tensor(observations).float().flatten(1)).detach().numpy()


@pytest.mark.parametrize("max_norm", [0.05, 100])
def test_a2cs_step(max_norm):
    settings = {"gamma": 0.9, "gae_lambda": 0.7, "entropy_bonus": 0.3, "value_weight": 0.4}
    envs = gym.make_vec(LADDER, 32, pile=3, max_episode_steps=2)
    learner = table_learner(A2C, envs, segment_steps=5, max_gradient_norm=max_norm, **settings)
    with_random_weights(learner).return_moments[:] = 2, 13  # a mean of 2, and a std of 3
    learner.fraction_done, agent = 0.5, deepcopy(learner.agent)
    played = learner.collect(list(range(32)))
    metrics = learner.update(played)

    values = 2 + 3 * values_of(agent, played.flat_observations)
    beyond = 2 + 3 * values_of(agent, played.bootstrap_observations)
    returns = slow_returns(played, played.rewards, values, beyond, 0.9, 0.7)
    errors = returns - values
    advantages = torch.tensor((errors - errors.mean()) / errors.std())
    policy = Categorical(logits=agent(*tensors(played))[0])
    log_chosen = policy.log_prob(torch.tensor(played.actions[played.valid]))
    loss = -(advantages * log_chosen).mean() - 0.3 * policy.entropy().mean()
    assert_first_step_was_along(learner, loss, agent, "actor", max_norm)

    # PopArt: the units move a tenth of the way, and the values stay as they were.
    mean = 0.9 * 2 + 0.1 * returns.mean()
    std = (0.9 * 13 + 0.1 * np.square(returns).mean() - mean**2) ** 0.5
    agent.critic[-1].weight.data *= 3 / std
    agent.critic[-1].bias.data = (3 * agent.critic[-1].bias.data + 2 - mean) / std
    loss = (agent(*tensors(played))[1] - torch.tensor((returns - mean) / std)).square().mean()
    assert_first_step_was_along(learner, 0.4 * loss, agent, "critic", max_norm)
    assert metrics["train/explained_variance"] == pytest.approx(1 - errors.var() / returns.var())
    moved = (learner.agent.actor[0].weight - agent.actor[0].weight).abs().max().item()
    assert moved == pytest.approx(0.002 * 0.55, rel=1e-3)  # Adam's first step is its rate


def test_ppos_divergence_is_the_kl_of_the_old_policy_from_the_new():
    old, new = torch.tensor([0.5, 0.5]), torch.tensor([0.2, 0.8])
    learner = table_learner(PPO, gym.make_vec(LADDER))
    _, metrics = learner.policy_loss(new.log(), old.log(), torch.ones(2))
    assert metrics["train/kl"] == pytest.approx((old * (old / new).log()).sum())
    assert learner.policy_loss(new.log()[1:], old.log()[1:], torch.ones(1))[1]["train/kl"] > 0


@pytest.mark.parametrize("baseline", ["none", "episode", "recent", "value"])
def test_reinforces_step(baseline):
    settings = {"gamma": 0.9, "entropy_bonus": 0.3, "baseline": baseline}
    learner = with_random_weights(table_learner(REINFORCE, gym.make_vec(LADDER, 32), **settings))
    learner.recent, agent = np.tile([6.0, 2.0], (100, 1)), deepcopy(learner.agent)
    played = learner.collect(list(range(32)))
    learner.update(played)

    returns = slow_returns(played, played.rewards, 0, 0, 0.9, 1)
    envs = played.valid.nonzero()[1]
    baselines = {
        "none": 0,
        "episode": np.array([returns[envs == env].mean() for env in envs]),
        "recent": 3,
        "value": values_of(agent, played.flat_observations),
    }
    policy = Categorical(logits=agent(*tensors(played))[0])
    log_chosen = policy.log_prob(torch.tensor(played.actions[played.valid]))
    gains = torch.tensor(returns - baselines[baseline]) * log_chosen + 0.3 * policy.entropy()
    assert_first_step_was_along(learner, -gains.sum() / 32, agent, "actor")
    assert len(learner.recent) == 100


def test_alphazeros_step():
    settings = {"epochs": 1, "minibatch": 10**6, "max_gradient_norm": 100, "value_weight": 0.4}
    envs = gym.make_vec(NIM, 16, pile=7, opponent=None)
    learner = table_learner(AlphaZero, envs, simulations=4, random_share=0.4, **settings)
    agent, played = deepcopy(with_random_weights(learner).agent), learner.collect(list(range(16)))
    learner.update(played)

    found = played.extras
    strayed = found["strayed"]
    assert 0.1 < strayed.mean() < 0.4
    values, beyond = found["values"][played.valid], values_of(agent, played.bootstrap_observations)
    returns = slow_returns(played, played.rewards, values, beyond, 1, 0.9, strayed)
    log_policy, outputs = agent(*tensors(played))
    loss = torch.nn.functional.cross_entropy(
        log_policy, torch.tensor(found["policies"]).flatten(0, 1)
    )
    loss = loss + 0.4 * (outputs - torch.tensor(returns)).square().mean()
    for part in ("actor", "critic"):
        assert_first_step_was_along(learner, loss, agent, part)


def test_alphazero_turns_the_mask_and_the_policy_with_the_board():
    envs = gym.make_vec("gridplay/Gomoku-v0", 8, size=4, connect=4, opponent=None)
    symmetries = Symmetries(gridplay.make_game("gomoku", size=4, connect=4), "board", "cpu")
    boards, masks = tensors(gridplay.rollout(envs, "random", steps=6))
    (turned,), (masks, policies) = symmetries.apply([boards], [masks, boards[:, 0].flatten(1)])
    assert not torch.equal(turned, boards)
    assert torch.equal(masks, turned.sum(1).flatten(1) == 0)
    assert torch.equal(policies, turned[:, 0].flatten(1))


def test_cem_draws_plays_and_refits_its_gaussian():
    learner = table_learner(CEM, gym.make_vec(LADDER, 400), num_envs=400, noise=0.5)
    learner.agent.actor[0].calibrate(torch.rand(5, 3))
    learner.variance[:], agent = 9, deepcopy(learner.agent)
    trials = learner.collect(list(range(400)))
    assert trials.weights.std().item() == pytest.approx(3, rel=0.05)

    earned = []
    for weights in trials.weights:
        torch.nn.utils.vector_to_parameters(weights, agent.actor.parameters())
        climbs = agent.actor(torch.eye(3))[1:, :2].argmax(1).all()
        earned.append(4 if climbs else 1)
    assert [episode.total_reward for episode in sorted(trials.episodes)] == earned

    learner.update(trials)
    elite = trials.weights[torch.tensor(earned) == 4][:40]
    torch.testing.assert_close(
        parameters_to_vector(learner.agent.actor.parameters()), elite.mean(0)
    )
    assert learner.variance == pytest.approx(elite.numpy().var(0) + 0.5, rel=1e-4)


def test_the_next_value_changes_sign_with_the_player_and_stops_only_at_a_termination():
    signs = []
    for limit, actions in ((9, [0, 2, 0]), (2, [0, 0])):
        envs = gym.make_vec(NIM, 1, pile=5, opponent=None, max_episode_steps=limit)
        learner, moves = table_learner(PPO, envs), iter(actions)
        played = gridplay.rollout(envs, lambda _, moves=moves: next(moves), steps=len(actions))
        signs.append(learner.transitions(played).next_signs.tolist())
    assert signs == [[-1, 1, 0], [-1, -1]]
