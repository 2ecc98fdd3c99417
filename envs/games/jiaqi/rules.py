"""The rules of jiaqi: placing, sliding, giving way and the endings."""

import numpy as np

from ...core.rng import Rng, random_below
from ...core.rules import Record, Rules, utility
from ...jit.compiled import compiled, inline
from ...jit.primitives import count_bits
from .board import CENTRE, EVERY_POINT, NUM_POINTS, captures, nth_point, touching

NUM_STONES = NUM_POINTS - 1
MAX_QUIET, MAX_SLIDES = 40, 400
WIPED_OUT, BLOCKED, QUIET_LIMIT, SLIDE_LIMIT = 1, 2, 3, 4
ENDS = {
    WIPED_OUT: "wiped_out",
    BLOCKED: "blocked",
    QUIET_LIMIT: "quiet_limit",
    SLIDE_LIMIT: "slide_limit",
}

FIELDS = {
    "stones": (np.int64, 2),  # each player's set of points
    "legal": np.int64,  # the set of legal actions, worked out once a move
    "arrived": np.int64,  # the latest move's stone and its captures; only the picture shows them
    "slides": np.int16,
    "quiet": np.int16,  # slides in a row without a capture
    "giving_way": np.int8,  # the opponent has just been skipped
}


@inline
def sides(state: Record) -> tuple[int, int]:
    """The stones of the player to move, and the opponent's."""
    mover = state.player & 1
    return state.stones[mover], state.stones[1 - mover]


@inline
def empty_points(state: Record) -> int:
    return EVERY_POINT & ~(state.stones[0] | state.stones[1])


@inline
def is_sliding(state: Record) -> bool:
    return count_bits(empty_points(state)) == 1


@inline
def preview(state: Record, action: int) -> tuple[int, int, int]:
    """For a legal action: the point it fills, all that it takes, and what only a gun takes."""
    own, enemy = sides(state)
    target = empty_points(state) if is_sliding(state) else 1 << action
    taken, by_gun = captures(own & ~(1 << action), enemy, target)
    return target, taken, by_gun


@compiled
class JiaqiRules(Rules):
    first_slide: int
    blocked_loses: bool

    def start(self, state: Record, rng: Rng) -> None:
        state.stones[0] = state.stones[1] = state.arrived = 0
        state.slides = state.quiet = 0
        self.begin_turn(state, 0)

    @inline
    def allows(self, state: Record, action: int) -> bool:
        return state.legal >> action & 1 != 0

    @inline
    def random_action(self, state: Record, rng: Rng, scratch: np.ndarray) -> int:
        return nth_point(state.legal, random_below(rng, count_bits(state.legal)))

    def play(self, state: Record, action: int, rng: Rng) -> float:
        mover, slid = state.player & 1, is_sliding(state)
        target, taken, _ = preview(state, action)
        state.arrived = target | taken
        state.stones[mover] = state.stones[mover] & ~(1 << action) | target | taken
        state.stones[1 - mover] ^= taken
        if slid:
            state.slides += 1
            state.quiet = 0 if taken else state.quiet + 1
        placed_last = not slid and is_sliding(state)
        self.begin_turn(state, self.first_slide if placed_last else 1 - mover)
        return float(utility(state, mover))

    @inline
    def begin_turn(self, state: Record, player: int) -> None:
        """It is `player`'s turn, unless the game is over or they are blocked."""
        state.player, state.giving_way, state.legal = player, False, 0
        own, enemy = sides(state)
        beside = touching(empty_points(state))
        if not is_sliding(state):
            state.legal = empty_points(state) & ~CENTRE
        elif own == 0 or enemy == 0:
            _end_by_count(state, WIPED_OUT)
        elif state.quiet >= MAX_QUIET:
            _end_by_count(state, QUIET_LIMIT)
        elif state.slides >= MAX_SLIDES:
            _end_by_count(state, SLIDE_LIMIT)
        elif own & beside:
            state.legal = own & beside
        elif self.blocked_loses:
            state.end, state.score = BLOCKED, 2 * player - 1
        else:
            # Never empty: the board stays connected without any one point.
            in_touch = enemy & touching(own)
            state.player, state.giving_way = 1 - player, True
            state.legal = in_touch & beside if in_touch & beside else in_touch


@inline
def _end_by_count(state: Record, end: int) -> None:
    lead = count_bits(state.stones[0]) - count_bits(state.stones[1])
    state.end, state.score = end, int(lead > 0) - int(lead < 0)
