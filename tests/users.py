"""What a user might bring: wrappers, envs and networks, each with answers known by hand."""

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from pettingzoo import AECEnv

import gridplay
from toys import LADDER


class Toll(gym.RewardWrapper):
    """On the ladder, a toll of 5 a step makes stepping off at once the best."""

    def __init__(self, env, toll=5):
        super().__init__(env)
        self.toll = toll

    def reward(self, reward):
        return reward - self.toll


class VectorToll(gym.vector.VectorRewardWrapper):
    def rewards(self, rewards):
        return rewards - 5


class Mirrored(gym.ObservationWrapper):
    """Other observations in the same space."""

    def observation(self, observation):
        return observation[..., ::-1].copy()


def tolled_ladder(**options):
    return Toll(gym.make(LADDER, **options))


class One(gym.Env):
    """Ten steps that all show 0. Action 1 earns 1."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, float(action), self.time == 10, False, {}


class Swapped(gym.ActionWrapper):
    def action(self, action):
        return 1 - action


class Offset(gym.Env):
    """Eight steps, each rewarded for saying whether a number is above 1000. It is never far off."""

    observation_space = spaces.Box(0, 2000, (1, 2), np.float32)
    action_space = spaces.Discrete(2)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self._deal(), {}

    def step(self, action):
        self.time, reward = self.time + 1, float(action == (self.number > 1000))
        return self._deal(), reward, self.time == 8, False, {}

    def render(self):
        return np.full((4, 4, 3), 255 * (self.number > 1000), np.uint8)

    def _deal(self):
        self.number = 1000 + self.np_random.choice([-3, -2, 2, 3])
        return np.float32([[self.number, self.time]])


class Echo(gym.Env):
    """One step, rewarded for saying what is shown: 5, 6 or 7. An 8 is never legal, and fails."""

    SHOWN = {  # noqa: RUF012
        "discrete": (spaces.Discrete(3, start=-1), lambda n: n - 1),
        "box": (spaces.Box(0, 1, (3,), np.float64), lambda n: np.eye(3)[n]),
        "binary": (spaces.MultiBinary(3), lambda n: np.eye(3, dtype=np.int8)[n]),
        "multi": (spaces.MultiDiscrete([2, 3], start=[4, 1]), lambda n: np.array([4, n + 1])),
        "tuple": (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]), lambda n: (1, n)),
        "dict": (
            spaces.Dict(a=spaces.Box(0, 1, ()), b=spaces.Dict(c=spaces.Discrete(3))),
            lambda n: {"a": np.array(1, np.float32), "b": {"c": n}},
        ),
    }
    action_space = spaces.Discrete(4, start=5)

    def __init__(self, shown="discrete", mask="info"):
        (self.observation_space, self._show), self._mask = self.SHOWN[shown], mask
        if mask == "dict":
            parts = {"observation": self.observation_space, "action_mask": spaces.MultiBinary(4)}
            self.observation_space = spaces.Dict(parts)
        if mask == "method":
            self.action_masks = lambda: [True, True, True, False]

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self._number = int(self.np_random.integers(3))
        return self._report()

    def step(self, action):
        assert action in (5, 6, 7)
        observation, info = self._report()
        return observation, float(action == 5 + self._number), True, False, info

    def _report(self):
        seen, mask = self._show(self._number), np.array([1, 1, 1, 0], np.int8)
        if self._mask == "dict":
            return {"observation": seen, "action_mask": mask}, {}
        return seen, {"info": {"action_mask": mask}, "list": {"action_mask": [1, 1, 1, 0]}}.get(
            self._mask, {}
        )


class Gifts(AECEnv):
    """Each agent moves once: 0 keeps 1 for itself, and 1 gives 3 to both. It is not zero-sum."""

    metadata = {"name": "gifts"}  # noqa: RUF012
    possible_agents = ("anne", "bob")

    def observation_space(self, agent):
        return spaces.Discrete(2)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return self.possible_agents.index(agent)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = list(self.possible_agents), "anne"
        self.rewards, self._cumulative_rewards = ({"anne": 0, "bob": 0} for _ in range(2))
        self.terminations, self.truncations = ({"anne": False, "bob": False} for _ in range(2))
        self.infos = {"anne": {}, "bob": {}}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        self._cumulative_rewards[mover] = 0
        self.rewards = {agent: 3 if action else int(agent == mover) for agent in self.agents}
        self._accumulate_rewards()
        self.terminations = dict.fromkeys(self.agents, mover == "bob")
        self.agent_selection = "anne" if mover == "bob" else "bob"
        return None


class Stubborn(gridplay.Policy):
    """At Nim, it takes as near to `take` as it may."""

    def __init__(self, take=1):
        self.take = take

    def act(self, turn):
        return np.minimum(self.take, turn.masks.sum(axis=1)) - 1


class TwoHeads(torch.nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.high = float(observation_space.high.max())
        self.logits = torch.nn.Linear(spaces.flatdim(observation_space), action_space.n)
        self.value = torch.nn.Linear(spaces.flatdim(observation_space), 1)

    def forward(self, observations):
        inputs = observations.flatten(1) / self.high
        return self.logits(inputs), self.value(inputs)


class Measuring(TwoHeads):
    """It asks for the batch's size in the way that plain tracing would fix."""

    def forward(self, observations):
        return super().forward(observations.view(len(observations), -1))


class Branching(TwoHeads):
    """Which way it goes depends on its inputs, so it has no one graph."""

    def forward(self, observations):
        return super().forward(observations if observations.sum() > 0 else -observations)


def step_off(state):
    return 0
