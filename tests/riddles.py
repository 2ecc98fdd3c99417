"""Tiny envs, each of which only one mechanism can solve."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Riddle(gym.Env):
    """One step. It shows a cue of 0 or 1, and rewards the action that suits it."""

    observation_space = spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(2)), 0
        return self.observe(), self.info()

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observe(), float(self.reward(action)), True, False, self.info()

    def observe(self):
        return np.float32([self.cue])

    def info(self):
        return {}

    def reward(self, action):
        return action == self.cue


class Dials(Riddle):
    """Each dial is best turned high, but the cue forbids the top of one of them."""

    action_space = spaces.MultiDiscrete([3, 2], start=[-1, 5])

    def parts(self):
        return np.int8([1, 1, self.cue]), np.int8([1, 1 - self.cue])

    def info(self):
        return {"action_mask": self.parts()}

    def reward(self, action):
        choices = action - self.action_space.start
        assert all(mask[choice] for mask, choice in zip(self.parts(), choices, strict=True))
        return choices.sum() / 2


class Switches(Riddle):
    action_space = spaces.MultiBinary((2, 2))

    def reward(self, action):
        return np.mean(action == [[self.cue, 1], [0, 1 - self.cue]])


class Levers(Riddle):
    """The best numbers lie far from 0, one of them at its bound, in ranges that differ widely."""

    action_space = spaces.Box(np.float32([100, -0.01]), np.float32([300, 0.01]))

    def reward(self, action):
        return 1 - ((action[0] - 150 - 100 * self.cue) / 100) ** 2 - (0.01 - action[1]) * 25


class Faint(Riddle):
    """The cue is tiny and far from 0, beside loud noise, and the reward is tiny too."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(-np.inf, np.inf, (3,))

    def observe(self):
        return np.float32([0.01 + 1e-4 * self.cue, *self.np_random.normal(0, 1000, 2)])

    def reward(self, action):
        return 1e-5 * (action == self.cue)


class Picture(Riddle):
    """A bright cell shows the cue by its colour, unless the text tells it instead."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=(9, 8, 3), has_text=False):
        self.shape, self.has_text, image = shape, has_text, spaces.Box(0, 255, shape, np.uint8)
        parts = {"a": spaces.Discrete(3), "image": image, "text": Words()}
        self.observation_space = spaces.Dict(parts) if has_text else image

    def observe(self):
        image = np.zeros(self.shape, np.uint8)
        is_told = self.has_text and self.np_random.integers(2)
        planes = np.moveaxis(image, -1, 0) if self.shape[-1] == 3 else image
        planes[2 if is_told else self.cue].flat[self.np_random.integers(planes[0].size)] = 255
        text = f"take {self.cue}" if is_told else "that one"
        return {"a": 1, "image": image, "text": text} if self.has_text else image


class Words(spaces.Space):
    """As MiniGrid's missions are."""

    def sample(self, mask=None):
        return "that one"

    def contains(self, x):
        return isinstance(x, str)


class Recall(Riddle):
    """The cue shows only at first. Two to five steps later, it must be named, under a mask."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Box(-1, 1, (2,))

    def observe(self):
        if self.time == 0:
            self.due = self.np_random.integers(2, 6)
        return np.float32([(2 * self.cue - 1) * (self.time == 0), self.time == self.due])

    def info(self):
        is_due = self.time == self.due
        return {"action_mask": np.int8([is_due, is_due, not is_due])}

    def step(self, action):
        assert self.info()["action_mask"][action]
        is_due, self.time = self.time == self.due, self.time + 1
        return self.observe(), float(is_due and action == self.cue), is_due, False, self.info()
