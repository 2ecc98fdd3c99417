"""The `expert` policy."""

from typing import Literal

from ...envs.options import option
from ..search.minimax import AlphaBeta
from ..search.negamax import MAX_PLY


class Expert(AlphaBeta):
    """The strongest here: alpha-beta through the rest of this turn and the next three."""

    depth: int | Literal["full"] | None = option(4, "turns of either side", 1, MAX_PLY)
