"""A trained agent as a policy, under the options that a run's spec may have."""

from typing import TYPE_CHECKING, Literal

from ...common.errors import UsageError
from ...common.imports import has_scheme
from ...common.options import Options, option, option_like
from ...envs.task import Task
from ..policy import OBSERVATION, Policy, require_bare
from ..search.guided import MAX_SIMULATIONS, GuidedSearch
from .metadata import RunMetadata

if TYPE_CHECKING:
    from ..networks.agent import Agent


class RunOptions(Options):
    """An agent from gridplay's own trainers; a run folder takes the same options."""

    checkpoint: int | Literal["last", "best"] = option(
        "last", "which of a run's weights: best is by eval_every, and a number counts steps", 1
    )
    simulations: int | None = option(
        None, "of a search that it guides; 100 after alphazero, else 0", 0, MAX_SIMULATIONS
    )
    considered: int | None = option_like(GuidedSearch, "considered", None)
    sample: bool = option(False, "draw each action, as training does, instead of taking the best")
    untrained: bool = option(False, "the same network as it was before training, to compare with")


def policy_of(
    agent: "Agent", task: Task, metadata: RunMetadata, gamma: float, options: RunOptions
) -> Policy:
    from ..networks.policy import NetworkPolicy

    policy = NetworkPolicy(agent, greedy=not (options.sample or options.untrained), gamma=gamma)
    policy.trained_on, policy.training_task = metadata.game, task
    policy.env_options = task.options if metadata.env is None else metadata.env
    policy.reads, policy.needs_wrappers = metadata.reads or OBSERVATION, metadata.reads is None
    may_have_wrappers = task.is_wrapped or has_scheme(task.label, "py", "unnamed")
    policy.agent_wrappers = metadata.wrappers if may_have_wrappers else metadata.wrappers or ()
    if metadata.wrappers and not policy.needs_wrappers:
        policy = policy.standing_in_for(metadata.wrappers)
    simulations = metadata.simulations if options.simulations is None else options.simulations
    if not simulations:
        return policy
    if metadata.simulations is None:
        raise UsageError(
            "a search needs values from alphazero, ppo or a2c, or with one player from td or dqn; "
            "they must be of the game's own reward, or of its result in self-play, and not another "
            "reward; and the agent must have no memory"
        )
    search = GuidedSearch(
        simulations=simulations,
        considered=options.considered,
        noise=options.sample,
        fills_budget=options.simulations is None,
    )
    require_bare(policy)
    return search.guided_by(policy)
