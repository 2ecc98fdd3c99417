"""A guided search against other policies, on the arena's openings but with the games in one batch.

The arena plays one game at a time, which costs a network ten times as much.

python benchmarks/guided_matches.py jiaqi pretrained greedy pretrained:untrained=true
"""

import argparse
from collections import Counter
from functools import reduce

import torch

import gridplay
from gridplay.common.intervals import score_interval
from gridplay.common.seeds import Stream, game_seeds
from gridplay.envs.registry import game_class
from gridplay.envs.task import Task
from gridplay.evaluation.arena.matches import random_openings
from gridplay.policies.specs import PolicyLike, prepared_policy, resolve_policy
from gridplay.rollouts.environments import make_envs
from gridplay.rollouts.loop import play
from gridplay.rollouts.steppers import stepper_of


def results_of(name: str, spec: PolicyLike, rival: PolicyLike, games: int, seed: int) -> Counter:
    """Each opening is played from both seats, under the options that `spec` trained with."""
    policy, seeds = (
        resolve_policy(spec, game_class(name)),
        game_seeds(seed, Stream.ARENA, games // 2),
    )
    stepper = stepper_of(
        make_envs(Task.of(name, {**policy.env_options, "opponent": None}), len(seeds))
    )
    game, results = stepper.game, Counter()
    players = [prepared_policy(each, game) for each in (policy, rival)]
    starts = [
        reduce(gridplay.State.result, opening, game.new_state(own)).record
        for opening, own in zip(random_openings(game, None, seeds), seeds, strict=True)
    ]
    for side in (1, -1):
        stepper.reset(seeds)
        stepper.batches[0].records[:] = starts
        for step in play(stepper, players[::side], len(seeds)):
            results.update(side * episode.score for episode in step.episodes)
    return results


def score_text(results: Counter) -> str:
    score = (results[1] + results[0] / 2) / results.total()
    low, high = score_interval(score, results.total())
    return f"{score:.1%} ({low:.1%} to {high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("policy")
    parser.add_argument("rivals", nargs="+")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)
    for rival in args.rivals:
        results = results_of(args.game, args.policy, rival, args.games, args.seed)
        result = f"{score_text(results)} | {results[1]}-{results[0]}-{results[-1]}"
        print(f"| `{args.policy}` | `{rival}` | {result} |", flush=True)


if __name__ == "__main__":
    main()
