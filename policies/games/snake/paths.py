"""Short and long paths from the head over the free cells, with the body held still.

A path is left in a `PATHS` record, as links from `state.head` to the goal.
"""

import numpy as np

from ....envs.core.rules import Record
from ....envs.games.snake.rules import DIRECTIONS, FREE, NOWHERE, SnakeRules
from ....envs.jit.compiled import jitable
from .planner import PER_CELL

PATHS = {
    "expanded": np.int64,  # cells whose neighbours the last search looked at
    "link": PER_CELL,
    "mark": PER_CELL,
    "queue": PER_CELL,
}
_UNSEEN, _FROM_HEAD, _FROM_GOAL = range(3)


@jitable
def shortest_path(
    rules: SnakeRules, state: Record, goal: int, both_ends: bool, paths: Record
) -> bool:
    """Breadth-first search for the food or the tail. Returns whether there is a path.

    From both ends, one queue makes the two searches take turns a whole level at a time. So the
    first place where they meet is on a shortest path.
    """
    head, mark, queue = state.head, paths.mark, paths.queue
    mark[: rules.cell_count()] = _UNSEEN
    mark[head], mark[goal] = _FROM_HEAD, _FROM_GOAL
    queue[0], queue[1] = head, goal
    paths.link[head] = paths.link[goal] = NOWHERE
    goal_is_barred = False  # beside the head, yet not to be entered at once
    for action in range(DIRECTIONS):
        goal_is_barred |= rules.beside(head, action) == goal and not rules.survives(state, action)

    done, size, waiting_from_head = 0, 2 if both_ends else 1, 1
    while 0 < waiting_from_head <= size - done - int(both_ends):  # neither search is shut in
        cell = queue[done]
        side, queued = mark[cell], size
        paths.expanded = done = done + 1
        for direction in range(DIRECTIONS):
            other = rules.beside(cell, direction)
            if mark[other] == _UNSEEN and state.cells[other] == FREE:
                mark[other], paths.link[other], queue[size] = side, cell, other
                size += 1
            elif mark[other] != _UNSEEN and mark[other] != side:
                near, far = (int(cell), other) if side == _FROM_HEAD else (other, int(cell))
                if not (goal_is_barred and near == head and far == goal):
                    _join(paths, near, far)
                    return True
        if side == _FROM_HEAD:
            waiting_from_head += size - queued - 1
    return False


@jitable
def _join(paths: Record, near: int, far: int) -> None:
    """Turn round the links that lead from `near` back to the head, and lead them on to `far`."""
    while near != NOWHERE:
        behind = paths.link[near]
        paths.link[near] = far
        near, far = behind, near


@jitable
def lengthen_path(rules: SnakeRules, state: Record, first_side: int, paths: Record) -> None:
    """Push each step aside into two unused cells for as long as one can be, in linear time.

    a > b     becomes     a   b
    . .                   v > ^
    """
    link, used = paths.link, paths.mark
    for cell in range(rules.cell_count()):
        used[cell] = state.cells[cell] != FREE
    cell = state.head
    while cell != NOWHERE:
        used[cell], cell = True, link[cell]

    cell = state.head
    while link[cell] != NOWHERE:
        for turn in range(DIRECTIONS):
            side = (first_side + turn) % DIRECTIONS
            out, back = rules.beside(cell, side), rules.beside(link[cell], side)
            if not used[out] and not used[back]:
                used[out] = used[back] = True
                link[back], link[out], link[cell] = link[cell], back, out
                break
        else:
            cell = link[cell]
