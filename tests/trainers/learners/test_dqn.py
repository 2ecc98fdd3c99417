"""DQN, against its formula and against toys' exact Q-values."""

from copy import deepcopy
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import VectorWrapper
from torch.nn.utils import parameters_to_vector

import gridplay
from gridplay import UsageError
from gridplay.learners import DQN
from gridplay.policies.networks.architecture import Architecture
from gridplay.policies.networks.kinds import make_agent
from gridplay.rollouts.steppers import stepper_of
from gridplay.trainers.learners.parts import samples
from helpers import read_metric
from toys import LADDER, NIM

pytestmark = pytest.mark.usefixtures("no_pictures")

TETRIS = {"width": 4, "height": 5, "observation": "afterstates", "max_episode_steps": 3}
NIMS = {"pile": 7, "opponent": None, "max_episode_steps": 4}
ENVS = {
    "self-play": lambda: gym.make_vec(NIM, 6, **NIMS),
    "autoresets": lambda: VectorWrapper(gym.make_vec(NIM, 6, **NIMS)),
    "rows": lambda: gym.make_vec("gridplay/Tetris-v0", 6, **TETRIS),
}


def learner_in(envs, **settings):
    """With a hidden layer, scaled inputs, and a target network that differs from it."""
    torch.manual_seed(0)
    stepper_of(envs).reset(0)
    shape, actions = envs.single_observation_space.shape, int(envs.single_action_space.n)
    kind = "scorer" if len(shape) == 2 else "mlp"
    agent = make_agent(Architecture(kind, shape, actions, hidden=5, layers=2))
    agent.actor[0].calibrate(4 * torch.rand(9, agent.actor[0].in_features))
    learner = DQN(agent, DQN.Settings(num_envs=6, **settings), envs, "board")
    for parameter in (*agent.parameters(), *learner.target.parameters()):
        parameter.data.normal_(std=0.4)
    return learner


def q_values(agent, observation, mask):
    observation, mask = torch.tensor(observation).float(), torch.tensor(mask).bool()
    return agent.logits(observation[None], mask[None])[0].masked_fill(~mask, -np.inf)


def slow_target(played, time, env, agent, target, gamma, n):
    mover, total = played.players[time, env], 0.0
    for k in range(n):
        at = time + k, env
        total += gamma**k * played.rewards[at] * (1 if played.players[at] == mover else -1)
        if played.terminated[at]:
            return total
        if played.truncated[at] or time + k + 1 == len(played.valid):
            break
    following = played.next_observations[at], played.next_masks[at]
    value = q_values(target, *following)[q_values(agent, *following).argmax()].item()
    return total + gamma ** (k + 1) * value * (1 if played.next_players[at] == mover else -1)


@pytest.mark.parametrize(("name", "n"), [("self-play", 1), ("autoresets", 2), ("rows", 9)])
def test_a_step_follows_the_formula(name, n, monkeypatch):
    monkeypatch.setattr(samples, "_CHUNK_VALUES", 200)  # several passes for the one step
    settings = {"gamma": 0.9, "n_step": n, "target_rate": 0.25, "max_gradient_norm": 1e9}
    sizes = {"segment_steps": 7, "buffer_size": 90, "learning_starts": 90, "minibatch": 999}
    learner = learner_in(ENVS[name](), **settings, **sizes)
    for seeds in (list(range(6)), None):  # the second segment goes round the ring's end
        first, played = len(learner.buffer), learner.collect(seeds)
        learner.remember(played)
    assert played.terminated.any()
    assert (played.truncated & ~played.terminated).any()
    agent, target = deepcopy(learner.agent), deepcopy(learner.target)
    metrics = learner.learn_from(first + np.arange(played.steps))

    errors = [
        q_values(agent, played.observations[at], played.masks[at])[played.actions[at]]
        - slow_target(played, *at, agent, target, 0.9, n)
        for at in map(tuple, np.argwhere(played.valid))
    ]
    loss, state = torch.stack(errors).square().mean(), learner.optimizer.state_dict()["state"]
    assert metrics["loss/value"].item() == pytest.approx(loss.item(), rel=1e-4)
    expected = parameters_to_vector(torch.autograd.grad(loss, list(agent.actor.parameters())))
    found = parameters_to_vector(state[index]["exp_avg"] for index in range(6))
    assert state[0]["exp_avg"].norm() > 0  # it reaches the first layer
    torch.testing.assert_close(10 * found, expected, atol=1e-5, rtol=1e-3)  # Adam keeps a tenth
    before, online, after = (
        parameters_to_vector(each.parameters()) for each in (target, learner.agent, learner.target)
    )
    torch.testing.assert_close(after, 0.75 * before + 0.25 * online)


@cache
def nim_value(left, action):
    """Under a discount of 0.9. Taking three earns another turn."""
    if (left := left - action - 1) == 0:
        return 1.0
    best = max(nim_value(left, reply) for reply in range(min(3, left)))
    return 0.9 * best * (1 if action == 2 else -1)


def learned_table(game, env, positions, masks, **settings):
    table = {"network": "mlp", "layers": 0, "standardise": False, "learning_rate": 0.05}
    table |= {"steps": 4000, "segment_steps": 8, "learning_starts": 0, "strength_games": 0}
    run = gridplay.train(game, "dqn", env=env, gamma=0.9, n_step=1, **table, **settings)
    boards = np.eye(env["pile"] + 1)[positions, None, None]
    return run.policy.module(boards, masks)[0].detach().numpy()


def test_self_play_finds_nims_exact_values():
    masks = np.arange(3) < np.arange(1, 7)[:, None]
    found = learned_table("nim", {"pile": 6, "opponent": None}, range(1, 7), masks, final_epsilon=1)
    expected = [nim_value(1 + row, action) for row, action in np.argwhere(masks)]
    assert found[masks] == pytest.approx(expected, abs=0.02)


class Toll(gym.Env):
    """For ever in one place, where action 0 is rewarded with 1 and action 1 ends it for 3."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 3.0 if action else 1.0, bool(action), False, {}


def test_a_truncation_is_bootstrapped_and_a_termination_is_not():
    settings = {"layers": 0, "learning_rate": 0.1, "learning_starts": 0, "target_rate": 1}
    run = gridplay.train(
        Toll, "dqn", steps=2000, segment_steps=4, episode_steps=1, gamma=0.8, **settings
    )
    q, value = run.policy.module(np.ones((1, 1)), [[1, 1]])
    assert q.tolist()[0] == pytest.approx([1 / (1 - 0.8), 3], abs=0.05)
    assert value.item() == q.max().item()
    steps, epsilons = read_metric(run.path, "train/epsilon")
    before = np.append(0, steps[:-1])
    assert epsilons == pytest.approx(np.interp(before, (0, 400), (1, DQN.Settings.final_epsilon)))


def test_it_explores_among_the_legal_actions():
    learner = learner_in(gym.make_vec(LADDER, 6), first_epsilon=0.5, segment_steps=300)
    learner.agent.actor[-1].bias.data = torch.tensor([0.0, 50, 99])  # the last is never legal
    counts = np.bincount(learner.collect(list(range(6))).actions.ravel(), minlength=3)
    assert counts / 1800 == pytest.approx([0.25, 0.75, 0], abs=0.03)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"buffer_size": 999}, "buffer_size must be at least"),
        ({"buffer_size": 2**31 - 1, "env": {"pile": 30}}, "lower buffer_size"),
        ({"minibatch": 10**6, "gradient_steps": 10**6}, "lower gradient_steps"),
    ],
)
def test_what_does_not_fit_is_refused_before_a_folder_is_made(settings, message):
    with pytest.raises(UsageError, match=message):
        gridplay.train("ladder", "dqn", out="run", **settings)
    assert not Path("run").exists()
