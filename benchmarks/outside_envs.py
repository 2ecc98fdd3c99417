"""Real outside envs, each trained by PPO as it comes, and scored in two ways that must agree.

make bench-outside
"""

import argparse
import sys
from functools import partial
from tempfile import TemporaryDirectory

import gymnasium as gym
import minatar.gym
import numpy as np
import pettingzoo
from minigrid.wrappers import ImgObsWrapper

import gridplay
from gridplay.common.seeds import Stream
from gridplay.envs.task import Task

EPISODES = 30
NORMALISED = [gym.wrappers.NormalizeObservation, gym.wrappers.NormalizeReward]
SHORT = {"num_envs": 8, "segment_steps": 64, "minibatch": 64}
CASES = {
    "MiniGrid-Empty-5x5-v0": ("minigrid:MiniGrid-Empty-5x5-v0", {"steps": 50_000}),
    "the same, `ImgObsWrapper` and a CNN": (
        "minigrid:MiniGrid-Empty-5x5-v0",
        {"steps": 50_000, "wrappers": [ImgObsWrapper], "network": "cnn", "hidden": 16},
    ),
    "MinAtar/Breakout-v1, a CNN": ("MinAtar/Breakout-v1", {"network": "cnn", "hidden": 16}),
    "LunarLander-v3": ("LunarLander-v3", {}),
    "the same, normalised": ("LunarLander-v3", {"wrappers": NORMALISED}),
    "highway-fast-v0": ("highway_env:highway-fast-v0", {"steps": 5000, **SHORT}),
    "classic/tictactoe-v3": ("classic/tictactoe-v3", {"steps": 50_000}),
    "classic/connect_four-v3": ("classic/connect_four-v3", {"steps": 50_000}),
}


def own_loop(name: str, wrappers: list, run: gridplay.Policy) -> list[float]:
    """On `evaluate`'s seeds, with the rewards from beneath the wrappers."""
    scores = []
    for seed in Task.of(name).seeds(0, Stream.EVALUATION, EPISODES):
        env = bare = gym.wrappers.RecordEpisodeStatistics(gym.make(name))
        for wrapper in wrappers:
            env = wrapper(env)
        policy = gridplay.make_policy(run, env)
        observation, info = env.reset(seed=seed)
        while not bare.return_queue:
            observation, *_, info = env.step(policy(observation, info))
        scores += bare.return_queue
    return scores


def own_loop_of_two(name: str, run: gridplay.Policy, games: int = 300) -> list[float]:
    """The opponent draws other moves than in `evaluate`, so only the means can agree."""
    env, scores = pettingzoo.make("aec", name), []
    policies = [gridplay.make_policy(each, env) for each in (run, "random")]
    for seed in range(games):
        env.reset(seed=seed)
        for agent in env.agent_iter():
            observation, reward, terminated, truncated, info = env.last()
            seat, is_over = env.possible_agents.index(agent), terminated or truncated
            scores += [reward] * (is_over and seat == 0)
            env.step(None if is_over else policies[seat](observation, info))
    return scores


def measure(label: str, name: str, settings: dict) -> bool:
    has_seats = Task.of(name).has_seats
    score = partial(gridplay.evaluate, name, episodes=300 if has_seats else EPISODES, trust=True)
    with TemporaryDirectory() as folder:
        run = gridplay.train(name, "ppo", out=folder, **settings)
        found, policy = score(run.path), gridplay.load(run.path)
    if has_seats:
        own = own_loop_of_two(name, policy)
        agree = abs(np.mean(own) - found.mean) < found.ci95[1] - found.ci95[0]
    else:
        own = own_loop(name, settings.get("wrappers", []), policy)
        agree = np.allclose(own, found.scores, atol=1e-3)
    figures = (f"{each:,.2f}" for each in (score("random").mean, found.mean, np.mean(own)))
    print(f"| {label} | {run.steps:,} | {run.seconds:.0f} s | {' | '.join(figures)} |", flush=True)
    return bool(agree)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the envs whose ids hold this")
    only = parser.parse_args().only
    minatar.gym.register_envs()
    print("| Env | Steps | Time | `random` | `evaluate` | Own loop |\n|---|--:|--:|--:|--:|--:|")
    cases = {label: case for label, case in CASES.items() if only in case[0]}
    if wrong := [label for label, case in cases.items() if not measure(label, *case)]:
        sys.exit(f"the two scores differ for {', '.join(wrong)}")


if __name__ == "__main__":
    main()
