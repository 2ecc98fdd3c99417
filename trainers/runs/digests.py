"""Noticing that something which a config only names has changed: other runs' weights, and code."""

import hashlib
import inspect
import logging
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ...common.errors import UsageError, is_users_code
from ...policies.policy import FunctionPolicy, Wrapping
from ...policies.search.base import GenericSearch
from ...policies.search.guided import GuidedSearch

Digests = Mapping[str, str]  # by `opponent`, `init`, or the `py:` name of a user's code

_log = logging.getLogger(__name__)


def of_weights(tensors: Mapping[str, Any]) -> str:
    arrays = (tensors[name].detach().cpu().float().numpy() for name in sorted(tensors))
    return _digest(array.tobytes() for array in arrays)


def of_opponent(policy: Any) -> Digests:
    while isinstance(policy, Wrapping | GuidedSearch):
        policy = policy.inner if isinstance(policy, Wrapping) else policy.network
    if isinstance(policy, GenericSearch) and policy.critic:
        policy = policy.critic.network
    if getattr(policy, "training_task", None) is not None and hasattr(policy, "agent"):
        return {"opponent": of_weights(policy.agent.state_dict())}
    return of_code([policy.function if isinstance(policy, FunctionPolicy) else policy])


def of_code(things: Iterable[Any]) -> Digests:
    """The source of the functions and classes that are a user's own; not of what they call."""
    found = {}
    for thing in things:
        code = thing.func if isinstance(thing, partial) else thing
        code = code if inspect.isroutine(code) or inspect.isclass(code) else type(code)
        file = getattr(sys.modules.get(code.__module__), "__file__", None)
        if file and is_users_code(code.__module__, file):
            with suppress(OSError, SyntaxError, TypeError):  # such as code typed at a prompt
                source = inspect.getsource(code).encode()
                found[f"py:{code.__module__}.{code.__qualname__}"] = _digest([source])
    return found


def compare(stored: Digests, now: Digests, is_same_run: bool) -> None:
    """A run must keep its opponent and its start. Code may need mending before a run can go on."""
    for name in sorted(name for name in now if stored.get(name, now[name]) != now[name]):
        if is_same_run and not name.startswith("py:"):
            raise UsageError(
                f"the {name} has other weights than when this run began: bring those back, or "
                f"take {name} out of [digests] in the run's config.toml to go on with these"
            )
        _log.warning("%s has changed since the config was saved, so results may differ", name)


def _digest(parts: Iterable[bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part)
    return total.hexdigest()[:16]
