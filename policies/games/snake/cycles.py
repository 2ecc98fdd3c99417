"""Completing a body to a cycle through every cell, on which the snake can never die.

Deciding this is hard in general. Here each cell is first given a successor, which covers the board
with loops, and then neighbouring loops are spliced. A cycle that is found is always a true one.
"""

import numpy as np

from ....envs.core.rules import Record
from ....envs.games.snake.rules import DIRECTIONS, NOWHERE, SnakeRules
from ....envs.jit.compiled import inline, jitable
from .planner import PER_CELL
from .streets import ACROSS, ROUND

COVER = {
    "after": PER_CELL,
    "before": PER_CELL,
    "movable": PER_CELL,  # on the board, and its successor is not set by the body
    "loop": PER_CELL,  # a union-find forest
    "seen_by": PER_CELL,  # these three serve the search for a successor
    "wanted_by": PER_CELL,
    "queue": PER_CELL,
}


@jitable
def complete_cycle(rules: SnakeRules, streets: Record, body: np.ndarray, cover: Record) -> bool:
    """Try to make `cover.after` a full cycle that holds `body`, listed from its tail."""
    count = rules.cell_count()
    for cell in range(count):
        cover.after[cell] = cover.before[cell] = cover.loop[cell] = cover.seen_by[cell] = NOWHERE
        cover.movable[cell] = streets.exits[ROUND, cell] != NOWHERE
    for place in range(len(body) - 1):
        _link(cover, body[place], body[place + 1])
        cover.movable[body[place]] = False

    for cell in range(count):
        for way in range(ROUND, ACROSS + 1):
            onward = streets.exits[way, cell]
            if _lacks_successor(cover, cell) and onward != NOWHERE and not cover.before[onward]:
                _link(cover, cell, onward)
    for cell in range(count):
        if _lacks_successor(cover, cell) and not _find_successor(rules, streets, cover, cell):
            return False
    return _splice_loops(rules, cover)


@inline
def _link(cover: Record, cell: int, onward: int) -> None:
    cover.after[cell], cover.before[onward] = onward, cell


@inline
def _lacks_successor(cover: Record, cell: int) -> bool:
    return cover.movable[cell] and cover.after[cell] == NOWHERE


@jitable
def _find_successor(rules: SnakeRules, streets: Record, cover: Record, needy: int) -> bool:
    """An augmenting path, as in bipartite matching: each cell on it takes the next one's."""
    cover.queue[0], done, size = needy, 0, 1
    while done < size:
        for direction in range(DIRECTIONS):
            cell = rules.beside(cover.queue[done], direction)
            if streets.exits[ROUND, cell] == NOWHERE or cover.seen_by[cell] == needy:
                continue
            cover.seen_by[cell], cover.wanted_by[cell] = needy, cover.queue[done]
            if cover.before[cell] == NOWHERE:
                while cell != NOWHERE:
                    given_up = cover.after[cover.wanted_by[cell]]
                    _link(cover, cover.wanted_by[cell], cell)
                    cell = given_up
                return True
            if cover.movable[cover.before[cell]]:
                cover.queue[size] = cover.before[cell]
                size += 1
        done += 1
    return False


@jitable
def _splice_loops(rules: SnakeRules, cover: Record) -> bool:
    """Join two loops wherever they run side by side. Returns whether one loop is left.

    a > b     becomes     a   b
                          v   ^
    d < c                 d   c
    """
    loops, before = _label_loops(rules, cover), 0
    while 1 < loops != before:
        before = loops
        for a in range(rules.cell_count()):
            for side in range(DIRECTIONS if cover.movable[a] else 0):
                b = cover.after[a]
                c, d = rules.beside(b, side), rules.beside(a, side)
                if cover.movable[c] and cover.after[c] == d and _root(cover, a) != _root(cover, c):
                    cover.loop[_root(cover, c)] = _root(cover, a)
                    _link(cover, a, d)
                    _link(cover, c, b)
                    loops -= 1
    return loops == 1


@jitable
def _label_loops(rules: SnakeRules, cover: Record) -> int:
    loops = 0
    for first in range(rules.cell_count()):
        if cover.after[first] != NOWHERE and cover.loop[first] == NOWHERE:
            loops, cell = loops + 1, first
            while cover.loop[cell] == NOWHERE:
                cover.loop[cell], cell = first, cover.after[cell]
    return loops


@jitable
def _root(cover: Record, cell: int) -> int:
    while cover.loop[cell] != cell:
        cover.loop[cell] = cover.loop[cover.loop[cell]]
        cell = cover.loop[cell]
    return cell
