"""What the generic searches know about jiaqi. Amounts are in stones, for the player to move."""

from typing import Any

import numpy as np

from ....envs.core.rng import Rng
from ....envs.core.rules import RUNNING, Record, utility
from ....envs.core.state import State
from ....envs.games.jiaqi.board import NUM_POINTS, as_bits, capturing_points, touching
from ....envs.games.jiaqi.game import Jiaqi
from ....envs.games.jiaqi.rules import empty_points, is_sliding, preview, sides
from ....envs.jit.compiled import compiled, inline, jitable
from ....envs.jit.primitives import bit_length, copy_record, count_bits
from ...search.evaluations import Evaluation, RandomPlayout, Scratch, for_player, squash
from ...search.heuristics import Heuristics, MoveOrdering

_NO_CAPTURE = -1
_HALF_A_WIN = 4.0  # stones
_PLAYOUT_MOVES = 4

# Eight-way crossings, four-way ones, edges and corners, known by how many points they touch.
_KINDS = tuple(
    as_bits(point for point in range(NUM_POINTS) if count_bits(touching(1 << point)) == joins)
    for joins in (8, 4, 5, 3)
)
# While placing, and while sliding. Tuned by self-play.
_STONE_WORTHS = np.array([[0.5, 0.5, 0.5, 0.9], [0.25, 0.4, 0.6, 0.7]])
_THREAT_WORTHS = (0.65, 1.15)
_MOBILITY_WORTHS = (0.5, 0.2)


def jiaqi_heuristics(game: Jiaqi) -> Heuristics:
    evaluations = {
        "static": AttackAndThreat(),
        "positional": Worth(),
        "montecarlo": RandomPlayout(),
        "hybrid": ShortPlayout(),
    }
    return Heuristics(CapturesFirst(), evaluations, opening_moves=4)


@compiled
class CapturesFirst(MoveOrdering):
    def priority(self, rules: Any, state: Record, action: int) -> float:
        return float(count_bits(preview(state, action)[1]))

    def may_end_soon(self, rules: Any, state: Record) -> bool:
        return count_bits(empty_points(state)) <= 3


@compiled
class AttackAndThreat(Evaluation):
    """Gazang Zhaxi and Anjian Cairang's static evaluation: captures so far, and the best next."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        return _static_value(root, state)

    def terms(self, state: State, action: int) -> dict[str, float]:
        after = state.result(action)
        reply, _ = best_capture(after.record)
        sandwich, gun = _by_kind(state, action)
        threats = (0, 0) if reply == _NO_CAPTURE else _by_kind(after, reply)
        sign = 1 if after.player == state.player else -1
        return {
            "sandwich": sandwich,
            "gun": gun,
            "sandwich_threat": sign * threats[0],
            "gun_threat": sign * threats[1],
        }


@compiled
class Worth(Evaluation):
    """Each stone by the kind of its point, the best next capture, and mobility.

    Captures on the way here need no term of their own: they are in the stones.
    """

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        (own, enemy), phase = sides(state), int(is_sliding(state))
        total = _THREAT_WORTHS[phase] * best_capture(state)[1]
        total += _MOBILITY_WORTHS[phase] * (
            _mobility(state, own, enemy) - _mobility(state, enemy, own)
        )
        for kind, points in enumerate(_KINDS):
            lead = count_bits(own & points) - count_bits(enemy & points)
            total += _STONE_WORTHS[phase, kind] * lead
        return squash(total, _HALF_A_WIN)


@compiled
class ShortPlayout(Evaluation):
    """A few moves that take the most, or else are random; then the static evaluation."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        game = scratch.states[0]
        copy_record(game, state)
        for _ in range(_PLAYOUT_MOVES):
            action, _ = best_capture(game)
            if action == _NO_CAPTURE:
                action = rules.random_action(game, rng, scratch.mask)
            rules.play(game, action, rng)
            if game.end != RUNNING:
                return float(utility(game, state.player))
        return for_player(_static_value(root, game), game.player, state.player)


@jitable
def best_capture(state: Record) -> tuple[int, int]:
    """The action that takes the most stones, and how many."""
    own, enemy = sides(state)
    untried = state.legal if is_sliding(state) else state.legal & capturing_points(own, enemy)
    best, most = _NO_CAPTURE, 0
    while untried:
        action = bit_length(untried) - 1
        untried ^= 1 << action
        count = count_bits(preview(state, action)[1])
        if count > most:
            best, most = action, count
    return best, most


@inline
def _static_value(root: Record, state: Record) -> float:
    player = state.player & 1
    # Stones gained since the root were either placed, turn about, or captured.
    gained = count_bits(state.stones[player]) - count_bits(root.stones[player])
    placements = count_bits(empty_points(root)) - count_bits(empty_points(state))
    captured = gained - (placements + int(player == root.player)) // 2
    return squash(captured + best_capture(state)[1], _HALF_A_WIN)


@inline
def _mobility(state: Record, own: int, enemy: int) -> int:
    """Stones that can slide. While placing both sides have the same moves: count the captures."""
    if is_sliding(state):
        return count_bits(own & touching(empty_points(state)))
    return count_bits(state.legal & capturing_points(own, enemy))


def _by_kind(state: State, action: int) -> tuple[int, int]:
    """How many stones a move takes by sandwich, and how many more by gun."""
    _, taken, by_gun = preview(state.record, action)
    return count_bits(taken ^ by_gun), count_bits(by_gun)
