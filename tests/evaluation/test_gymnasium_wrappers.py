"""Under each of Gymnasium's wrappers, a run scores what a hand-written loop says it does."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers

import gridplay
import users
from gridplay.common.seeds import Stream
from gridplay.envs.task import Task

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

EPISODES = 6
PAIR = spaces.Box(-np.inf, np.inf, (1, 2), np.float32)


def as_dict(env):
    return wrappers.TransformObservation(env, lambda x: {"x": x}, spaces.Dict(x=PAIR))


def as_picture(env):
    return wrappers.AddRenderObservation(env)


def limited(env):
    return wrappers.TimeLimit(env, 8)


def continuous(env):
    return wrappers.TransformAction(env, lambda push: int(push[0] > 0), spaces.Box(-1, 1, (1,)))


def given(*args, beneath=None, **kwargs):
    return {"args": args, "kwargs": kwargs, "beneath": beneath}


SHARED = {
    "ClipReward": given(0, 0.5),
    "DtypeObservation": given(np.float64),
    "FilterObservation": given(["x"], beneath=as_dict),
    "FlattenObservation": given(),
    "GrayscaleObservation": given(beneath=as_picture),
    "NormalizeObservation": given(),
    "NormalizeReward": given(),
    "NumpyToTorch": given(),
    "RecordEpisodeStatistics": given(),
    "RecordVideo": given("videos", episode_trigger=lambda _: False),
    "RescaleObservation": given(np.float32(-1), np.float32(1)),
    "ReshapeObservation": given((2,)),
    "TransformReward": given(lambda reward: 3 * reward - 1),
    "ArrayConversion": given(np, np),
}
SINGLE = SHARED | {
    "AddRenderObservation": given(),
    "AddWhiteNoise": given(0.5),
    "Autoreset": given(),
    "DelayObservation": given(1),
    "DiscretizeAction": given(2, beneath=continuous),
    "DiscretizeObservation": given(2),
    "FrameStackObservation": given(2),
    "MaxAndSkipObservation": given(2),
    "ObstructView": given(0.3, 1),
    "OrderEnforcing": given(),
    "PassiveEnvChecker": given(),
    "RenderCollection": given(),
    "RepeatAction": given(3),
    "StickyAction": given(0.5),
    "TimeAwareObservation": given(beneath=limited),
    "TimeLimit": given(8),
    "TransformAction": given(lambda action: 1 - action, None),
    "TransformObservation": given(lambda seen: 2000 - seen, None),
}
VECTOR = SHARED | {
    "DictInfoToList": given(),
    "TransformAction": given(lambda actions: 1 - actions),
    "TransformObservation": given(lambda seen: 2000 - seen),
    "VectorizeTransformAction": given(
        wrappers.TransformAction, func=lambda a: 1 - a, action_space=None
    ),
    "VectorizeTransformObservation": given(wrappers.FlattenObservation),
    "VectorizeTransformReward": given(wrappers.ClipReward, max_reward=0.5),
}
LEFT_OUT = {
    "AtariPreprocessing": "takes only Atari's emulator",
    "ClipAction": "gives continuous actions",
    "RescaleAction": "gives continuous actions",
    "HumanRendering": "opens a window",
    "JaxToNumpy": "takes only an env in JAX",
    "JaxToTorch": "takes only an env in JAX",
    "ResizeObservation": "needs OpenCV",
    "vector": "is the module of the others",
}
CASES = [
    pytest.param(module, name, case, id=f"{module.__name__.rpartition('.')[2]}.{name}")
    for module, cases in ((wrappers, SINGLE), (wrappers.vector, VECTOR))
    for name, case in cases.items()
    if name in module.__all__
]


def test_every_wrapper_has_been_placed():
    assert not {*wrappers.__all__} - {*SINGLE, *LEFT_OUT}
    assert not {*wrappers.vector.__all__} - {*VECTOR, *LEFT_OUT}


class Tally(gym.Wrapper):
    def step(self, action):
        result = self.env.step(action)
        self.earned.append(result[1])
        return result


def by_hand(agent, wrap, beneath, is_vector, statistics, seed):
    """One episode, with the network alone."""
    tally = Tally(users.Offset("rgb_array"))
    tally.earned, inner = [], beneath(tally) if beneath else tally
    env = wrap(gym.vector.SyncVectorEnv([lambda: inner]) if is_vector else inner)
    if statistics is not None:
        env.obs_rms, env.update_running_mean = statistics, False
    seen, is_over = env.reset(seed=seed)[0], False
    while not is_over:
        if isinstance(space := env.observation_space, spaces.Dict | spaces.Discrete):
            seen = spaces.flatten(space, seen)
        inputs = torch.as_tensor(np.asarray(seen), dtype=torch.float32)
        logits = agent.logits(inputs.view(1, *agent.architecture.shape), torch.ones(1, 2).bool())
        action = logits.argmax(1).numpy()
        seen, _, terminated, truncated, _ = env.step(action if is_vector else action.item())
        is_over = terminated or truncated
    return sum(tally.earned)


@pytest.mark.parametrize(("module", "name", "case"), CASES)
def test_a_run_is_scored_as_by_hand(module, name, case, register):
    made, is_vector = [], module is wrappers.vector

    def wrap(env):
        made.append(getattr(module, name)(env, *case["args"], **case["kwargs"]))
        return made[-1]

    env_id = register("Offset-v0", users.Offset, render_mode="rgb_array")
    singles = [each for each in (case["beneath"], None if is_vector else wrap) if each]
    task = {"wrappers": singles, "vector_wrappers": [wrap] * is_vector}
    settings = {"steps": 800, "num_envs": 8, "layers": 0, "learning_rate": 0.2, "gamma": 0}
    run = gridplay.train(env_id, **task, **settings)
    statistics = getattr(made[0], "obs_rms", None)
    seeds = Task.of(env_id).seeds(0, Stream.EVALUATION, EPISODES)
    play = partial(by_hand, run.policy.agent, wrap, case["beneath"], is_vector, statistics)
    expected = list(map(play, seeds))
    assert gridplay.evaluate(env_id, run.policy, EPISODES).scores == expected
    assert gridplay.evaluate(env_id, run.path, EPISODES, **task).scores == expected
    assert 0 < sum(expected) <= 8 * EPISODES
