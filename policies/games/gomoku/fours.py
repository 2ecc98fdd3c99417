"""Wins by a chain of fours, read from the rules' own lines, for a search that a network guides.

A *four* is a move after which its player would win on one cell, so that the opponent must reply
there. A chain of them ends in a move that leaves two such cells. The expert's solver is thorough,
but needs a board of its own. This one is asked about every new position, so it gives up early.
"""

from typing import Any, Self

import numpy as np

from ....envs.core.rules import Record
from ....envs.games.gomoku.game import Gomoku
from ....envs.games.gomoku.rules import EMPTY, NO_CELL, NUM_LINES, lines_through, places_in_lines
from ....envs.jit.compiled import Hooks, compiled, inline
from ....envs.jit.primitives import count_bits, lowest_bit, stack_array

SEVERAL = -2  # in place of a cell
_MOST_FOURS = 128  # that are listed for one position, at all depths


@compiled
class Fours(Hooks):
    lines: np.ndarray  # those that are long enough for a win
    on_board: np.ndarray  # for each line, the bits that are cells
    cells: np.ndarray  # [lines, 32] and which cells they are

    @classmethod
    def of(cls, game: Gomoku) -> Self:
        cells = np.full((NUM_LINES, 32), NO_CELL, np.int16)
        for cell, place in enumerate(np.ndindex(game.height, game.width)):
            cells[lines_through(*place), places_in_lines(*place)] = cell
        lines = np.flatnonzero((cells != NO_CELL).sum(axis=1) >= game.connect)
        return cls(lines.astype(np.uint8), (cells != NO_CELL) @ (1 << np.arange(32)), cells)

    @inline
    def gaps(self, rules: Any, state: Record, player: int, line: int, lacking: int) -> int:
        """The empty bits of a line's windows in which a player lacks just so many stones."""
        own, found = int(state.lines[player & 1, line]), 0
        if count_bits(own) < rules.connect - lacking:
            return 0
        empty = self.on_board[line] & ~(own | int(state.lines[~player & 1, line]))
        window = (1 << rules.connect) - 1
        while window <= self.on_board[line]:
            is_free = window & (own | empty) == window
            found |= window & empty if is_free and count_bits(window & empty) == lacking else 0
            window <<= 1
        return found

    def winning_cell(self, rules: Any, state: Record, player: int, lines: Any) -> int:
        """The cell of these lines on which a player would win; or NO_CELL, or SEVERAL."""
        found = NO_CELL
        for line in lines:
            gaps = self.gaps(rules, state, player, line, 1)
            while gaps:
                cell, gaps = int(self.cells[line, lowest_bit(gaps)]), gaps & gaps - 1
                if cell != found and rules.would_win(state, player, cell):
                    found = cell if found == NO_CELL else SEVERAL
        return found

    def start_of_chain(self, rules: Any, state: Record, block: int) -> int:
        """The first move of a chain that wins, or NO_CELL. `state` is left changed.

        The mover cannot win at once, and the opponent can only on `block`, which may be NO_CELL.
        Each later four is in line with the one before it, or blocks a four of the opponent's.
        """
        fours, replies = stack_array(_MOST_FOURS, np.int64), stack_array(_MOST_FOURS, np.int64)
        path, ends = stack_array(_MOST_FOURS, np.int64), stack_array(_MOST_FOURS, np.int64)
        mover, depth = state.player, 0
        count = self.list_fours(rules, state, self.lines, block, fours, replies)
        path[0], ends[0] = 0, count
        while depth >= 0 and not (count and replies[count - 1] == SEVERAL):
            if path[depth] == ends[depth]:
                depth -= 1
                if depth >= 0:
                    _flip(rules, state, mover, fours[path[depth] - 1])
                    _flip(rules, state, 1 - mover, replies[path[depth] - 1])
                continue
            four, reply, first = fours[path[depth]], replies[path[depth]], count
            path[depth] += 1
            _flip(rules, state, mover, four)
            _flip(rules, state, 1 - mover, reply)
            block = self.winning_cell(rules, state, 1 - mover, _lines_of(rules, reply))
            if block != SEVERAL:
                lines = _lines_of(rules, four if block == NO_CELL else block)
                count += self.list_fours(rules, state, lines, block, fours[count:], replies[count:])
            depth += 1
            path[depth], ends[depth] = first, count
        return NO_CELL if depth < 0 else fours[path[0] - 1 if depth else count - 1]

    def list_fours(
        self,
        rules: Any,
        state: Record,
        lines: Any,
        block: int,
        fours: np.ndarray,
        replies: np.ndarray,
    ) -> int:
        """Write and count the mover's fours on these lines. One that wins ends the list."""
        mover, count = state.player, 0
        for line in lines:
            gaps = self.gaps(rules, state, mover, line, 2)
            while gaps and count < len(fours) - 1:
                cell, gaps = int(self.cells[line, lowest_bit(gaps)]), gaps & gaps - 1
                if ((block == NO_CELL) | (block == cell)) and rules.allows(state, cell):
                    _flip(rules, state, mover, cell)
                    reply = self.winning_cell(rules, state, mover, _lines_of(rules, cell))
                    _flip(rules, state, mover, cell)
                    fours[count], replies[count] = cell, reply
                    count += reply != NO_CELL
                    if reply == SEVERAL:
                        return count
        return count


@inline
def _lines_of(rules: Any, cell: int) -> tuple[int, int, int, int]:
    row, column = rules.locate(cell)
    return lines_through(row, column)


@inline
def _flip(rules: Any, state: Record, player: int, cell: int) -> None:
    """Put a stone down, or take it up again."""
    row, column = rules.locate(cell)
    lines, places = lines_through(row, column), places_in_lines(row, column)
    for way in range(4):
        state.lines[player & 1, lines[way]] ^= 1 << places[way]
    state.cells[cell] = 1 + player if state.cells[cell] == EMPTY else EMPTY
