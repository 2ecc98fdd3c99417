"""A classroom experiment: six textbook players on 7x7, and what MCTS costs as the board grows."""

import argparse
from statistics import median

import gridplay
from gridplay.common.intervals import score_interval
from gridplay.envs.core.rng import make_rngs
from gridplay.evaluation.arena.reports import as_json
from gridplay.policies.specs import prepared_policy
from gridplay.scripts import arena

PLAYERS = ("random", "greedy", "minimax", "alphabeta", "mcts")
TACTICAL = "mcts:simulations=80,rollout=tactical"


def mcts_milliseconds(size: int, rollout: str) -> float:
    game = gridplay.make_game("gomoku", size=size)
    policy = prepared_policy(f"mcts:simulations=200,rollout={rollout}", game)
    state = game.new_state()
    return 1000 * median(
        policy.analyze(state, make_rngs([seed])).stats.seconds for seed in range(101)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=50, help="games a pair")
    games = parser.parse_args().games
    result = gridplay.arena("gomoku", [*PLAYERS, TACTICAL], games, env={"size": 7}, seconds=0.03)
    arena.show(as_json(result))
    for each in result.policies:
        played = each.wins + each.draws + each.losses
        low, high = score_interval(each.wins / played, played)
        print(f"{each.name} won {each.wins / played:.1%} ({low:.1%} to {high:.1%})")

    print("\nAt equal depth instead of equal time")
    specs = ["minimax:depth=2", "alphabeta:depth=2", "alphabeta:depth=2,ordering=false"]
    for each in gridplay.arena("gomoku", specs, games, env={"size": 7}).policies:
        print(f"{each.name}: {each.nodes_per_move:.0f} nodes a move")

    print("\n200 simulations from the empty board")
    for size in range(5, 16, 2):
        plain, tactical = (mcts_milliseconds(size, each) for each in ("random", "tactical"))
        print(f"{size}x{size}: {plain:.2f} ms with random rollouts, {tactical:.2f} with tactical")


if __name__ == "__main__":
    main()
