"""Write policies/games/gomoku/suite.toml: `python tools/gomoku_suite.py`.

Problems come from the last moves of quick, seeded games. Every legal move of a problem is put to
the expert's threat search, in which the defender tries each move that does not lose at once:

    attack    each answer is proven to win, and every other move is proven to lose
    defence   every move but the answers is proven to lose; after an answer, neither a threat
              search nor the main search finds a loss, which is no proof that there is none

No problem is won or saved by just making five or stopping it. An opening has no win by threats
for the player to move, and the main search finds it about even.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import gridplay
from gridplay.envs.core.state import State
from gridplay.evaluation.suite import FORMAT_VERSION
from gridplay.policies.games.gomoku.nodes import DECIDED
from gridplay.policies.games.gomoku.searcher import Searcher
from gridplay.policies.games.gomoku.shapes import MAKES_FIVE
from gridplay.policies.games.gomoku.weights import LOGIT, WEIGHTS_FILE, shipped_weights
from gridplay.policies.search.base import Budget

VERSION = 1
ENV = {"size": 15, "connect": 5, "rule": "freestyle", "skills": False}
OPENINGS, EVEN = 40, 0.25 * LOGIT
KINDS = ("attack", "defence")
LONGEST, EACH = (7, 13, 99), 10  # at most so many of a kind with proofs up to each length
MAX_ANSWERS, MAX_STONES, LAST_MOVES = 3, 60, 6
PLAY_NODES, PROOF_NODES, CHECK_NODES = 500, 2_000, 50_000

GAME: Any = gridplay.make_game("gomoku", **ENV)
SEARCHER = Searcher(GAME, shipped_weights(), 4)


def after(actions: list[int]) -> State:
    state = GAME.new_state()
    for action in actions:
        state = state.result(action)
    return state


def value(state: State, nodes: int) -> int:
    SEARCHER.load(state)
    return SEARCHER.decide(Budget(nodes, None)).value


def plies_to_win(state: State, nodes: int, first: int | None = None) -> int | None:
    """The length of a proven win for the player to move, if one is found."""
    SEARCHER.load(state)
    proof = SEARCHER.prove(SEARCHER.moves if first is None else [first], Budget(nodes, None))
    return SEARCHER.plies_to_end(proof.value) if proof else None


def random_opening(rng: np.random.Generator) -> list[int]:
    rows, columns = np.divmod(rng.choice(49, rng.integers(3, 7), replace=False), 7)
    top, left = rng.integers(0, GAME.width - 6, 2)
    return ((top + rows) * GAME.width + left + columns).tolist()


def is_even(actions: list[int]) -> bool:
    state = after(actions)
    return all(abs(value(state, nodes)) < EVEN for nodes in (PROOF_NODES, CHECK_NODES))


def endings(rng: np.random.Generator) -> Iterator[list[int]]:
    """The positions of one game just before and after a win comes in sight."""
    state, seen = after(actions := random_opening(rng)), 0
    while not state.terminal and len(actions) < MAX_STONES and seen < LAST_MOVES:
        SEARCHER.load(state)
        found = SEARCHER.decide(Budget(PLAY_NODES, None))
        if SEARCHER.threats.max() < MAKES_FIVE:
            seen += found.value >= DECIDED
            if len(actions) > 10:
                yield list(actions)
        actions.append(found.line[0])
        state = state.result(found.line[0])


def problem_at(actions: list[int], wanted: Counter[tuple[str, int]]) -> dict[str, Any] | None:
    """Sort every legal move into won, lost or open, and give up once that cannot make a problem."""
    state = after(actions)
    SEARCHER.load(state)
    near, legal = SEARCHER.moves, state.legal_actions()
    won, lost, left = {}, {}, []
    for move in sorted(set(legal) - set(near))[:1] + near + legal:  # a far move fails soonest
        if move in won or move in lost or move in left:
            continue
        if plies := plies_to_win(state.result(move), PROOF_NODES):
            lost[move] = 1 + plies
        elif plies := plies_to_win(state, PROOF_NODES, move):
            won[move] = plies
        else:
            left.append(move)
        if not lost or not any(wanted[kind, n] for kind in KINDS[: 2 - bool(won)] for n in LONGEST):
            return None
        if (won and left) or len(won) + len(left) > MAX_ANSWERS:
            return None
    if not won and not left:
        return None
    kind, plies = ("attack", min(won.values())) if won else ("defence", max(lost.values()))
    group = (kind, min(length for length in LONGEST if plies <= length))
    if wanted[group] == 0 or plies < 5 or any(is_decided(state.result(move)) for move in left):
        return None
    wanted[group] -= 1
    return {"kind": kind, "plies": plies, "answers": sorted(won or left), "actions": actions}


def is_decided(state: State) -> bool:
    return plies_to_win(state, CHECK_NODES) is not None or value(state, CHECK_NODES) > 2 * LOGIT


def suite_text(openings: list[list[int]], problems: list[dict[str, Any]]) -> str:
    def table(values: dict[str, Any]) -> str:
        return (
            "{ " + ", ".join(f"{key} = {json.dumps(each)}" for key, each in values.items()) + " }"
        )

    lines = ["# Written by tools/gomoku_suite.py, which says what is proven."]
    lines += [f"format = {FORMAT_VERSION}", f"version = {VERSION}", "openings = ["]
    lines += [*(f"    {opening}," for opening in openings), "]", "problems = ["]
    for kind in KINDS:
        own = sorted((p for p in problems if p["kind"] == kind), key=lambda p: p["plies"])
        lines += [f"    {table({'name': f'{kind}-{n}', **p})}," for n, p in enumerate(own, 1)]
    lines += ["]", "", "[env]", *(f"{key} = {json.dumps(each)}" for key, each in ENV.items())]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=WEIGHTS_FILE.with_name("suite.toml"))
    parser.add_argument("--games", type=int, default=235, help="how many to look through")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    openings: list[list[int]] = []
    while len(openings) < OPENINGS:
        if is_even(opening := random_opening(rng)):
            openings.append(opening)
    wanted, problems = Counter({(kind, n): EACH for kind in KINDS for n in LONGEST}), []
    for number in range(1, args.games + 1):
        found = (problem_at(actions, wanted) for actions in reversed(list(endings(rng))))
        if problem := next(filter(None, found), None):
            problems.append(problem)
            args.out.write_text(suite_text(openings, problems))
            print(f"game {number}: {problem['kind']} in {problem['plies']}", flush=True)
        if not wanted.total():
            break


if __name__ == "__main__":
    main()
