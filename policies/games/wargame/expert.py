"""The `expert` policy."""

from ....common.options import option
from ...search.minimax import AlphaBeta


class Expert(AlphaBeta):
    """The strongest here: alpha-beta through the enemy's reply, then two drilled turns a leaf."""

    evaluation: str | None = option("foresight", "what scores a leaf")
