"""What the planner's pruning saves and changes, and what reducing words to plans saves."""

import argparse
from collections import Counter
from collections.abc import Iterator

import numpy as np

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.games.wargame.board import army
from gridplay.envs.games.wargame.combat import may_reach
from gridplay.policies.games.wargame.expectimax import Expectimax
from gridplay.policies.games.wargame.planner import TOLERANCE
from gridplay.policies.games.wargame.plans import count_walks, move
from gridplay.policies.search.base import Budget

RANDOM_SHARE = 0.2
PRUNINGS = ("none", "bound", "worst")


def positions(game: gridplay.Game, seed: int) -> Iterator[gridplay.State]:
    """Distinct positions from the planner's self-play, with some moves made at random."""
    rng, planner, seen = np.random.default_rng(seed), Expectimax(), set()
    while True:
        state = game.new_state(int(rng.integers(2**31)))
        while not state.terminal:
            if (key := state.record.tobytes()) not in seen:
                seen.add(key)
                yield state
            if rng.random() < RANDOM_SHARE:
                state = state.result(rng.choice(state.legal_actions()))
            else:
                state = state.result(planner.analyze(state, make_rngs([0])).action)


def in_contact(state: gridplay.State) -> bool:
    """Whether some unit of either side is within an enemy's movement and range."""
    record = state.record
    blue, orange = ([record.units[slot] for slot in army(record, side)] for side in range(2))
    pairs = [(first, second) for first in blue for second in orange]
    return any(
        target.health > 0 and may_reach(unit, target.row, target.column)
        for pair in pairs
        for unit, target in (pair, pair[::-1])
    )


def measure(state: gridplay.State, planners: dict[str, Expectimax]) -> Counter[str]:
    found = {name: each.weigh(state, Budget(None, None)) for name, each in planners.items()}
    results, is_close = found["none"][0], in_contact(state)
    true_total = {verdict.plan: verdict.total for verdict in results}
    counts = Counter(positions=1, contact=int(is_close))
    for name, ((chosen, *_), stats) in found.items():
        counts[f"{name} nodes"] = stats.nodes * is_close
        counts[f"{name} changed"] = int(chosen.plan != results[0].plan)
        counts[f"{name} worse"] = int(true_total[chosen.plan] < results[0].total - TOLERANCE)
    if not state.record.attacking:
        walks = count_walks(state.record, state.record.actor)
        counts["plans"] = len(results)
        counts["words"] = sum(walks[move(plan.down, plan.right)] for plan in true_total)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", default="skirmish")
    parser.add_argument("--positions", type=int, default=10_000)
    parser.add_argument("--enemy", default="uniform")
    parser.add_argument("--depth", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    planners = {
        name: Expectimax(prune=name, enemy=args.enemy, depth=args.depth) for name in PRUNINGS
    }
    source = positions(gridplay.make_game("wargame", scenario=args.scenario), args.seed)
    total: Counter[str] = Counter()
    for _ in range(args.positions):
        total.update(measure(next(source), planners))
    print(f"{total['positions']:,} positions, {total['contact']:,} of them in contact\n")
    print("| `prune` | Nodes in contact | Share | Plans changed | With a lower T |")
    print("|---|--:|--:|--:|--:|")
    for name in PRUNINGS:
        nodes, changed, worse = (total[f"{name} {key}"] for key in ("nodes", "changed", "worse"))
        share = nodes / total["none nodes"]
        print(f"| `{name}` | {nodes / total['contact']:,.0f} | {share:.1%} | {changed} | {worse} |")
    print(f"\n{total['words']:,} words reduce to {total['plans']:,} plans")


if __name__ == "__main__":
    main()
