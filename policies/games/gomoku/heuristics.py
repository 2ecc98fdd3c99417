"""What the generic searches know about Gomoku: runs, their open ends, and staying near stones."""

from typing import Any

import numpy as np

from ....envs.core.rng import Rng, random_below
from ....envs.core.rules import RUNNING, Record, utility
from ....envs.games.gomoku.game import Gomoku
from ....envs.games.gomoku.rules import (
    NO_CELL,
    NUM_LINES,
    STEPS,
    GomokuRules,
    lines_through,
    places_in_lines,
    run_length,
)
from ....envs.jit.compiled import compiled, inline, jitable
from ....envs.jit.primitives import bit_length, copy_record, count_bits, stack_array
from ...search.evaluations import Evaluation, Scratch, count_wins, squash
from ...search.heuristics import Heuristics, MoveOrdering
from .fours import SEVERAL, Fours

# A run's worth, by the stones it lacks (1, 2, 3, more) and its open ends (0, 1, 2). The player to
# move gets there first: their four has as good as won, and their open three nearly has.
_WAITING = np.array([[0, 1000, 20_000], [0, 100, 1000], [0, 10, 100], [0, 1, 5]])
_MOVING = np.array([[0, 200_000, 200_000], [0, 150, 5000], [0, 15, 150], [0, 1, 5]])
_EVEN_WORTH = 2000.0

_WINS, _STOPS_A_WIN = 1e6, 1e5
_TRIES_NEARBY = 6


def gomoku_heuristics(game: Gomoku) -> Heuristics:
    fours = Fours.of(game)
    # With shorter runs, chains of fours would solve the game, and leave a learner nothing to do.
    follows_fours = game.connect >= 5 and not game.skills
    ordering = (NearStonesAndFours if follows_fours else NearStones)(fours)
    evaluations = {"runs": Runs(fours.on_board), "tactical": NearbyPlayout()}
    return Heuristics(ordering, evaluations, opening_moves=min(4, max(1, game.area // 20)))


@compiled
class Runs(Evaluation):
    """Adds up each side's runs that have room to become a win."""

    on_board: np.ndarray  # for each line, the bits that are cells

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        total = 0
        for line in range(NUM_LINES):
            own = int(state.lines[state.player, line])
            other = int(state.lines[1 - state.player, line])
            if own | other:
                empty = self.on_board[line] & ~(own | other)
                total += _line_worth(own, empty, rules.connect, _MOVING)
                total -= _line_worth(other, empty, rules.connect, _WAITING)
        return squash(total, _EVEN_WORTH)


@inline
def _line_worth(stones: int, empty: int, connect: int, worths: np.ndarray) -> int:
    total, rest = 0, stones
    while rest:
        first = rest & -rest
        run = rest & ~(rest + first)
        rest ^= run
        lacking = connect - count_bits(run)
        if lacking > 0 and run_length(stones | empty, bit_length(first) - 1) >= connect:
            total += worths[min(lacking, 4) - 1, count_bits((run << 1 | run >> 1) & empty)]
    return total


@compiled
class NearStones(MoveOrdering):
    fours: Fours

    def write_candidates(self, rules: Any, root: Record, state: Record, mask: np.ndarray) -> None:
        """The free cells one or two steps along a line from a stone; at first, the middle nine."""
        for row in range(rules.height):
            near = _near_in_row(rules, state, row) & ((1 << rules.width) - 1)
            while near:
                column = bit_length(near) - 1
                near ^= 1 << column
                cell = row * rules.width + column
                mask[cell] = rules.allows(state, cell)
                if rules.can_block(state) and _worth_blocking(rules, state, row, column):
                    mask[rules.width * rules.height + cell] = mask[cell]

    def may_end_soon(self, rules: Any, state: Record) -> bool:
        first = self.fours.winning_cell(rules, state, state.player, self.fours.lines)
        second = self.fours.winning_cell(rules, state, 1 - state.player, self.fours.lines)
        return first != NO_CELL or second != NO_CELL

    def priority(self, rules: Any, state: Record, action: int) -> float:
        """Wins, then blocks, then cells that touch long runs, then those near the centre."""
        if action >= rules.width * rules.height:
            return -1.0
        if rules.would_win(state, state.player, action):
            return _WINS
        if rules.would_win(state, 1 - state.player, action):
            return _STOPS_A_WIN
        row, column = rules.locate(action)
        lines, places, touching = lines_through(row, column), places_in_lines(row, column), 0
        for player in range(2):
            for way in range(4):
                touching += _run_if_placed(state, player, lines[way], places[way]) ** 2
        off_centre = abs(2 * row + 1 - rules.height) + abs(2 * column + 1 - rules.width)
        return touching - off_centre / 128

    def completes_depth(self, rules: Any, root: Record, state: Record, action: int) -> bool:
        return action < rules.width * rules.height  # a block is half a turn


@compiled
class NearStonesAndFours(NearStones):
    """Without skills, a four leaves the opponent one reply, so a chain of them is a proof."""

    def screen(self, rules: Any, state: Record, rng: Rng, scratch: Scratch) -> int:
        fours, mask = self.fours, scratch.mask
        if fours.winning_cell(rules, state, state.player, fours.lines) != NO_CELL:
            return min(1, count_wins(rules, state, rng, scratch))
        mask[:] = 0
        block = fours.winning_cell(rules, state, 1 - state.player, fours.lines)
        if block == SEVERAL or (block != NO_CELL and not rules.allows(state, block)):
            rules.write_mask(state, mask)
            return -1
        copy_record(scratch.states[1], state)
        four = fours.start_of_chain(rules, scratch.states[1], block)
        if four == block == NO_CELL:
            rules.write_mask(state, mask)
        else:
            mask[block if four == NO_CELL else four] = 1
        return int(four != NO_CELL)


@inline
def _near_in_row(rules: GomokuRules, state: Record, row: int) -> int:
    if state.stones == 0:
        return 0b111 << (rules.width // 2 - 1) if abs(row - rules.height // 2) <= 1 else 0
    near = 0
    for other in range(max(row - 2, 0), min(row + 3, rules.height)):
        stones, gap = int(state.lines[0, other] | state.lines[1, other]), abs(other - row)
        near |= stones | stones << gap | stones >> gap
        if gap == 0:
            near |= stones << 1 | stones >> 1 | stones << 2 | stones >> 2
    return near


@inline
def _run_if_placed(state: Record, player: int, line: int, place: int) -> int:
    return run_length(int(state.lines[player, line]) | 1 << place, place)


@jitable
def _worth_blocking(rules: GomokuRules, state: Record, row: int, column: int) -> bool:
    """Whether either side would win on the cell, or would with one more stone beside it."""
    lines, places, longest = lines_through(row, column), places_in_lines(row, column), 0
    for player in range(2):
        for way in range(4):
            longest = max(longest, _run_if_placed(state, player, lines[way], places[way]))
    return longest >= rules.connect - 1


@compiled
class NearbyPlayout(Evaluation):
    """One game in which each side takes a win, else stops one, else plays beside a recent stone."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        game = scratch.states[0]
        copy_record(game, state)
        # Two winning cells a player are enough to know of: only one can be stopped.
        threats = stack_array(4, np.int64)
        threats[:] = NO_CELL
        latest = earlier = NO_CELL
        for cell in range(rules.width * rules.height):
            if game.cells[cell]:
                _note_threats(rules, game, game.cells[cell] - 1, cell, threats)
                if random_below(rng, game.stones) == 0 or latest == NO_CELL:
                    latest = earlier = cell
        while game.end == RUNNING:
            mover = game.player
            action = _forced_cell(rules, game, threats)
            if action == NO_CELL and latest != NO_CELL:
                action = _cell_beside(rules, game, latest if random_below(rng, 2) else earlier, rng)
            if action == NO_CELL:
                action = rules.random_action(game, rng, scratch.mask)
            rules.play(game, action, rng)
            if game.player != mover:
                earlier, latest = action if latest == NO_CELL else latest, action
                _note_threats(rules, game, mover, action, threats)
        return float(utility(game, state.player))


@inline
def _forced_cell(rules: GomokuRules, state: Record, threats: np.ndarray) -> int:
    for place in range(4):
        cell = threats[place ^ (2 * state.player)]  # the mover's own two come first
        if cell != NO_CELL and rules.allows(state, cell):
            return cell
    return NO_CELL


@jitable
def _note_threats(
    rules: GomokuRules, state: Record, player: int, cell: int, threats: np.ndarray
) -> None:
    """Remember the empty cells, in line with a player's stone, on which they would win."""
    row, column = rules.locate(cell)
    lines = lines_through(row, column)
    for way in range(4):
        if count_bits(state.lines[player, lines[way]]) < rules.connect - 1:
            continue
        for steps in range(1 - rules.connect, rules.connect):
            other = _offset(rules, row, column, steps * STEPS[way, 0], steps * STEPS[way, 1])
            is_new = other != NO_CELL and other != threats[2 * player] and not state.cells[other]
            if is_new and rules.would_win(state, player, other):
                threats[2 * player + 1], threats[2 * player] = threats[2 * player], other


@inline
def _cell_beside(rules: GomokuRules, state: Record, cell: int, rng: Rng) -> int:
    row, column = rules.locate(cell)
    for _ in range(_TRIES_NEARBY):
        other = _offset(rules, row, column, random_below(rng, 3) - 1, random_below(rng, 3) - 1)
        if other != NO_CELL and rules.allows(state, other):
            return other
    return NO_CELL


@inline
def _offset(rules: GomokuRules, row: int, column: int, down: int, right: int) -> int:
    inside = 0 <= row + down < rules.height and 0 <= column + right < rules.width
    return (row + down) * rules.width + column + right if inside else NO_CELL
