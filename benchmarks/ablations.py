"""KataGo's ideas (Wu, 2019) and a reused tree, each against plain AlphaZero on 6x6 Gomoku.

Every run has as many steps and, on average, simulations. A match is between runs of one seed.
"""

import argparse
from tempfile import TemporaryDirectory

import numpy as np
import torch

import gridplay
from gridplay.learners import AlphaZero, NetworkPolicy, SearchPolicy
from guided_matches import results_of, score_text

FULL, FAST, FULL_EVERY = 40, 8, 4  # simulations, for a mean of 16; and moves
POOLED = 6  # channels
SHARED = {"strength_games": 0}


def add_pooling(agent) -> None:
    """Halfway up the tower, some channels are biased by the others' means and maxima."""

    def pooled(_, __, features):
        some = features[:, :POOLED]
        rest = torch.zeros_like(features[:, 2 * POOLED :, 0, 0])
        biases = torch.cat([rest, some.mean((2, 3)), some.amax((2, 3))], 1)
        return features + biases[..., None, None]

    agent.actor.tower.blocks[1].register_forward_hook(pooled)


class Pooling(AlphaZero):
    def setup(self) -> None:
        add_pooling(self.agent)
        super().setup()


class SomeFull(gridplay.Policy):
    """Only a full search gives the policy a target."""

    reads = "state"

    def __init__(self, network, **options) -> None:
        self.players = {n: SearchPolicy(network, simulations=n, **options) for n in (FULL, FAST)}

    def act(self, turn):
        is_full = np.random.randint(FULL_EVERY) == 0  # noqa: NPY002 (the run seeds it)
        actions, found = self.players[FULL if is_full else FAST].act(turn)
        return actions, found | {"policies": found["policies"] * is_full}


class PlayoutCap(AlphaZero):
    def setup(self) -> None:
        super().setup()
        self.player.policy = SomeFull(
            NetworkPolicy(self.agent, reads=self.observation),
            considered=self.settings.considered,
            temperature=self.temperature,
        )


THREATS = {"hidden": 32, "layers": 1, "env": {"observation": "threats"}}
VARIANTS = {
    "`ownership_weight=1`": (AlphaZero, {"ownership_weight": 1.0}),
    "global pooling": (Pooling, {}),
    "features of the game: `threats`": (AlphaZero, THREATS),
    "full searches on a quarter of the moves": (PlayoutCap, {}),
    "`reuse_tree`": (AlphaZero, {"reuse_tree": True}),
}


def trained(learner: type, settings: dict, steps: int, seed: int) -> gridplay.Policy:
    gridplay.register_learner("variant", learner)
    with TemporaryDirectory() as folder:
        settings = settings | SHARED | {"steps": steps, "seed": seed, "out": folder}
        gridplay.train("gomoku", "variant", preset="alphazero", **settings)
        policy = gridplay.load(f"{folder}:simulations=16")
    if learner is Pooling:
        add_pooling(policy.network.agent)
    return policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=16_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="the variants whose names hold this")
    args = parser.parse_args()
    plain = [trained(AlphaZero, {}, args.steps, seed) for seed in range(args.seeds)]
    for name in (name for name in VARIANTS if args.only in name):
        matches = (
            results_of("gomoku", trained(*VARIANTS[name], args.steps, seed), rival, 400, seed)
            for seed, rival in enumerate(plain)
        )
        print(f"| {name} | {' | '.join(map(score_text, matches))} |", flush=True)


if __name__ == "__main__":
    main()
