"""What a policy is scored on: the caller's task, over the one that the policy was trained on."""

from collections.abc import Sequence
from typing import Any

from ..common.errors import UsageError
from ..common.imports import has_scheme
from ..envs.core.batch import EnvOptions
from ..envs.registry import GAMES
from ..envs.task import LIMIT, SEATING, Task, is_nobody, merge_options
from ..policies.policy import Policy, require_bare
from ..policies.runs.configs import require_trust_in
from ..policies.specs import PolicyLike, is_path, resolve_policy
from .wrappers import is_trained_on, with_wrappers_of

# For an outside env with no limit of its own. An Atari episode has at most 27,000 steps.
OUTSIDE_CAP = 30_000
_AGENTS_OWN = ("reward", *EnvOptions.declared().keys() - {LIMIT, "seat", "illegal"})


def policy_for(task: Task, policy: PolicyLike, trust: bool = False) -> Policy:
    """Only a name needs the env to be made; a run may hold options without which it cannot be."""
    is_name = isinstance(policy, str) and not is_path(policy)
    return resolve_policy(policy, task.kind if is_name else task.native, trust)


def task_for(task: Task, policy: Policy, trust: bool = False) -> Task:
    """The run's options lie under the caller's; its wrappers apply only if it needs them."""
    trained = policy.training_task or Task(None)
    is_own_id = is_trained_on(task, policy) and isinstance(task.source, str)
    own = dict(trained.options if is_own_id else policy.env_options)
    if is_nobody(own.get("opponent", "")) or "opponent" in task.options:
        own.pop("opponent", None)  # a run of self-play is measured against someone else
    require_trust_in({"env": own}, trust)
    if is_own_id:
        task = task.but(options=merge_options(own, task.options))
    elif _is_other_game(task, policy.trained_on):
        raise UsageError(f"this policy was trained on {policy.trained_on}, not {task.name}")
    else:
        task = task.with_defaults(own)
    return with_wrappers_of(policy, task, trust)


def capped(task: Task) -> Task:
    """With a step limit, unless it has one, so that every episode ends."""
    return task.with_defaults({LIMIT: task.kind.evaluation_cap if task.kind else OUTSIDE_CAP})


def shared_task(task: Task, entrants: Sequence[Policy]) -> Task:
    """The caller's options, over the rules that any runs among the entrants were trained under."""
    if task.options.keys() & SEATING:
        raise UsageError("--env takes no opponent or seat here: the policies named are seated")
    shared, unseated = dict(task.options), task.with_options(opponent=None)
    for entrant in map(require_bare, entrants):
        for name, value in task_for(unseated, entrant).options.items():
            is_rule = name not in ("opponent", *EnvOptions.declared())
            if is_rule and shared.setdefault(name, value) != value:
                raise UsageError(f"the runs differ in {name}: choose one with --env {name}=...")
    return task.but(options=shared)


def common_options(tasks: Sequence[Task]) -> dict[str, Any]:
    """What all these are scored under, so that they compare. Where they differ, the first's."""
    common: dict[str, Any] = {}
    for task in reversed(tasks):
        common = merge_options(common, rules_of(task))
    return common


def rules_of(task: Task) -> dict[str, Any]:
    """The options that bear on a score. Our games' others say only what an agent is given."""
    return {k: v for k, v in task.options.items() if task.kind is None or k not in _AGENTS_OWN}


def _is_other_game(task: Task, trained_on: str | None) -> bool:
    """What a function makes has no name, unless it is our game, so only its spaces can tell."""
    is_made = any(has_scheme(name, "py", "unnamed") for name in (trained_on, task.name))
    is_ours = task.kind is not None or trained_on in GAMES
    return trained_on not in (None, task.name) and (is_ours or not is_made)
