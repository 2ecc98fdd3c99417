"""The rules of one well, in which an action is a placement.

0..39    the piece, in each slot's highest placement: usually where it drops to
40..79   the same for the piece that holding brings into play
80       hold alone, where the piece that it would bring is not yet in view
81..     the *tucks*: every placement under another of its slot, the piece's own first
"""

import numpy as np

from ...core.rng import Rng, random_below, random_fraction
from ...core.rules import RUNNING, Record, Rules
from ...jit.compiled import compiled, inline, jitable
from ...jit.primitives import stack_array
from .placements import HELD, MAX_PLACEMENTS, NO_PLACEMENT, NUM_SLOTS, list_placements, slot_of
from .well import (
    NO_PIECE,
    deal,
    empty_well,
    end_of,
    hold,
    lock,
    other_piece,
    receive,
    settle,
)

HOLD_ALONE = 2 * NUM_SLOTS
FIRST_TUCK, NUM_ACTIONS = HOLD_ALONE + 1, 288
MAX_RANDOM_ATTACK = 6


@jitable
def list_actions(well: Record, may_hold: bool, placements: np.ndarray) -> None:
    """Give each action its placement, or NO_PLACEMENT."""
    found, tuck = stack_array(MAX_PLACEMENTS, np.int16), FIRST_TUCK
    placements[:] = NO_PLACEMENT
    for held in range(2 if may_hold and not well.has_held else 1):
        piece = other_piece(well) if held else int(well.queue[0])
        if piece == NO_PIECE:
            placements[HOLD_ALONE] = HELD
            continue
        for place in range(list_placements(well.columns, piece, found)):
            action = held * NUM_SLOTS + slot_of(int(found[place]))
            if placements[action] != NO_PLACEMENT:
                action, tuck = tuck, tuck + 1
            if action < NUM_ACTIONS:
                placements[action] = int(found[place]) | held * HELD


@compiled
class WellRules(Rules):
    """What the games of one and of two wells share. A state has `wells` and `placements`."""

    has_hold: bool
    preview: int
    sequence: np.ndarray  # the first pieces to deal

    def start(self, state: Record, rng: Rng) -> None:
        self.start_wells(state, rng)

    def start_wells(self, state: Record, rng: Rng) -> None:
        for player in range(len(state.wells)):
            empty_well(state.wells[player])
            deal(state.wells[player], self.preview, self.sequence, rng)
        self.begin_turn(state)

    def begin_turn(self, state: Record) -> None:
        if state.end == RUNNING:
            list_actions(state.wells[state.player], self.has_hold, state.placements)
        else:
            state.placements[:] = NO_PLACEMENT

    @inline
    def allows(self, state: Record, action: int) -> bool:
        return state.placements[action] != NO_PLACEMENT

    @inline
    def hold_alone(self, well: Record, rng: Rng) -> int:
        """Returns the end, if the new piece has no room."""
        hold(well)
        deal(well, self.preview, self.sequence, rng)
        return end_of(well)


@compiled
class ModernRules(WellRules):
    garbage: float  # lines that arrive for each piece, on average
    attack_reward: float
    line_reward: float
    death_reward: float

    def start(self, state: Record, rng: Rng) -> None:
        state.lines = state.pieces = 0
        self.start_wells(state, rng)

    def play(self, state: Record, action: int, rng: Rng) -> float:
        if action == HOLD_ALONE:
            state.end, reward = self.hold_alone(state.wells[0], rng), 0.0
        else:
            reward = self.place(state, int(state.placements[action]), rng)
        self.begin_turn(state)
        return reward + (self.death_reward if state.end else 0.0)

    def place(self, state: Record, placement: int, rng: Rng) -> float:
        well = state.wells[0]
        attack = lock(well, placement)
        state.end = settle(well, placement, self.preview, self.sequence, rng)
        state.score, state.lines, state.pieces = well.attack, well.lines, well.placed
        if self.garbage and random_fraction(rng) * (1 + MAX_RANDOM_ATTACK) / 2 < self.garbage:
            receive(well, 1 + random_below(rng, MAX_RANDOM_ATTACK))
        return self.attack_reward * attack + self.line_reward * int(well.cleared)
