"""The rules of a battle between two wells. Each has a bag of its own, so neither foretells the
other's pieces."""

from ...core.rng import Rng
from ...core.rules import RUNNING, Record, utility
from ...jit.compiled import compiled, inline
from ..tetris.rules import stack_height
from ..tetris_modern import well as wells
from ..tetris_modern.rules import HOLD_ALONE, WellRules
from ..tetris_modern.srs import VISIBLE_ROWS
from ..tetris_modern.well import lock, receive, settle

PIECE_LIMIT = 4
ENDS = wells.ENDS | {PIECE_LIMIT: "piece_limit"}


@compiled
class VersusRules(WellRules):
    pieces: int  # that each may place
    attack_reward: float
    result_reward: float

    def play(self, state: Record, action: int, rng: Rng) -> float:
        mover, attack = int(state.player), 0
        own, other = state.wells[mover], state.wells[1 - mover]
        if action == HOLD_ALONE:
            state.end = self.hold_alone(own, rng)
        else:
            placement, incoming = int(state.placements[action]), own.incoming
            attack = lock(own, placement)
            receive(other, attack - incoming)
            state.end = settle(own, placement, self.preview, self.sequence, rng)
            state.player = 1 - mover
        if state.end != RUNNING:
            state.score = 2 * mover - 1
        else:
            state.end, state.score = self.verdict(state)
        self.begin_turn(state)
        return self.attack_reward * attack + self.result_reward * utility(state, mover)

    @inline
    def verdict(self, state: Record) -> tuple[int, int]:
        """The end and the score, where neither has topped out."""
        blue, orange = state.wells[0], state.wells[1]
        if min(blue.placed, orange.placed) < self.pieces:
            return RUNNING, 0
        return PIECE_LIMIT, int(blue.attack > orange.attack) - int(blue.attack < orange.attack)

    def estimate(self, state: Record) -> float:
        lead = _danger(state.wells[1 - state.player]) - _danger(state.wells[state.player])
        return lead / (abs(lead) + VISIBLE_ROWS / 2)


@inline
def _danger(well: Record) -> int:
    return stack_height(well.columns) + well.incoming
