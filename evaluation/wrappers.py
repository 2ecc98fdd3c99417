"""Which of a run's wrappers go around the env that scores it."""

from collections import deque
from contextlib import closing
from itertools import islice

from ..common.errors import UsageError
from ..envs.task import WRAPPER_KEYS, Task
from ..envs.wrappers.chains import chains_of
from ..envs.wrappers.effects import Effect, effect_by_class, may_change
from ..envs.wrappers.stack import WrapperStack
from ..policies.policy import OBSERVATION, Policy, require_bare
from ..policies.runs.configs import require_trust_in
from ..rollouts.environments import loaded, make_envs
from ..rollouts.loop import play
from ..rollouts.steppers import stepper_of

_RECOVERY_ENVS, _RECOVERY_STEPS = 8, 1000


def with_wrappers_of(policy: Policy, task: Task, trust: bool) -> Task:
    """With the run's wrappers, unless the caller gives them or its network stands in for them."""
    if policy.agent_wrappers is None:
        _recover_wrappers(task, policy, trust)
    if task.native and not task.is_wrapped and not is_trained_on(task, policy):
        require_bare(policy)
    if not adds_wrappers(policy):
        return task
    if task.is_wrapped:
        with closing(make_envs(loaded(task, trust), 1)) as envs:
            given = chains_of(envs)[0][task.own_wrappers :]
        names = {each.name for each in policy.agent_wrappers or () if not each.is_in_env}
        if any(type(w).__name__ in names or effect_by_class(w) & Effect.AGENT for w in given):
            return task  # if some are missing, the policy says so as it is seated
    return _wrapped_as_trained(task, policy, trust)


def adds_wrappers(policy: Policy) -> bool:
    """Whether it needs any from the run's own list of wrappers."""
    if policy.agent_wrappers is None:
        return policy.needs_wrappers
    return not all(each.is_portable or each.is_in_env for each in policy.agent_wrappers)


def _wrapped_as_trained(task: Task, policy: Policy, trust: bool) -> Task:
    wrappers = {key: vars(policy.training_task)[key] for key in WRAPPER_KEYS}
    require_trust_in(wrappers, trust)
    return task.but(**{key: (*vars(task)[key], *own) for key, own in wrappers.items()})


def _recover_wrappers(task: Task, policy: Policy, trust: bool) -> None:
    """Checkpoints before format 4 hold nothing of them, so the agent plays until it is known again
    what they do, and their statistics have settled."""
    if task.is_wrapped and not policy.needs_wrappers:
        return
    if not task.is_wrapped and is_trained_on(task, policy):
        try:
            task = _wrapped_as_trained(task, policy, trust)
        except UsageError:
            if policy.needs_wrappers:
                raise
            return
    with closing(make_envs(loaded(task, trust), _RECOVERY_ENVS)) as envs:
        wrappers = WrapperStack(envs, task.own_wrappers, task.kind is not None)
        if any(may_change(each, Effect.AGENT) for each in chains_of(envs)[0]):
            stepper = stepper_of(envs)
            policy.prepare(stepper.game)
            stepper.reset(0)
            deque(islice(play(stepper, [policy]), _RECOVERY_STEPS), 0)
        if found := tuple(each._replace(is_portable=False) for each in wrappers.of_agent()):
            policy.reads, policy.needs_wrappers = OBSERVATION, True
        if found or not policy.needs_wrappers:
            policy.agent_wrappers = found


def is_trained_on(task: Task, policy: Policy) -> bool:
    return policy.training_task is not None and policy.training_task.label == task.label
