"""What a policy is scored on: the caller's task, over the one that the policy was trained on."""

from collections.abc import Sequence

from ..common.errors import UsageError
from ..common.imports import has_scheme
from ..envs.core.batch import EnvOptions
from ..envs.registry import GAMES
from ..envs.task import LIMIT, SEATING, WRAPPER_KEYS, Task, is_nobody, merge_options
from ..policies.policy import Policy, require_bare
from ..policies.run_files import require_trust_in
from ..policies.specs import PolicyLike, is_path, resolve_policy

# For an outside env with no limit of its own. An Atari episode has at most 27,000 steps.
OUTSIDE_CAP = 30_000


def policy_for(task: Task, policy: PolicyLike, trust: bool = False) -> Policy:
    """Only a name needs the env to be made; a run may hold options without which it cannot be."""
    is_name = isinstance(policy, str) and not is_path(policy)
    return resolve_policy(policy, task.kind if is_name else task.native, trust)


def task_for(task: Task, policy: Policy, trust: bool = False) -> Task:
    """The run's options lie under the caller's; its wrappers apply only if it needs them."""
    trained = policy.training_task or Task(None)
    is_same = policy.training_task is not None and trained.label == task.label
    is_own_id = is_same and isinstance(task.source, str)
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
    if not policy.needs_wrappers or task.is_wrapped:
        return task
    if task.native and not is_same:
        require_bare(policy)
    wrappers = {key: vars(trained)[key] for key in WRAPPER_KEYS}
    require_trust_in(wrappers, trust)
    return task.but(**wrappers)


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


def _is_other_game(task: Task, trained_on: str | None) -> bool:
    """What a function makes has no name, unless it is our game, so only its spaces can tell."""
    is_made = any(has_scheme(name, "py", "unnamed") for name in (trained_on, task.name))
    is_ours = task.kind is not None or trained_on in GAMES
    return trained_on not in (None, task.name) and (is_ours or not is_made)
