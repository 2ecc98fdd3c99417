"""A beam search over the pieces in view, compiled. One *level* places one more piece.

A level's *candidates* are placements with a value. Only those that the next level takes up, best
first, become wells again. The search reads one well, which holds nothing that a player cannot see.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from ....envs.core.rules import Record
from ....envs.games.tetris_modern.features import FIRST_NUMBER, MOVE_NUMBERS, ROW_LENGTH, describe
from ....envs.games.tetris_modern.placements import HELD, MAX_PLACEMENTS, list_placements
from ....envs.games.tetris_modern.srs import WIDTH
from ....envs.games.tetris_modern.well import (
    NO_PIECE,
    WELL,
    end_of,
    lines_to_rise,
    lock,
    locks_out,
    other_piece,
    raise_line,
)
from ....envs.jit.compiled import Hooks, compiled, inline, kernel
from ....envs.jit.primitives import bit_length, copy_record, record_dtype, stack_record

DEATH = -1e6  # the value of topping out, before the discount
MAX_WIDTH = 4096  # wells that one level takes up
ROOT = -1

_ROOM = 128 * MAX_WIDTH  # for a level's candidates
_SEEN = 8 * MAX_WIDTH
_MIXER = 0x3C79AC492BA7B653

CANDIDATE = record_dtype(
    {
        "gain": np.float32,  # the discounted rewards of the placements so far, its own included
        "parent": np.int32,
        "placement": np.int16,
        "first": np.int16,  # the placement that began its line
    }
)


@compiled
class Scorer(Hooks):
    discount: float

    def score(self, row: np.ndarray) -> tuple[float, float]:
        """For a row of `afterstates`: the placement's reward, and its value with that included."""
        raise NotImplementedError


@compiled
class LinearScorer(Scorer):
    weights: np.ndarray  # of the row's numbers

    @inline
    def score(self, row: np.ndarray) -> tuple[float, float]:
        reward = value = 0.0
        for place in range(len(self.weights)):
            value += self.weights[place] * row[FIRST_NUMBER + place]
            reward = value if place < MOVE_NUMBERS else reward
        return reward, value


@compiled
class NetworkScorer(Scorer):
    """Action values, of rewards in lines of attack."""

    network: Any
    output: np.ndarray

    def score(self, row: np.ndarray) -> tuple[float, float]:
        self.network.forward(row, self.output)
        return float(row[FIRST_NUMBER]), float(self.output[0])


class Level(NamedTuple):
    wells: np.ndarray  # that it has taken up
    origins: np.ndarray  # the candidate of the level before that each of those was
    candidates: np.ndarray
    values: np.ndarray
    counts: np.ndarray  # of the wells, and of the candidates

    @classmethod
    def empty(cls) -> Self:
        wells = np.empty(MAX_WIDTH, WELL), np.empty(MAX_WIDTH, np.int32)
        return cls(
            *wells, np.empty(_ROOM, CANDIDATE), np.empty(_ROOM, np.float32), np.zeros(2, int)
        )


class Work(NamedTuple):
    row: np.ndarray
    placements: np.ndarray
    seen: np.ndarray  # the hashes of a level's wells, so that two orders of play count once

    @classmethod
    def empty(cls) -> Self:
        placements = np.empty(MAX_PLACEMENTS, np.int16)
        return cls(np.empty(ROW_LENGTH, np.float32), placements, np.zeros(_SEEN, np.int64))


@kernel
def grow(
    scorer: Scorer,
    may_hold: bool,
    weight: float,
    before: Level,
    order: np.ndarray,
    level: Level,
    work: Work,
    nodes: int,
) -> int:
    """Take up the candidates of `before` in this `order`, until `level` has so many of its own.

    `weight` is the discount so far. Returns how many of the `order` were used.
    """
    for used in range(len(order)):
        index, count = level.counts[0], level.counts[1]
        if count >= min(nodes, _ROOM - 2 * MAX_PLACEMENTS) or index == MAX_WIDTH:
            return used
        origin, well = before.candidates[order[used]], level.wells[index]
        copy_record(well, before.wells[origin.parent])
        if origin.placement != ROOT:
            _replay(well, int(origin.placement))
            if locks_out(int(origin.placement)) or not _is_new(well, work.seen):
                continue
        level.origins[index] = order[used]
        for held in range(0 if end_of(well) else 2 if may_hold and not well.has_held else 1):
            piece = other_piece(well) if held else int(well.queue[0])
            found = (
                0 if piece == NO_PIECE else list_placements(well.columns, piece, work.placements)
            )
            for place in range(found):
                own, placement = level.candidates[count], int(work.placements[place]) | held * HELD
                reward, value = _score(scorer, well, placement, work.row)
                own.gain, own.parent, own.placement = (
                    origin.gain + weight * reward,
                    index,
                    placement,
                )
                own.first = placement if origin.placement == ROOT else origin.first
                level.values[count] = origin.gain + weight * value
                count += 1
        level.counts[0], level.counts[1] = index + 1, count
    return len(order)


@inline
def _score(scorer: Scorer, well: Record, placement: int, row: np.ndarray) -> tuple[float, float]:
    after = stack_record(well)
    copy_record(after, well)
    describe(after, lock(after, placement), locks_out(placement), row)
    reward, value = scorer.score(row)
    return reward, DEATH if row[FIRST_NUMBER + MOVE_NUMBERS] else value


@inline
def _replay(well: Record, placement: int) -> None:
    """No one knows where garbage will have its hole, so it is put under the highest column."""
    lock(well, placement)
    hole = 0
    for column in range(WIDTH):
        if bit_length(well.columns[column]) > bit_length(well.columns[hole]):
            hole = column
    for _ in range(lines_to_rise(well)):
        raise_line(well, hole)


@inline
def _is_new(well: Record, seen: np.ndarray) -> bool:
    key = np.uint64(int(well.hold) + 8 * int(well.back_to_back) + 16 * well.combo + 1)
    for column in range(WIDTH):
        key = (key ^ key >> np.uint64(29) ^ np.uint64(well.columns[column])) * np.uint64(_MIXER)
    place, is_new = key >> np.uint64(40) & np.uint64(_SEEN - 1), False
    if seen[place] != np.int64(key):
        seen[place], is_new = np.int64(key), True
    return is_new
