"""The rules of one well, in which an action is a key. Each step is also a tick of the clock."""

import numpy as np

from ...core.rng import Rng
from ...core.rules import RUNNING, Record
from ...jit.compiled import compiled, inline, jitable
from ..tetris.pieces import TURNS
from .placements import packed
from .rules import ModernRules
from .srs import (
    ANTICLOCKWISE,
    CLOCKWISE,
    FULL_SPIN,
    KICKS,
    MINI_SPIN,
    NO_SPIN,
    NUM_KICKS,
    SPAWN_LEFTS,
    SPAWN_ROW,
    T_PIECE,
    fits,
    t_corners,
)

KEYS = ("wait", "left", "right", "down", "turn", "turn back", "drop", "hold")
WAIT, LEFT, RIGHT, SOFT_DROP, TURN, TURN_BACK, HARD_DROP, HOLD = range(len(KEYS))
MAX_RESETS = 15  # of the lock delay, before the piece has fallen lower than ever

FALLING_FIELDS = dict.fromkeys(
    (
        "turns",
        "left",
        "row",
        "kick",  # which one its last move was, from 1; or 0 if that was no turn
        "fall_time",  # steps since gravity last pulled
        "rest_time",  # steps for which it has lain on something
        "resets",
        "lowest_row",
    ),
    np.int64,
)


@compiled
class KeyRules(ModernRules):
    gravity: int  # steps for each row
    lock_delay: int

    def begin_turn(self, state: Record) -> None:
        state.left, state.row = SPAWN_LEFTS[state.wells[0].queue[0]], SPAWN_ROW
        state.turns = state.kick = state.fall_time = state.rest_time = state.resets = 0
        state.lowest_row = SPAWN_ROW

    @inline
    def allows(self, state: Record, action: int) -> bool:
        """A key that can do nothing only lets time pass."""
        return True

    def play(self, state: Record, action: int, rng: Rng) -> float:
        well = state.wells[0]
        if action == HOLD and self.has_hold and not well.has_held:
            state.end, reward = self.hold_alone(well, rng), 0.0
        elif action == HARD_DROP or self.tick(state, action):
            while _shift(state, 0, -1):
                pass
            reward = self.place(state, _placement(state), rng)
        else:
            return 0.0
        self.begin_turn(state)
        return reward + (0.0 if state.end == RUNNING else self.death_reward)

    def tick(self, state: Record, action: int) -> bool:
        """The key, and then gravity. Returns whether the piece locks."""
        has_moved = False
        if action in (LEFT, RIGHT):
            has_moved = _shift(state, 1 if action == RIGHT else -1, 0)
        elif action in (TURN, TURN_BACK):
            has_moved = _turn(state, CLOCKWISE if action == TURN else ANTICLOCKWISE)
        if has_moved and state.rest_time and state.resets < MAX_RESETS:
            state.rest_time, state.resets = 0, state.resets + 1
        state.fall_time += 1
        if action == SOFT_DROP or state.fall_time == self.gravity:
            state.fall_time = 0
            _shift(state, 0, -1)
        if state.row < state.lowest_row:
            state.lowest_row, state.rest_time, state.resets = state.row, 0, 0
        state.rest_time += int(not can_move(state, state.turns, 0, -1))
        return state.rest_time == self.lock_delay


@inline
def can_move(state: Record, turns: int, right: int, up: int) -> bool:
    shape = TURNS * int(state.wells[0].queue[0]) + turns
    return fits(state.wells[0].columns, shape, state.left + right, state.row + up)


@jitable
def _shift(state: Record, right: int, up: int) -> bool:
    if not can_move(state, state.turns, right, up):
        return False
    state.left, state.row, state.kick = state.left + right, state.row + up, 0
    return True


@jitable
def _turn(state: Record, turn: int) -> bool:
    kicks = KICKS[TURNS * int(state.wells[0].queue[0]) + state.turns, turn]
    turns = (state.turns + turn) % TURNS
    for kick in range(NUM_KICKS):
        if can_move(state, turns, kicks[kick, 0], kicks[kick, 1]):
            state.left, state.row = state.left + kicks[kick, 0], state.row + kicks[kick, 1]
            state.turns, state.kick = turns, 1 + kick
            return True
    return False


@inline
def _placement(state: Record) -> int:
    spin = NO_SPIN
    if state.wells[0].queue[0] == T_PIECE and state.kick:
        three, front = t_corners(state.wells[0].columns, state.turns, state.left)
        if three >> state.row & 1:
            spin = FULL_SPIN if front >> state.row & 1 or state.kick == NUM_KICKS else MINI_SPIN
    return packed(state.turns, state.left, state.row, spin)
