"""Iterative deepening over the expert's compiled tree. Moves here are the game's own cells."""

import math
from dataclasses import dataclass, field

import numpy as np

from ....envs.core.state import State
from ....envs.games.gomoku.game import Gomoku
from ....envs.jit.lanes import aligned_zeros
from ...search.base import Budget
from .board import STRIDE, cell_of, set_up, spot_of
from .moves import FOLLOW_CENTRE, NO_SPOT, SPOT_MASK
from .nodes import DECIDED, DOUBT, INFINITY, NOBODY, PLY, PROVEN, TREE_DTYPE, UNSETTLED, WIN
from .shapes import MAKES_FIVE, MAKES_FOUR, MAKES_OPEN_FOUR, MAKES_THREE, threat_of
from .table import MAX_AGE, make_table
from .tree import advance, begin, set_root
from .weights import FOLLOW_REACH, Weights

MAX_DEPTH = 60  # in plies; the table counts depth in a byte
MAX_FOURS, MAX_THREES = 40, 16  # in a threat search's line
FOURS_FRACTION, THREAT_FRACTION = 0.05, 0.1  # of a budget; the second includes the first
_ONLY_MOVE_NODES = 3000  # enough to put a value on a move that needs no choosing


@dataclass
class Finding:
    """The outcome of a search: values are in the tree's units, and but for the first, bounds."""

    line: list[int]
    value: int
    depth: int
    values: dict[int, int] = field(default_factory=dict)


def _aligned_tree() -> np.ndarray:
    """A zeroed record that begins a cache line, so that no row of weights straddles two."""
    room = aligned_zeros(math.ceil(TREE_DTYPE.itemsize / 4)).view(np.uint8)
    return room[: TREE_DTYPE.itemsize].view(TREE_DTYPE)


class Searcher:
    """The working memory for one game's options. `load` a position, then ask about it."""

    def __init__(self, game: Gomoku, weights: Weights, megabytes: int) -> None:
        self.game, self._table = game, make_table(megabytes)
        self._trees = _aligned_tree()
        self._tree = tree = self._trees[0]
        self._board, self._root = tree["board"], tree["path"][0]
        set_up(self._board, game, weights)
        rows, columns = np.indices((2 * FOLLOW_REACH + 1,) * 2) - FOLLOW_REACH
        offsets = rows * STRIDE + columns + FOLLOW_CENTRE
        tree["follow"][:, offsets] = weights["follow"][:, abs(rows), abs(columns)]

    @property
    def nodes(self) -> int:
        return int(self._tree["nodes"])

    @property
    def cutoffs(self) -> int:
        return int(self._tree["cutoffs"])

    def load(self, state: State, remember: bool = False) -> None:
        """Take up a running game, and forget the table and the history unless told to `remember`.

        Sets `moves`, the free cells near stones, most promising first; and `codes` and `threats`,
        `[2, cells]`, the mover's and then the opponent's.
        """
        tree, record, width = self._tree, state.record, self.game.width
        if tree["age"] == MAX_AGE:
            tree["age"] = self._table["age"] = 0
        if not (remember and tree["age"]):
            tree["age"], tree["history"] = tree["age"] + 1, 0
        tree["path"]["killer"] = NO_SPOT
        tree["has_skill"], tree["fours_only"] = record["has_skill"], False
        self._player, cells = state.player, record["cells"][: self.game.area]
        taken = np.flatnonzero(cells)
        stones = np.stack([spot_of(taken, width), cells[taken] - 1], axis=1)
        count = set_root(self._trees, stones, self._player)
        near = cell_of(np.sort(tree["scratch"][:count])[::-1] & SPOT_MASK, width)
        both = self._board["codes"][spot_of(np.arange(len(cells)), width)] * (cells == 0)
        self.codes = np.array([both >> 16 * (self._player ^ side) & 0xFFFF for side in range(2)])
        self.threats = threat_of(
            self._board["ranks"][[[self._player], [1 - self._player]], self.codes]
        )
        own, other = self.threats[:, near]  # the network was not taught moves that need no thought
        near = near[np.lexsort((own < MAKES_OPEN_FOUR, other < MAKES_FIVE, own < MAKES_FIVE))]
        blocked, self._stones = record["blocked"].tolist(), int(record["stones"])
        self.moves = [cell for cell in near.tolist() if cell not in blocked]
        self.moves = self.moves or state.legal_actions()[:1]

    def plies_to_end(self, value: int) -> int:
        """How long a proven result takes at most."""
        return WIN - abs(value) - self._stones

    def decide(self, budget: Budget, depth: int = MAX_DEPTH) -> Finding:
        """Spend the first part of the budget on a threat search, and if that fails the rest."""
        for_fours, for_threes = (
            Budget(math.ceil(fraction * budget.nodes), fraction * budget.seconds_left)
            for fraction in (FOURS_FRACTION, THREAT_FRACTION)
        )
        return (
            self.win_by_fours(for_fours, min(depth, MAX_FOURS))
            or self.prove(self.moves, for_threes, min(depth // 2, MAX_THREES))
            or self.deepen(budget, depth)
        )

    def win_by_fours(self, budget: Budget, most: int = MAX_FOURS) -> Finding | None:
        """The quickest win by at most so many fours in a row. Only the budget can hide one."""
        found = self.prove(self.moves, budget, 0)  # the likely fours first, which is far quicker
        fours = [move for move in self.moves if self.threats[0, move] >= MAKES_FOUR]
        self._tree["fours_only"] = True
        while fours:
            alpha = found.value if found else PROVEN - 1
            self._run(fours, most, budget, self._player, alpha)
            if self._root["best"] <= alpha:
                break
            found = self._win()
        self._tree["fours_only"] = False
        return found

    def prove(self, moves: list[int], budget: Budget, most: int = MAX_THREES) -> Finding | None:
        """A forced win that starts with one of `moves`: by fours alone, else with threes too."""
        own = self.threats[0].tolist()
        forcing = sorted((m for m in moves if own[m] >= MAKES_THREE), key=lambda m: -own[m])
        if forcing and own[forcing[0]] >= MAKES_FIVE:
            return Finding(forcing[:1], WIN - self._stones - 1, 1)
        found, threes, last_nodes = None, 0, -1
        while threes <= most:
            before, alpha = self.nodes, found.value if found else PROVEN - 1
            tried = forcing if threes else [move for move in forcing if own[move] >= MAKES_FOUR]
            complete = self._run(tried, threes, budget, self._player, alpha)
            if self._root["best"] > alpha:  # now look for a quicker win, but not much deeper
                found = self._win()
                most = min(most, threes + 1)
            elif complete and (threes <= 2 or self.nodes - before != last_nodes):
                threes, last_nodes = threes + 1, self.nodes - before
            else:
                break  # out of budget, or out of threats
        return found

    def deepen(self, budget: Budget, most: int = MAX_DEPTH) -> Finding:
        """The main search, one ply deeper at a time. An unfinished pass counts too."""
        moves, found = list(self.moves), Finding(self.moves[:1], 0, 0)
        # Reductions shorten lines, so the end of the game is only seen well past its distance.
        for depth in range(1, min(most, 4 * (self.game.area - self._stones)) + 1):
            complete = self._run(moves, depth, budget, NOBODY, -INFINITY)
            values = self._tree["values"][spot_of(np.array(moves), self.game.width)].tolist()
            found.values |= {m: v for m, v in zip(moves, values, strict=True) if v != UNSETTLED}
            alive = [move for move in moves if found.values.get(move, 0) > -DECIDED]
            if self._root["best"] > -DECIDED or complete:
                found.line, found.value = self._line(), int(self._root["best"])
            elif alive and found.line[0] not in alive:
                found.line, found.value = alive[:1], found.values.get(alive[0], 0)
            if not complete:
                break
            found.depth = depth
            if abs(found.value) >= DECIDED or (len(alive) == 1 and self.nodes >= _ONLY_MOVE_NODES):
                break
            moves = sorted(alive, key=lambda move: move != found.line[0])
        if found.value <= -PROVEN and not self._all_lose(found.values):
            found.value += DOUBT
        return found

    def _all_lose(self, values: dict[int, int]) -> bool:
        """Whether that is proven, also of the moves that are too far away to have been tried."""
        none_left = len(self.moves) == self.game.area - self._stones
        far_ones_lose = none_left or self.threats[1].max() >= MAKES_OPEN_FOUR
        return far_ones_lose and max(values.values()) <= -PROVEN

    def _run(self, moves: list[int], depth: int, budget: Budget, attacker: int, alpha: int) -> bool:
        spots = spot_of(np.array(moves, np.int64), self.game.width)
        begin(self._trees, spots, depth * PLY, attacker, alpha)

        def search(allowance: int) -> bool:
            return advance(self._trees, self._table, min(self.nodes + allowance, budget.nodes))

        return budget.seconds_left > 0 and budget.spend(search, lambda: self.nodes)

    def _win(self) -> Finding:
        return Finding(self._line(), int(self._root["best"]), int(self._root["length"]))

    def _line(self) -> list[int]:
        return cell_of(self._root["line"][: self._root["length"]], self.game.width).tolist()
