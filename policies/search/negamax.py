"""Minimax and alpha-beta as one compiled walk of the game tree. In the textbook's form it is

    def value(state, depth, alpha, beta):
        if state is terminal: return its utility
        if depth == 0: return its evaluation
        best = -infinity
        for action in candidates(state):
            best = max(best, -value(result(state, action), depth - 1, -beta, -max(alpha, best)))
            if pruning and best >= beta: break
        return best

except that signs and bounds flip only when the player changes. The call stack is an array of
frames, so that the walk can pause after any node or playout and go on later.
"""

from typing import Any, NamedTuple

import numpy as np

from ...envs.core.game import Game
from ...envs.core.rules import RUNNING, utility
from ...envs.jit.compiled import inline, jitable, kernel
from ...envs.jit.primitives import copy_record, record_dtype
from .evaluations import Evaluation, Scratch, for_player, list_marked
from .heuristics import MoveOrdering, mark_candidates

MAX_PLY = 400
WIN = 1000.0  # less the plies it takes, so that the quickest win and the slowest loss are chosen
PROVEN = WIN - MAX_PLY - 1

_FRAME = record_dtype(
    dict.fromkeys(("alpha", "beta", "best"), np.float64)
    | dict.fromkeys(("depth", "moves", "tried", "line_length"), np.int64)
)
_PROGRESS = record_dtype(
    dict.fromkeys(("ply", "floor", "nodes", "cutoffs", "guesses"), np.int64)
    | {"draws": np.int64, "total": np.float64}  # of the evaluation, at the leaf in hand
)


class Walk(NamedTuple):
    """A search under way. The arrays but the last four have a row for each ply."""

    frames: np.ndarray
    states: np.ndarray
    moves: np.ndarray  # [ply, actions] the candidates, in the order they are tried
    lines: np.ndarray  # [ply, MAX_PLY] the best play found from there
    mask: np.ndarray  # [actions] for listing
    priorities: np.ndarray  # [actions] for sorting
    root_values: np.ndarray  # [actions] of the root's moves; under pruning, upper bounds but one
    progress: np.ndarray  # one record; `guesses` counts the leaves that were evaluated

    @classmethod
    def of(cls, game: Game) -> "Walk":
        plies, actions = MAX_PLY + 1, game.num_actions
        return cls(
            np.zeros(plies, _FRAME),
            np.zeros(plies, game.dtype),
            np.zeros((plies, actions), np.int64),
            np.zeros((plies, MAX_PLY), np.int64),
            np.zeros(actions, np.int8),
            np.zeros(actions),
            np.zeros(actions),
            np.zeros(1, _PROGRESS),
        )


class Method(NamedTuple):
    prune: bool
    order: bool
    every_move: bool  # ignore the ordering's choice of candidates
    defender: int = -1  # a player for whom it is ignored in any case


@kernel
def begin(
    rules: Any, ordering: MoveOrdering, method: Method, walk: Walk, depth: int, first: int
) -> None:
    """Set out from `walk.states[0]`. The action `first`, if it is a candidate, is tried first."""
    progress, root, moves = walk.progress[0], walk.frames[0], walk.moves[0]
    progress.ply = progress.floor = progress.guesses = progress.draws = progress.total = 0
    root.depth, root.alpha, root.beta = depth, -np.inf, np.inf
    _open(rules, ordering, method, walk, 0)
    for place in range(root.moves - 1, 0, -1):
        if moves[place] == first:
            moves[place], moves[place - 1] = moves[place - 1], first


@kernel
def advance(
    rules: Any,
    ordering: MoveOrdering,
    evaluation: Evaluation,
    method: Method,
    walk: Walk,
    scratch: Scratch,
    rngs: np.ndarray,
    playouts: int,
    node_limit: int,
    draws_left: int,
) -> bool:
    """Search until `progress.nodes` reaches the limit, or the evaluation's draws are spent.

    A leaf is the mean of `playouts` draws. Returns whether the search is finished: that of the
    frame at `progress.floor`, which only a recorder raises above the root.
    """
    progress, root, rng = walk.progress[0], walk.states[0], rngs[0]
    while True:
        ply = progress.ply
        frame, state = walk.frames[ply], walk.states[ply]
        if frame.tried == frame.moves or (method.prune and frame.best >= frame.beta):
            if ply == progress.floor:
                return True
            progress.cutoffs += int(frame.tried < frame.moves)
            progress.ply -= 1
            _back_up(walk, ply - 1, frame.best)
            continue
        if progress.nodes >= node_limit:
            return False

        action = walk.moves[ply, frame.tried]
        below, child = walk.frames[ply + 1], walk.states[ply + 1]
        depth = frame.depth - int(ordering.completes_depth(rules, root, state, action))
        copy_record(child, state)
        rules.play(child, action, rng)
        progress.nodes += 1
        below.line_length = 0
        if child.end != RUNNING:
            _back_up(walk, ply, utility(child, child.player) * (WIN - ply - 1))
        elif depth == 0 or ply + 1 == MAX_PLY:
            while progress.draws < playouts:
                if draws_left == 0:
                    progress.nodes -= 1  # the next call comes to this leaf again
                    return False
                progress.total += evaluation.value(rules, root, child, rng, scratch)
                progress.draws += 1
                draws_left -= 1
            mean = progress.total / playouts
            progress.guesses += 1
            progress.draws = progress.total = 0
            _back_up(walk, ply, mean + evaluation.bonus(rules, child, rng, scratch))
        else:
            alpha, beta = max(frame.alpha, frame.best), frame.beta
            if child.player != state.player:
                alpha, beta = -beta, -alpha
            progress.ply += 1
            below.depth, below.alpha, below.beta = depth, alpha, beta
            _open(rules, ordering, method, walk, ply + 1)


@jitable
def _open(rules: Any, ordering: MoveOrdering, method: Method, walk: Walk, ply: int) -> None:
    """The start of the textbook's call, whose arguments are in the frame: list its moves."""
    frame, state, moves = walk.frames[ply], walk.states[ply], walk.moves[ply]
    frame.best, frame.tried, frame.line_length = -np.inf, 0, 0
    every_move = method.every_move or state.player == method.defender
    mark_candidates(ordering, rules, walk.states[0], state, walk.mask, every_move)
    frame.moves = list_marked(walk.mask, moves)
    for count in range(frame.moves if method.order else 0):  # an insertion sort, which is stable
        action, place = moves[count], count
        priority = ordering.priority(rules, state, action)
        while place > 0 and walk.priorities[place - 1] < priority:
            moves[place], walk.priorities[place] = moves[place - 1], walk.priorities[place - 1]
            place -= 1
        moves[place], walk.priorities[place] = action, priority


@inline
def _back_up(walk: Walk, ply: int, child_value: float) -> None:
    """The return from the textbook's call: the move being tried at `ply` now has a value."""
    frame, below = walk.frames[ply], walk.frames[ply + 1]
    value = for_player(child_value, walk.states[ply + 1].player, walk.states[ply].player)
    below.best = child_value  # a leaf's too, for a recorder
    if ply == 0:
        walk.root_values[frame.tried] = value
    if value > frame.best:
        frame.best, frame.line_length = value, below.line_length + 1
        walk.lines[ply, 0] = walk.moves[ply, frame.tried]
        for step in range(below.line_length):
            walk.lines[ply, step + 1] = walk.lines[ply + 1, step]
    frame.tried += 1
