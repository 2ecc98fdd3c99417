"""Getting a policy ready for an env, so that it plays there as it trained."""

from typing import Any

from ..common.errors import UsageError
from ..envs.core.game import Game
from ..envs.wrappers.chains import chains_of
from ..envs.wrappers.effects import Effect, may_change
from ..envs.wrappers.saved import lacking_in, load_wrappers
from ..policies.policy import OBSERVATION, Policy
from ..policies.specs import PolicyLike, prepared_policy


def seated(spec: PolicyLike, env: Any, game: Game | None) -> tuple[Policy, bool]:
    """The prepared policy, and whether the env must now be reset before it plays.

    A run's wrappers that the env has get their saved state, and are frozen. The policy stands in
    for those that the env lacks, or else refuses it.
    """
    policy = prepared_policy(spec, game)
    wrappers = policy.agent_wrappers
    if wrappers is None and policy.needs_wrappers and not _may_be_wrapped(env):
        raise UsageError("this run plays only in an env that has the wrappers it learned under")
    if not wrappers or policy.reads != OBSERVATION:
        return policy, False
    lacking = lacking_in(env, wrappers)
    if hasattr(policy, "standing_in_for"):
        policy = policy.standing_in_for(lacking)
    return policy, load_wrappers(env, wrappers)


def _may_be_wrapped(env: Any) -> bool:
    return any(may_change(each, Effect.AGENT) for each in chains_of(env)[0])
