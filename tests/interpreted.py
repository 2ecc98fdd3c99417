"""What the built-in policies play and the views show, to compare with and without the JIT."""

import warnings
import zlib
from random import Random

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.policies.specs import prepared_policy

# A game's options, the random moves to make first, the moves to ask for, and of whom.
CASES = [
    ("tetris", {"preview": 1, "randomizer": "bag"}, 6, 4, "dellacherie bcts dt10 lookahead"),
    ("snake", {"size": 17}, 3, 60, "random bfs hamilton perfect:tries=4"),
    ("gomoku", {}, 40, 2, "expert:nodes=250,megabytes=1"),
    (
        "gomoku",
        {"size": 5, "connect": 4, "skills": True},
        5,
        1,
        "greedy minimax:nodes=40 alphabeta:nodes=40",
    ),
    ("gomoku", {"size": 7}, 8, 1, "mcts:simulations=9 mcts:simulations=4,rollout=tactical"),
    ("jiaqi", {}, 9, 2, "static positional expert:nodes=90 montecarlo:nodes=5 hybrid:nodes=30"),
    ("wargame", {"scenario": "random"}, 30, 1, "expectimax:nodes=150 expert:nodes=4 mcts:nodes=1"),
]


def transcript(cases=CASES):
    lines = []
    for name, options, opening, moves, specs in cases:
        game, rng = gridplay.make_game(name, **options), Random(0)
        start = game.new_state()
        for _ in range(opening):
            after = start.result(rng.choice(start.legal_actions()))
            start = start if after.terminal else after
        for spec in specs.split():
            policy, state, line = prepared_policy(spec, game), start, [name, spec]
            while len(line) < 2 + moves and not state.terminal:
                inputs = state.observe(policy.reads)[None] if policy.reads in game.views else None
                shown = state.batch.masks(), [0], make_rngs([len(line)])
                line.append(
                    policy.act(gridplay.Turn(state.batch if inputs is None else inputs, *shown))[0]
                )
                state = state.result(line[-1])
            line += [zlib.crc32(state.observe(kind).tobytes()) for kind in game.observation_spaces]
            lines.append(" ".join(map(str, line)))
    return lines


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)  # such as an overflow
    print(*transcript(), sep="\n")
