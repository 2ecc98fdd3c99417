"""Fit the weights of Gomoku's `expert` to its own play: one round of improvement.

    python benchmarks/gomoku_weights.py play games.json --games 1500 --seed 1000
    python benchmarks/gomoku_weights.py fit games.json

A position's worth learns the TD(lambda) return of the search's values, and a move's promise learns
which move the search chose. `fit` overwrites policies/games/gomoku/weights.toml.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

import gridplay
from gridplay.envs.core.state import State
from gridplay.policies.games.gomoku.nodes import DECIDED
from gridplay.policies.games.gomoku.searcher import Searcher
from gridplay.policies.games.gomoku.shapes import MAKES_FIVE, NUM_CODES, NUM_SHAPES, TWO, shapes_of
from gridplay.policies.games.gomoku.weights import (
    FOLLOW_REACH,
    LOGIT,
    TABLES,
    WEIGHTS_FILE,
    shipped_weights,
)
from gridplay.policies.search.base import Budget

SIZES = (15, 20)
STRAYING, LAMBDA, MAX_STONES = 0.15, 0.7, 100
RIVALS = 40  # the chosen move is ranked against so many others

HIGH, LOW = np.tril_indices(NUM_SHAPES)
STRONGEST = np.concatenate([np.arange(NUM_SHAPES), HIGH])  # the better shape in each term
FAR = FOLLOW_REACH + 1


def make_searchers() -> dict[int, Searcher]:
    games = {size: gridplay.make_game("gomoku", size=size) for size in SIZES}
    return {size: Searcher(game, shipped_weights(), 1) for size, game in games.items()}


def play(searcher: Searcher, nodes: int, rng: np.random.Generator) -> dict[str, Any]:
    """A few random stones, then the search's moves, with some strays, until fours alone win."""
    size, state, steps = searcher.game.width, searcher.game.new_state(), []
    corner = rng.integers(0, size - 6, 2)
    offsets = np.divmod(rng.choice(49, rng.integers(2, 9), replace=False), 7)
    opening = ((corner[0] + offsets[0]) * size + corner[1] + offsets[1]).tolist()
    for move in opening:
        state = state.result(move)
    while not state.terminal and state.record.stones < MAX_STONES:
        searcher.load(state)
        if searcher.prove(searcher.moves, Budget(nodes, None), 0):
            steps.append((None, None, DECIDED))
            break
        found = searcher.decide(Budget(nodes, None))
        strays = rng.random() < STRAYING and searcher.threats[1].max() < MAKES_FIVE
        move = int(rng.choice(searcher.moves[:10])) if strays else found.line[0]
        steps.append((move, found.line[0], found.value))
        state = state.result(move)
    return {"size": size, "opening": opening, "steps": steps}


def returns(steps: list[Any]) -> list[float]:
    """Each mover's chance to win. Nothing is carried back over a stray move."""
    chances: list[float] = []
    for move, best, value in reversed(steps):
        chance = 0.5 + 0.5 * np.tanh(value / LOGIT / 2)
        carried = LAMBDA if chances and move == best and abs(value) < DECIDED else 0
        chances.append(chance + carried * (1 - chances[-1] - chance) if carried else chance)
    return chances[::-1]


def positions(games: list[Any]) -> Iterator[tuple[Searcher, list[int], int, float]]:
    """Each position that has a choice, loaded, with its moves so far, best move and return."""
    searchers = make_searchers()
    for game in games:
        searcher, history = searchers[game["size"]], list(game["opening"])
        state: State = searcher.game.new_state()
        for move in history:
            state = state.result(move)
        for (move, best, _), chance in zip(game["steps"], returns(game["steps"]), strict=True):
            if move is not None:
                searcher.load(state)
                if searcher.threats[1].max() < MAKES_FIVE:
                    yield searcher, history, best, chance
                state, history = state.result(move), [*history, move]


def terms_of_codes() -> np.ndarray:
    """The ten terms of every code, as indices into the shapes' weights and then the pairs'."""
    shapes = np.sort(shapes_of(np.arange(NUM_CODES))).T
    pairs = [NUM_SHAPES + high * (high + 1) // 2 + low for low, high in combinations(shapes, 2)]
    return np.stack([*shapes, *pairs], axis=1)


def examples(games: list[Any]) -> dict[str, np.ndarray]:
    terms, rows = terms_of_codes(), {name: [] for name in ("counts", "chance", "codes", "apart")}
    for searcher, history, best, chance in positions(games):
        empty = np.delete(searcher.codes, history, axis=1)
        rows["counts"].append(
            [np.bincount(t.ravel(), minlength=len(STRONGEST)) for t in terms[empty]]
        )
        rows["chance"].append(chance)
        moves = [best, *(move for move in searcher.moves if move != best)][:RIVALS]
        if len(moves) == RIVALS and chance > 0.001:
            cells = np.divmod(
                [moves, [history[-1]] * RIVALS, [history[-2]] * RIVALS], searcher.game.width
            )
            apart = np.sort([abs(axis[1:] - axis[0]) for axis in cells], axis=0)
            rows["apart"].append(np.where(apart[1] < FAR, apart[1] * FAR + apart[0], 0))
            rows["codes"].append(searcher.codes[:, moves])
    return {name: np.array(values) for name, values in rows.items()}


def minimise(loss: Callable[..., Any], *shapes: tuple[int, ...]) -> list[np.ndarray]:
    """The weights of these shapes, as whole numbers, that make a convex loss least."""
    import torch

    weights = [torch.zeros(shape, requires_grad=True) for shape in shapes]
    optimiser = torch.optim.LBFGS(weights, max_iter=150, line_search_fn="strong_wolfe")

    def step() -> Any:
        optimiser.zero_grad()
        value = loss(*weights)
        value.backward()
        return value

    optimiser.step(step)
    print(f"{loss.__name__}: {step().item():.4f}")
    return [weight.detach().numpy() for weight in weights]


def fit_worth(counts: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """`moving`, `waiting` and `tempo`. Lone shapes weigh the same in both tables, or else the
    value of having the move would grow with the board."""
    import torch

    mover, other = counts[:, 0], counts[:, 1]
    columns = np.hstack([mover - other, (mover + other) * (STRONGEST >= TWO)]).astype(np.float32)
    means = columns.mean(axis=0)
    scales = columns.std(axis=0) + 0.5
    inputs, targets = torch.tensor((columns - means) / scales), torch.tensor(chances).float()

    def worth_loss(weights: Any, bias: Any) -> Any:
        logits = inputs @ weights + bias
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets)
        return loss + 2e-4 * weights.square().sum()

    weights, bias = minimise(worth_loss, scales.shape, ())
    shared, extra = np.split(weights / scales, 2)
    return shared + extra, shared - extra, float(bias - means @ (weights / scales))


def fit_promise(codes: np.ndarray, apart: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`attack`, `defence` and `follow`. In each example the chosen move comes first."""
    import torch

    distinct, which = np.unique(codes, return_inverse=True)
    terms, own, other, theirs, ours = (
        torch.tensor(indices).long().contiguous()
        for indices in (
            terms_of_codes()[distinct],
            *which.reshape(codes.shape).swapaxes(0, 1),
            *apart.swapaxes(0, 1),
        )
    )

    def promise_loss(tables: Any, follow: Any) -> Any:
        attack, defence = tables[:, terms].sum(dim=2)
        logits = (
            attack.take(own) + defence.take(other) + follow[0].take(theirs) + follow[1].take(ours)
        )
        return -logits.log_softmax(dim=1)[:, 0].mean() + 1e-4 * tables.square().sum()

    tables, follow = minimise(promise_loss, (2, len(STRONGEST)), (2, FAR * FAR))
    lower = np.tril((follow - follow[:, :1]).reshape(2, FAR, FAR))
    return tables[0], tables[1], lower + np.tril(lower, -1).swapaxes(1, 2)


def weights_text(tables: list[np.ndarray], follow: np.ndarray, tempo: float) -> str:
    def whole(values: Any) -> Any:
        return np.rint(np.asarray(values) * LOGIT).astype(int).tolist()

    def rows(values: Any) -> str:
        return "[\n" + "".join(f"    {whole(row)},\n" for row in values) + "]"

    lines = ["# Written by benchmarks/gomoku_weights.py; weights.py says what they mean."]
    lines += [f"tempo = {whole(tempo)}", f"follow = {rows(follow)}"]
    for name, table in zip(TABLES, tables, strict=True):
        pairs = [table[NUM_SHAPES:][shape == HIGH] for shape in range(NUM_SHAPES)]
        lines += [f"\n[{name}]", f"shapes = {whole(table[:NUM_SHAPES])}", f"pairs = {rows(pairs)}"]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("step", choices=["play", "fit"])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--games", type=int, default=1500)
    parser.add_argument("--nodes", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=1000)
    args = parser.parse_args()
    if args.step == "play":
        searchers, rng = make_searchers(), np.random.default_rng(args.seed)
        games = [play(searchers[rng.choice(SIZES)], args.nodes, rng) for _ in range(args.games)]
        args.files[0].write_text(json.dumps(games))
        return
    data = examples([game for file in args.files for game in json.loads(file.read_text())])
    print(f"{len(data['chance']):,} positions")
    moving, waiting, tempo = fit_worth(data["counts"], data["chance"])
    attack, defence, follow = fit_promise(data["codes"], data["apart"])
    WEIGHTS_FILE.write_text(weights_text([moving, waiting, attack, defence], follow, tempo))


if __name__ == "__main__":
    main()
