"""How playouts and decisions slow down as the wargame grows, up to its size limit. One core."""

from collections.abc import Iterator

import numpy as np

import gridplay
from gridplay.envs.core.positions import cell_name
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.games.wargame.board import MAX_SIDE
from gridplay.envs.games.wargame.scenario import STANDARD_TYPES
from gridplay.policies.games.wargame.expectimax import Expectimax
from gridplay.policies.games.wargame.heuristics import Expert
from gridplay.policies.search.base import Search
from playouts import playout_moves
from timing import steady

POSITIONS = 200


def front(side: int) -> str:
    """A square random map, with a full column of units at each end."""
    rows = [["."] + ["?"] * (side - 2) + ["."] for _ in range(side)]
    rows[side // 3][side // 2] = rows[~(side // 3)][~(side // 2)] = "t"
    kinds = list(enumerate((list(STANDARD_TYPES) * side)[:side]))
    blue = [f"{kind} {cell_name(row, 0)}" for row, kind in kinds]
    orange = [f"{kind} {cell_name(side - 1 - row, side - 1)}" for row, kind in kinds]
    ground = "\n".join(map("".join, rows))
    return f"turns = 20\nmap = '''{ground}'''\nblue = {blue}\norange = {orange}\n"


def own_games(game: gridplay.Game) -> Iterator[gridplay.State]:
    """Positions of whole games of the planner against itself, from a random first turn."""
    rng, planner, count = np.random.default_rng(0), Expectimax(), 0
    while count < POSITIONS:
        state = game.new_state(count)
        while not state.terminal:
            yield state
            count, action = count + 1, planner.analyze(state, make_rngs([0])).action
            is_opening = state.record.turn == 1
            state = state.result(rng.choice(state.legal_actions()) if is_opening else action)


def milliseconds(policy: Search, states: list[gridplay.State]) -> str:
    policy.prepare(states[0].game)
    policy.analyze(states[0], make_rngs([0]))
    times = [1000 * policy.analyze(state, make_rngs([0])).stats.seconds for state in states]
    return f"{np.mean(times):.2f} ({max(times):.1f})"


def main() -> None:
    print(f"Gomoku: {steady(playout_moves(gridplay.make_game('gomoku'))):,.0f} moves/s\n")
    print("| Scenario | Map | Units a side | Playout decisions/s | `expectimax` | `expert` |")
    print("|---|---|--:|--:|--:|--:|")
    scenarios = {f"`{name}`": name for name in ("duel", "skirmish", "battle")}
    for name, scenario in (scenarios | {"wide": front(18), "the limit": front(MAX_SIDE)}).items():
        game = gridplay.make_game("wargame", scenario=scenario)
        states = list(own_games(game))
        states = states[:: len(states) // POSITIONS]
        size = f"{game.width}x{game.height} | {len(game.setting.armies[0])}"
        times = " | ".join(milliseconds(policy, states) for policy in (Expectimax(), Expert()))
        print(f"| {name} | {size} | {steady(playout_moves(game)):,.0f} | {times} |", flush=True)


if __name__ == "__main__":
    main()
