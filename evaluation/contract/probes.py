"""Calling a game's hooks as plain Python, where an index out of bounds is an error, not a crash."""

from typing import Any

import numpy as np

from ...envs.core.game import Game
from ...envs.core.rng import make_rngs
from ...envs.core.rules import Record


class Breach(Exception):
    """Its arguments are the part of the contract that is broken, and how."""


def require(holds: Any, check: str, fault: str) -> None:
    if not holds:
        raise Breach(check, fault)


def blank(game: Game) -> Record:
    return np.zeros(1, game.dtype)[0]


def copy_of(record: Record) -> Record:
    return np.array([record])[0]


def same(first: Record, second: Record) -> bool:
    """By field, since the bytes between fields mean nothing."""
    return all(np.array_equal(first[name], second[name]) for name in first.dtype.names)


def started(game: Game, used: Record, seed: int) -> Record:
    record = copy_of(used)
    record.player = record.end = record.score = 0
    game.rules.start(record, make_rngs([seed])[0])
    return record


def played(game: Game, record: Record, action: int, chance: int) -> tuple[Record, Any]:
    """The next position, and the reward."""
    after = copy_of(record)
    return after, game.rules.play(after, action, make_rngs([chance])[0])


def mask_of(game: Game, record: Record) -> np.ndarray:
    game.rules.write_mask(record, mask := np.zeros(game.num_actions, np.int8))
    return mask


def observed(game: Game, record: Record, kind: str, player: int) -> np.ndarray:
    view, shape, dtype = game.layout(kind)
    view.write(game.rules, record, player, out := np.zeros(shape, dtype))
    return out
