"""A policy of today's against one of the release, 45e6b76, which plays in a process of its own.

git worktree add ../release 45e6b76 && pip install --no-deps --target ../released ../release
python benchmarks/against_release.py ../released jiaqi pretrained expert --seconds 0.02
"""

import argparse
import json
import os
import subprocess
import sys

import numpy as np

import gridplay

SERVER = """
import json, sys
from gridplay import make_game
from gridplay.envs.chance import make_rngs
from gridplay.trainers.specs import prepared_policy

game = make_game(sys.argv[1])
policy = prepared_policy(sys.argv[2], game)
for line in sys.stdin:
    text, seed = json.loads(line)
    print(policy.analyze(game.from_text(text), make_rngs([seed])).action, flush=True)
"""


class Released(gridplay.Policy):
    """Its clock starts when it has read the position, but the time that is reported includes it."""

    reads = "state"

    def __init__(self, folder: str, spec: str) -> None:
        self.folder, self.spec = folder, spec

    def with_budget(self, nodes: int | None, seconds: float | None) -> gridplay.Policy:
        return Released(self.folder, f"{self.spec}:seconds={seconds}") if seconds else self

    def prepare(self, game: gridplay.Game | None) -> None:
        self.game = game

    def reset(self, games: np.ndarray) -> None:
        if "process" not in vars(self):
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", SERVER, self.game.name, self.spec],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": self.folder},
                text=True,
            )
            self._ask(self.game.new_state(), 0)  # it compiles, off the clock

    def act(self, turn: gridplay.Turn) -> np.ndarray:
        return np.array([*map(self._ask, turn.inputs, turn.seeds.tolist())])

    def _ask(self, state: gridplay.State, seed: int) -> int:
        print(json.dumps([state.to_text(), seed >> 1]), file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("folder", "game", "policy", "rival"):
        parser.add_argument(name)
    parser.add_argument("--seconds", type=float, help="for a move of each")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    result = gridplay.arena(
        args.game,
        [args.policy, Released(args.folder, args.rival)],
        args.games,
        seed=args.seed,
        seconds=args.seconds,
        workers=args.workers,
        timeout=120,
        env={"size": 15} if args.game == "gomoku" else None,
    )
    (ours, theirs), (pair,) = result.policies, result.pairs
    assert ours.forfeits == theirs.forfeits == 0, (ours.fault, theirs.fault)
    print(
        f"| {args.game} | {pair.wins}-{pair.draws}-{pair.losses} | {pair.score:.1%} "
        f"| {100 * pair.ci95[0]:.1f} to {100 * pair.ci95[1]:.1f} "
        f"| {ours.ms_per_move:.1f}, {theirs.ms_per_move:.1f} |"
    )


if __name__ == "__main__":
    main()
