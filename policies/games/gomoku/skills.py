"""When the expert blocks a cell. Its tree holds only stones, so these are rules of thumb.

A block turns any four into a win: bar the fifth cell, and the opponent cannot take it. And it
undoes an open four: bar one end, take the other, and take the first on the next turn.
"""

from typing import cast

import numpy as np

from ....envs.core.state import State
from ....envs.games.gomoku.rules import NO_CELL, GomokuRules
from .shapes import MAKES_FIVE, MAKES_FOUR


def skills_in_play(state: State) -> bool:
    return bool(state.record["has_skill"].any() or (state.record["blocked"] != NO_CELL).any())


def skill_line(state: State, threats: np.ndarray) -> list[int]:
    """The actions of a turn that a skill decides, if this is one. `threats` is the searcher's."""
    legal, area = set(state.legal_actions()), threats.shape[1]
    blocked = int(state.record["blocked"][state.player])
    rules = cast(GomokuRules, state.game.rules)
    can_block = max(legal) >= area
    fours, wins, dangers = (
        [cell for cell in np.flatnonzero(threats[side] >= least).tolist() if cell in legal]
        for side, least in ((0, MAKES_FOUR), (0, MAKES_FIVE), (1, MAKES_FIVE))
    )
    if wins or not (can_block or blocked != NO_CELL):
        return []
    for four in fours:
        after = state.result(four).record
        for fifth in fours if can_block else [blocked]:
            safe = set(dangers) <= {four, fifth}
            if safe and fifth != four and rules.would_win(after, state.player, fifth):
                return [area + fifth, four] if can_block else [four]
    if can_block:
        return [area + dangers[0], dangers[1]] if len(dangers) > 1 else []
    return dangers[:1]
