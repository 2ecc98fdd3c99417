"""The generic searches, set up for each of jiaqi's evaluations."""

from typing import ClassVar, Literal

from ....common.options import option
from ...search.mcts import Mcts
from ...search.minimax import AlphaBeta
from ...search.negamax import MAX_PLY

_LEAF = "what scores a leaf"
_DEPTH = "{}, or as deep as a budget allows"


class Static(AlphaBeta):
    """The move that takes most, less what the best reply takes."""

    usual_depth: ClassVar[int] = 1

    evaluation: str | None = option("static", _LEAF)
    depth: int | Literal["full"] | None = option(None, _DEPTH.format(usual_depth), 1, MAX_PLY)


class Positional(Static):
    """As static, adding material, the worth of points and mobility."""

    evaluation: str | None = option("positional", _LEAF)


class Expert(Positional):
    """The strongest: alpha-beta with the positional evaluation."""

    usual_depth: ClassVar[int] = 4

    depth: int | Literal["full"] | None = option(None, _DEPTH.format(usual_depth), 1, MAX_PLY)


class MonteCarlo(Mcts):
    """The move with the best win rate in a tree of random choices and random playouts."""

    rollout: str = option("montecarlo", _LEAF)
    selection: Literal["uct", "random"] = option("random", "how a child is chosen on the way down")


class Hybrid(Mcts):
    """UCT whose playouts take what they can, and are cut short by the static evaluation."""

    rollout: str = option("hybrid", _LEAF)
