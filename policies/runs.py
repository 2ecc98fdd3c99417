"""The agents that ship with gridplay. Each is a run folder, `policies/games/<game>/pretrained/`."""

from ..common.options import Options, option, option_like
from .search.guided import MAX_SIMULATIONS, GuidedSearch


class RunOptions(Options):
    """An agent from gridplay's own trainers; a run folder takes the same options."""

    simulations: int | None = option(
        None, "of a search that it guides; 100 after alphazero, else 0", 0, MAX_SIMULATIONS
    )
    considered: int = option_like(GuidedSearch, "considered", GuidedSearch.considered)
    sample: bool = option(False, "draw each action, as training does, instead of taking the best")
    untrained: bool = option(False, "the same network as it was before training, to compare with")
