"""The tree of one decision of `expectimax`, read from the planner as it takes a node at a time.

    the root -> the unit's plans -> a term for each enemy unit -> its replies -> the answers ...

The root and the plans have values from -1 to 1. Below them, a value is an amount of health.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ....envs.core.positions import cell_name
from ....envs.core.state import State, unchecked_state
from ....envs.games.wargame.game import Wargame
from ...search.trees import Node
from . import plans
from .exchange import GREEDY, UNIFORM, Outlook, value_of
from .planner import Workspace
from .plans import UnitPlan


class PlanRecorder:
    """After `size` nodes it finishes the term in hand, and then lets the planner run."""

    def __init__(
        self, game: Wargame, work: Workspace, branches: np.ndarray, outlook: Outlook, size: int
    ) -> None:
        self._game, self._branches, self._outlook, self._size = game, branches, outlook, size
        self._exchange, self._tally = work.exchange, work.tally[0]
        self._progress = work.exchange.progress[0]
        self._plans: list[Node] = []  # one for each branch that was opened while it recorded
        self._open: list[Node] = []  # the term in hand, and the plans under way within it
        self._partial = 0.0  # the branch's sum, before that term

    def advance(self, run: Callable[[int], bool], node_limit: int) -> bool:
        """Stands in for `run(node_limit)`, which is the kernel."""
        while (nodes := int(self._progress["nodes"])) < node_limit:
            if nodes >= self._size and not self._open:
                self._plans[-1].is_truncated |= self._tally["current"] < len(self._plans)
                return run(node_limit)
            if self._step(partial(run, nodes + 1), nodes + 1):
                return True
        return False

    def plan_node(self, place: int) -> Node:
        """For a branch, whether or not its replies were recorded."""
        if place < len(self._plans):
            return self._plans[place]
        node = self._node(
            0, int(self._branches[place]["index"]), self._progress["nodes"].item() + place
        )
        node.is_truncated = self._outlook.depth > 1
        return node

    def _step(self, run: Callable[[], bool], order: int) -> bool:
        progress, frames = self._progress, self._exchange.frames
        ply, enemy, current = int(progress["ply"]), int(progress["enemy"]), self._tally["current"]
        branch = self._branches[current]
        if ply == 0:
            self._plans.append(self._node(0, int(branch["index"]), order))
            return run()
        if not self._open:
            self._open, self._partial = [self._plans[-1].add(self._term(order))], branch["partial"]
        self._open.append(self._open[-1].add(self._node(ply, int(frames[ply]["tried"]), order)))
        is_finished = run()
        self._open[-1].notes["rho"] = int(frames[ply]["rho"])
        is_same_term = (current, enemy) == (self._tally["current"], progress["enemy"])
        while len(self._open) > (progress["ply"] if is_same_term else 0):
            self._leave(float(branch["partial"]))
        return is_finished

    def _leave(self, partial_sum: float) -> None:
        node = self._open.pop()
        ply = len(self._open)
        if ply == 0:
            node.value = float(partial_sum - self._partial)
        else:
            later = value_of(self._exchange.frames[ply + 1]) if node.children else 0
            node.value = float(node.notes["rho"] + later)
        if ply % 2 == 0 and node.children:
            likely = self._likely(node.children)
            for reply in node.children:
                reply.notes["probability"] = (reply in likely) / len(likely)

    def _likely(self, replies: list[Node]) -> list[Node]:
        if self._outlook.model == UNIFORM:
            return replies
        if self._outlook.model == GREEDY:
            least = min(reply.notes["rho"] for reply in replies)
            return [reply for reply in replies if reply.notes["rho"] == least]
        return [min(replies, key=lambda reply: reply.value or 0)]

    def _term(self, order: int) -> Node:
        unit = self._exchange.states[1].units[self._progress["enemy"]]
        name = f"replies of {cell_name(unit.row, unit.column)}"
        action = int(unit.row) * self._game.width + int(unit.column)
        return Node(action, order, name=name, step=lambda state: state)

    def _node(self, ply: int, index: int, order: int) -> Node:
        state, plan = (
            self._exchange.states[ply],
            UnitPlan(*self._exchange.plans[ply, index].tolist()),
        )
        slot = int(self._progress["enemy"] if ply % 2 else state.actor)
        row, column = plans.destination(state.units[slot], plan)
        name, action = cell_name(row, column), row * self._game.width + column
        if plans.attacks(plan):
            name += f", attacks {cell_name(row + plan.aim_down, column + plan.aim_right)}"
            if ply == 0 and state.attacking:
                action += plan.aim_down * self._game.width + plan.aim_right
        return Node(action, order, name=name, step=partial(_after, slot, plan))


def _after(slot: int, plan: UnitPlan, state: State) -> State:
    """Only for a picture: the other units stand still, so no game comes to this position."""
    record = np.array([state.record])[0]
    plans.carry_out(record, slot, plan)
    record.choices[:] = 0
    return unchecked_state(state.game, record)
