"""Batched `observation="pixels"` against Gymnasium's `AddRenderObservation` on the same game."""

import os

import gymnasium as gym

from gridplay.envs.registry import GAMES
from speed import compare
from workloads import batch_steps, steps_of

GOAL = 100

if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Game | `pixels` | Steps a second | `AddRenderObservation` | Steps a second | Ratio |")
    print("|---|---|--:|---|--:|--:|")
    ratios = []
    for name, (env_id, *_) in GAMES.items():
        rendered = gym.wrappers.AddRenderObservation(gym.make(env_id, render_mode="rgb_array"))
        meters = batch_steps(env_id, observation="pixels"), steps_of(rendered, at_once=5)
        ours, theirs, ratio = compare(*meters)
        spaces = rendered.unwrapped.game.observation_spaces["pixels"], rendered.observation_space
        own, other = ("{}x{}".format(*space.shape) for space in spaces)
        print(f"| {name} | {own} | {ours:,.0f} | {other} | {theirs:,.0f} | {ratio:,.0f} |")
        ratios.append(ratio)
    assert min(ratios) >= GOAL
