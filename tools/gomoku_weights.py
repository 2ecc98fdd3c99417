"""Train the network of Gomoku's `expert` on its own play: one round of improvement.

    python tools/gomoku_weights.py play round2.npz --games 1000 --seed 2
    python tools/gomoku_weights.py fit round2.npz --resume

A position's worth learns the TD(lambda) return of the search's values, and a move's score learns
which move the search chose. `fit` starts afresh or, with `--resume`, from the shipped weights,
and overwrites them.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file

import gridplay
from gridplay.envs.jit.vectors import FEATURES
from gridplay.policies.games.gomoku.nodes import DECIDED
from gridplay.policies.games.gomoku.searcher import Searcher
from gridplay.policies.games.gomoku.shapes import MAKES_FIVE, TWO
from gridplay.policies.games.gomoku.weights import (
    FOLLOW_REACH,
    LOGIT,
    UNITS,
    WEIGHTS_FILE,
    rows_of,
    shipped_weights,
)
from gridplay.policies.search.base import Budget

SIZES, MAX_STONES, LAMBDA = (15, 15, 20), 110, 0.88
STRAYING, STRAYING_AHEAD = 0.08, 0.4  # the side that leads strays more, which keeps games going
RIVALS, SAMPLED = 20, 12  # the chosen move is ranked among the most promising, and a few others
BATCH, LEARNING_RATE, DECAY, PROMISE_WEIGHT, HELD_OUT = 256, 0.007, 0.02, 0.1, 5000

FAR = FOLLOW_REACH + 1
TWO_OR_MORE = 0xCCCCCCCC  # other cells have no features
PAIR_SCALE, POOL_SCALE = 0.3, 8

Example = dict[str, Any]


def example(searcher: Searcher, history: list[int], best: int, rng: np.random.Generator) -> Example:
    """What the network sees of the loaded position, with the mover as player 0."""
    codes, width = (
        (searcher.codes[0] | searcher.codes[1] << 16).astype(np.uint32),
        searcher.game.width,
    )
    moves = np.array([best, *(move for move in searcher.moves if move != best)])
    others = rng.permutation(moves[RIVALS:])
    moves = np.concatenate([moves[:RIVALS], others[:SAMPLED]])
    stones = np.array(history[:-3:-1])[:, None]
    near, far = np.sort(
        np.abs(np.subtract(np.divmod(moves[None], width), np.divmod(stones, width))), 0
    )
    cells = codes[codes & TWO_OR_MORE != 0]
    apart = np.where(far < FAR, far * FAR + near, 0).astype(np.uint8)
    return {"cells": cells, "moves": codes[moves], "apart": apart, "others": len(others)}


def play(searcher: Searcher, nodes: int, rng: np.random.Generator) -> Iterator[Example]:
    """A few random stones, then the search's moves, with some strays, until fours alone win."""
    size, state, steps = searcher.game.width, searcher.game.new_state(), []
    corner = rng.integers(0, size - 6, 2)
    offsets = np.divmod(rng.choice(49, rng.integers(2, 9), replace=False), 7)
    history = ((corner[0] + offsets[0]) * size + corner[1] + offsets[1]).tolist()
    for move in history:
        state = state.result(move)
    while not state.terminal and len(history) < MAX_STONES:
        searcher.load(state, remember=True)
        if searcher.prove(searcher.moves, Budget(nodes, None), 0):
            steps.append((None, DECIDED, True))
            break
        is_forced = searcher.threats[1].max() >= MAKES_FIVE
        found = searcher.decide(Budget(nodes // 2 if is_forced else nodes, None))
        move = best = found.line[0]
        if not is_forced and rng.random() < (STRAYING_AHEAD if found.value > LOGIT else STRAYING):
            move = int(rng.choice(searcher.moves[:10]))
        has_choice = not is_forced and len(searcher.moves) >= RIVALS + SAMPLED
        seen = example(searcher, history, best, rng) if has_choice else None
        steps.append((seen, found.value, move == best))
        state, history = state.result(move), [*history, move]
    following = None  # the next mover's probability to win, which no stray move carries back
    for seen, value, is_best in reversed(steps):
        wins = 0.5 + 0.5 * np.tanh(value / LOGIT / 2)
        if following is not None and is_best and abs(value) < DECIDED:
            wins += LAMBDA * (1 - following - wins)
        following = wins
        if seen:
            yield seen | {"wins": wins}


def save_examples(path: Path, examples: list[Example]) -> None:
    columns = {name: [each[name] for each in examples] for name in examples[0]}
    cells = columns.pop("cells")
    np.savez(path, cells=np.concatenate(cells), counts=list(map(len, cells)), **columns)


def load_examples(path: Path) -> list[Example]:
    columns = dict(np.load(path))
    columns["cells"] = np.split(columns["cells"], columns.pop("counts").cumsum()[:-1])
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class Batch(NamedTuple):
    """Cells with the same shapes, in any directions, are one *kind*, and are worked out once."""

    rows: Any  # [kinds, 256] how often each row of the table counts, and its transpose
    cells: Any  # [positions, kinds] likewise
    moves: Any  # [positions, moves] their kinds; the chosen one is first
    apart: Any  # [positions, 2, moves]
    stands_for: Any  # [positions, moves] the log of how many moves each one represents
    wins: Any


def make_batch(examples: list[Example]) -> Batch:
    import torch

    def counted(first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> tuple[Any, Any]:
        ones = torch.sparse_coo_tensor(np.stack([first, second]), torch.ones(len(first)), shape)
        return ones.coalesce().to_sparse_csr(), ones.t().coalesce().to_sparse_csr()

    moves, apart, others, wins = (
        np.array([each[name] for each in examples]) for name in ("moves", "apart", "others", "wins")
    )
    cells = [each["cells"] for each in examples]
    rows = rows_of(np.concatenate([moves.ravel(), *cells])).view(np.uint8).reshape(-1, 4)
    kinds, kind_of = np.unique(np.sort(rows).view(np.uint32).ravel(), return_inverse=True)
    owners = np.repeat(np.arange(len(cells)), list(map(len, cells)))
    stands_for = np.log(others / SAMPLED)[:, None] * (np.arange(RIVALS + SAMPLED) >= RIVALS)
    return Batch(
        counted(np.arange(len(kinds)).repeat(4), kinds.view(np.uint8), (len(kinds), 256)),
        counted(owners, kind_of[moves.size :], (len(cells), len(kinds))),
        torch.tensor(kind_of[: moves.size].reshape(moves.shape)),
        torch.tensor(apart).long(),
        torch.tensor(stands_for).float(),
        torch.tensor(wins).float(),
    )


def fit(
    examples: list[Example], epochs: int, resume: bool, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    import torch
    from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits

    class Summed(torch.autograd.Function):
        """A sparse product, whose transpose is at hand: torch would build it at every step."""

        @staticmethod
        def forward(context: Any, counts: tuple[Any, Any], terms: Any) -> Any:
            context.transpose = counts[1]
            return counts[0] @ terms

        @staticmethod
        def backward(context: Any, gradient: Any) -> Any:
            return None, context.transpose @ gradient.contiguous()

    # A row is a term for each of its two shapes, and a smaller one for the pair.
    half, strength = FEATURES // 2, (torch.arange(16.0)[:, None] - TWO + 1).clamp(0) / 12
    own = 0.1 * torch.randn(16, half) + strength * (0.3 + 0.7 * torch.randn(half))
    other = 0.1 * torch.randn(16, half) + strength * 0.3 * torch.randn(half)
    pair, follow = torch.zeros(16, 16, half), torch.zeros(2, FAR * FAR)
    hidden, out = torch.nn.Linear(FEATURES, UNITS), torch.nn.Linear(UNITS, 1 + FEATURES)
    is_bare = (torch.arange(16)[:, None, None] < TWO) & (torch.arange(16)[:, None] < TWO)
    if resume:
        shipped = {name: torch.tensor(each) for name, each in load_file(WEIGHTS_FILE).items()}
        own, other, pair = 0 * own, 0 * other, shipped["table"] / PAIR_SCALE
        follow, first = shipped["follow"].reshape(2, -1), shipped["hidden"]
        second = torch.column_stack([shipped["value"], shipped["focus"]])
        hidden.load_state_dict({"weight": first[:-1].T * POOL_SCALE, "bias": first[-1]})
        out.load_state_dict({"weight": second[:-1].T, "bias": second[-1]})

    def table() -> Any:
        """Bare lines only subtract, so that cells far from the stones add nothing, on any board."""
        rows = own[:, None] + other + PAIR_SCALE * pair
        return torch.where(is_bare, -rows.abs(), rows)

    def losses(batch: Batch) -> Any:
        both_views = torch.cat([view := table(), view.transpose(0, 1)], 2).reshape(256, FEATURES)
        features = Summed.apply(batch.rows, both_views).relu()
        answers = out(hidden(Summed.apply(batch.cells, features) / POOL_SCALE).relu())
        moves = features.index_select(0, batch.moves.ravel()).view(*batch.moves.shape, FEATURES)
        score = (moves * answers[:, None, 1:]).sum(2) + batch.stands_for
        score = score + follow[0].take(batch.apart[:, 0]) + follow[1].take(batch.apart[:, 1])
        worth_loss = binary_cross_entropy_with_logits(answers[:, 0], batch.wins)
        score_loss = -score.log_softmax(1)[:, 0][batch.wins > 0.001].mean()
        return torch.stack([worth_loss - binary_cross_entropy(batch.wins, batch.wins), score_loss])

    held_out, taught = make_batch(examples[-HELD_OUT:]), rng.permutation(len(examples) - HELD_OUT)
    parts = np.array_split(taught, len(taught) // BATCH)
    batches = [make_batch([examples[index] for index in part]) for part in parts]
    weights = [each.requires_grad_() for each in (own, other, pair, follow)]
    weights += [*hidden.parameters(), *out.parameters()]
    optimiser = torch.optim.AdamW(weights, weight_decay=DECAY, fused=True)
    steps = epochs * len(batches)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    for epoch in range(1, epochs + 1):
        for index in rng.permutation(len(batches)):
            optimiser.zero_grad()
            (losses(batches[index]) @ torch.tensor([1, PROMISE_WEIGHT])).backward()
            optimiser.step()
            schedule.step()
        print("epoch {}: held-out losses {:.4f}, {:.4f}".format(epoch, *losses(held_out).tolist()))
    with torch.no_grad():
        answers = torch.vstack([out.weight.T, out.bias])
        lower = (follow - follow[:, :1]).reshape(2, FAR, FAR).tril()
        trained = {
            "table": table(),
            "hidden": torch.vstack([hidden.weight.T / POOL_SCALE, hidden.bias]),
            "value": answers[:, 0],
            "focus": answers[:, 1:],
            "follow": lower + lower.tril(-1).mT,
        }
    return {name: tensor.contiguous().numpy() for name, tensor in trained.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("step", choices=["play", "fit"])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--nodes", type=int, default=3000)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    if args.step == "play":
        games = [gridplay.make_game("gomoku", size=size) for size in SIZES]
        searchers = [Searcher(game, shipped_weights(), 1) for game in games]
        played = (play(searchers[n % len(SIZES)], args.nodes, rng) for n in range(args.games))
        save_examples(args.files[0], [each for game in played for each in game])
        return
    import torch

    torch.manual_seed(args.seed)
    examples = [each for file in args.files for each in load_examples(file)]
    print(f"{len(examples):,} positions")
    save_file(fit(examples, args.epochs, args.resume, rng), WEIGHTS_FILE, {"format": "1"})


if __name__ == "__main__":
    main()
