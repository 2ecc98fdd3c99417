"""Every kind of action and observation is learned, played and exported, with no flag."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import distributions

import gridplay
from gridplay import UsageError, learners
from gridplay.policies.actions import ActionLayout
from gridplay.policies.networks.images import is_image
from gridplay.policies.networks.layers import StandardisingLinear
from helpers import run_json
from riddles import Dials, Faint, Levers, Picture, Riddle, Switches

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

QUICK = {
    "ppo": {"segment_steps": 16, "minibatch": 64, "steps": 2500, "learning_rate": 0.005},
    "a2c": {"segment_steps": 4, "steps": 5000, "learning_rate": 0.01},
    "reinforce": {"steps": 4000, "learning_rate": 0.01},
}
TINY = {"steps": 64, "segment_steps": 4}


@pytest.mark.parametrize("algo", QUICK)
@pytest.mark.parametrize("env", [Dials, Switches, Levers])
def test_the_policy_gradients_learn_each_space(env, algo):
    run = gridplay.train(env, algo, **QUICK[algo])
    assert gridplay.evaluate(env, run, 20).mean > 0.93 > 0.7 > gridplay.evaluate(env, "random").mean


@pytest.mark.parametrize("algo", ["dqn", "cem", "td", "alphazero"])
def test_the_other_learners_refuse(algo):
    with pytest.raises(UsageError, match=f"{algo} needs Discrete actions, not Box"):
        gridplay.train(Levers, algo)


@pytest.mark.parametrize("env", [Dials, Switches, Levers])
def test_a_users_own_loop_module_and_onnx_take_the_same_actions(env, register, capsys):
    runtime, name = pytest.importorskip("onnxruntime"), register("Riddle-v0", env)
    run = gridplay.train(name, "ppo", out="run", **TINY | {"learning_rate": 0.3})
    envs = gym.make_vec(name, 5)
    seen, info = envs.reset(seed=0)
    actions = gridplay.make_policy(run, envs)(seen, info)
    assert envs.action_space.contains(actions)
    single = gym.make(name)
    assert np.allclose(gridplay.make_policy(run, single)(*single.reset(seed=1)), actions[1])

    masks = gridplay.rollout(envs, run, steps=1, seed=0).flat_masks
    assert np.allclose(run.policy.module(seen, masks)[0].detach(), actions)
    run_json(capsys, f"export {name} run --onnx net.onnx")
    inputs = {"observation": seen} | ({} if env is Levers else {"action_mask": masks})
    assert np.allclose(runtime.InferenceSession("net.onnx").run(["action"], inputs)[0], actions)


def test_a_users_own_network_is_given_the_action_space_and_a_function_answers_in_it():
    def network(inputs, actions):
        assert actions == Levers.action_space
        return torch.nn.Linear(1, 2)

    gridplay.train(Levers, "ppo", network=network, out="run", **TINY)
    assert gridplay.evaluate(Levers, gridplay.load("run", network), 2).steps == [1, 1]
    assert gridplay.evaluate(Levers, lambda seen: [150 + 100 * seen[0], 7], 4).scores == [1] * 4
    assert gridplay.evaluate(Dials, lambda seen: [0, 5], 4).scores == [0.5] * 4
    with pytest.raises(UsageError, match=r"shape \(1, 2\)"):
        gridplay.evaluate(Dials, lambda seen: 0, 1)
    with pytest.raises(UsageError, match="not finite"):
        gridplay.evaluate(Levers, lambda seen: [np.nan, 0], 1)
    with pytest.raises(UsageError, match=r"actions are Box.*here they are Discrete\(2\)"):
        other = type("Other", (Riddle,), {"action_space": spaces.Discrete(2)})
        gridplay.evaluate(other, gridplay.load("run", network), 1)


class FlatInMethod(Dials):
    def info(self):
        return {}

    def action_masks(self):
        return np.concatenate(self.parts()).astype(bool).tolist()


class PartsInObservation(Dials):
    observation_space = spaces.Dict(
        observation=Dials.observation_space,
        action_mask=spaces.Tuple([spaces.MultiBinary(3), spaces.MultiBinary(2)]),
    )

    def info(self):
        return {}

    def observe(self):
        return {"observation": super().observe(), "action_mask": self.parts()}


@pytest.mark.parametrize("env", [FlatInMethod, PartsInObservation])
def test_each_parts_mask_is_found_wherever_the_env_keeps_it(env):
    found, usual = (gridplay.evaluate(each, "random", 30).scores for each in (env, Dials))
    assert found == usual
    run, single = gridplay.train(env, "ppo", **TINY), env()
    single.step(gridplay.make_policy(run, single)(*single.reset(seed=0)))


@pytest.mark.parametrize(
    ("parts", "cause"),
    [(([1, 1, 1], [0, 0]), "no legal action"), (([1, 1], [1]), "5 entries, one for each choice")],
)
def test_a_mask_that_cannot_be_is_blamed(parts, cause):
    with pytest.raises(UsageError, match=cause):
        gridplay.evaluate(type("Bad", (Dials,), {"parts": lambda self: parts}), "random", 2)


def test_the_distributions_are_torchs():
    torch.manual_seed(0)
    outputs, legal = torch.randn(1, 5).expand(4000, 5), torch.ones(4000, 8, dtype=torch.bool)
    masks = torch.tensor([True, False, True, True, True]).expand(4000, 5)
    ours = learners.MultiCategorical(outputs, masks, ActionLayout.of(Dials.action_space))
    parts = outputs.masked_fill(~masks, -torch.inf).split([3, 2], 1)
    parts, draws = [distributions.Categorical(logits=each) for each in parts], ours.sample()
    assert torch.allclose(
        ours.log_prob(draws), sum(map(lambda p, a: p.log_prob(a), parts, draws.T))
    )
    assert torch.allclose(ours.entropy(), sum(part.entropy() for part in parts))
    assert (draws[:, 0].bincount() / 4000).tolist() == pytest.approx(parts[0].probs[0], abs=0.03)
    ends = torch.tensor([[0.0, 0.0], [1.0, 1.0]]).repeat(2000, 1)
    assert ours.log_prob(ours.sample(ends)).min() > -10

    ours = learners.Bernoulli(outputs[:, :4], legal, ActionLayout.of(Switches.action_space))
    bits, draws = distributions.Bernoulli(logits=outputs[:, :4]), ours.sample()
    assert torch.allclose(ours.log_prob(draws), bits.log_prob(draws.flatten(1).float()).sum(1))
    assert torch.allclose(ours.entropy(), bits.entropy().sum(1))

    log_std, layout = torch.tensor([-1.0, 0.5]), ActionLayout.of(Levers.action_space)
    ours, radius = learners.Gaussian(outputs[:, :2], log_std, layout), torch.tensor([100, 0.01])
    normal = distributions.Normal(ours.mode(), radius * log_std.exp())
    assert normal.mean[0].tolist() == pytest.approx(
        torch.tensor([200, 0]) + radius * outputs[0, :2]
    )
    draws, units = ours.sample(), radius.log().sum()
    assert torch.allclose(ours.log_prob(draws), normal.log_prob(draws).sum(1) + units, atol=1e-4)
    assert torch.allclose(ours.entropy(), normal.entropy().sum(1) - units, atol=1e-4)
    assert draws.std(0).tolist() == pytest.approx(normal.stddev[0], rel=0.05)


@pytest.mark.parametrize(
    ("algo", "settings"), [("ppo", QUICK["ppo"]), ("dqn", {"steps": 2500, "learning_starts": 200})]
)
def test_the_sizes_of_observations_and_rewards_need_no_tuning(algo, settings):
    run = gridplay.train(Faint, algo, **settings)
    assert gridplay.evaluate(Faint, run, 40).mean > 0.9e-5
    value = run.policy.module(np.float32([[0.01, 0, 0]]))[1]
    assert value.item() == pytest.approx(1e-5, rel=0.3)


def test_running_statistics_are_those_of_all_that_was_seen():
    rows = torch.randn(900, 3, generator=torch.manual_seed(0)) * torch.tensor([1e-3, 50, 0])
    rows += torch.arange(900)[:, None] // 300 * torch.tensor([1e-3, -80, 0]) + 3
    layer = StandardisingLinear(3, 1)
    for count, part in enumerate(rows.split(300), 1):
        layer.track(part, 1 / count)
    assert layer.shift.tolist() == pytest.approx(rows.mean(0))
    assert layer.scale.tolist() == pytest.approx(
        [*rows.std(0, correction=0)[:2].tolist(), 1], rel=1e-3
    )


@pytest.mark.parametrize(
    "options", [{"shape": (3, 9, 8)}, {"shape": (2, 6, 6, 3)}, {"has_text": True}], ids=str
)
def test_an_image_gets_a_cnn_and_the_other_parts_are_read_too(options):
    env = partial(Picture, **options)
    gridplay.train(env, "ppo", out="run", channels=8, **QUICK["ppo"] | {"learning_rate": 0.002})
    (encoder,) = gridplay.load("run").agent.actor.images
    assert encoder.patches.in_features == (6 if len(env().shape) == 4 else 3)
    assert gridplay.evaluate(env, "./run", 40).mean > 0.9


def test_what_counts_as_an_image():
    box = spaces.Box
    images = [box(0, 255, shape, np.uint8) for shape in [(7, 7, 3), (84, 84), (4, 84, 84)]]
    assert all(map(is_image, [*images, box(0, 1, (3, 16, 16))]))
    tables = [box(0, 1, (4, 5, 5)), box(0, 1, (20, 20)), box(0, 255, (128,), np.uint8)]
    assert not any(map(is_image, [*tables, box(0, 1, (10, 10, 4), bool)]))


def test_a_batchs_mask_with_its_axes_swapped_is_refused():
    policy = gridplay.make_policy("random", envs := gym.make_vec("CartPole-v1", 3))
    seen = envs.reset(seed=0)[0]
    with pytest.raises(UsageError, match=r"2 actions, but a mask of shape \(2, 3\)"):
        policy(seen, {"action_mask": np.ones((2, 3), np.int8)})
