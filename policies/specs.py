"""Policy specs: a name with options, a run folder, `py:module.name`, `agent:` or `engine:`."""

import inspect
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from ..common.errors import UsageError
from ..common.imports import has_scheme, import_path, imported, runs_code
from ..envs.core.game import Game
from . import registry
from .agent_files import AgentFile
from .policy import FunctionPolicy, Policy, Wrapping, require_bare
from .runs.loading import is_pretrained, load_critic, load_pretrained, locate
from .runs.run import Run, folder_spec
from .search.base import GenericSearch

PolicyLike = str | PathLike[str] | Policy | Callable[..., Any]

MAX_SPEC_LENGTH = 4096

_log = logging.getLogger(__name__)


def resolve_policy(policy: PolicyLike, game: type[Game] | None, trust: bool = False) -> Policy:
    """Whatever is accepted as a policy, as a `Policy`. `trust` is for the code that a run names."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, str | PathLike):
        resolved = _from_spec(spec := spec_of(policy).strip(), game, trust)
        vars(resolved)["_spec"] = spec
        return resolved
    made: Any = policy.func if isinstance(policy, partial) else policy
    if inspect.isclass(made) and issubclass(made, Policy):
        return policy()
    if callable(policy):
        return FunctionPolicy(policy)
    raise UsageError(f"a policy is a spec, a Policy or a function, not {policy!r:.80}")


def prepared_policy(policy: PolicyLike, game: Game | None) -> Policy:
    resolved = resolve_policy(policy, type(game) if game else None)
    resolved.prepare(game)
    return resolved


def name_of(policy: PolicyLike) -> str:
    if isinstance(policy, str | PathLike):
        return os.fspath(policy)
    return getattr(policy, "__name__", type(policy).__name__)


def spec_of(policy: PolicyLike) -> str:
    """The spec that makes this policy again, as it is now; failing that, an unnamed one."""
    if not isinstance(policy, Policy):
        return folder_spec(policy) if isinstance(policy, PathLike) else import_path(policy)
    if "_spec" in vars(policy):
        return vars(policy)["_spec"]
    if isinstance(policy, FunctionPolicy):
        return import_path(policy.function)
    with suppress(Exception):  # a user's constructor may do anything
        names = inspect.signature(type(policy)).parameters
        make = partial(type(policy), **{name: getattr(policy, name) for name in names})
        if (made := make()) == policy or vars(made) == vars(policy):
            return import_path(make)
    return import_path(policy)


def is_path(spec: str) -> bool:
    name = spec.partition(":")[0]
    return "/" in name or "\\" in spec or any(map(os.path.exists, (spec, name)))


def warn_of_hidden_run(spec: PolicyLike, game: type[Game] | None) -> None:
    """A built-in policy's name comes before a folder's."""
    if (
        isinstance(spec, str)
        and spec.lower() in registry.policy_sources(game)
        and Run(Path(spec)).has_checkpoint()
    ):
        _log.warning("%s is the built-in policy; the run of that name is ./%s", spec, spec)


def _from_spec(spec: str, game: type[Game] | None, trust: bool) -> Policy:
    if len(spec) > MAX_SPEC_LENGTH:
        raise UsageError(f"a policy spec has at most {MAX_SPEC_LENGTH} characters")
    name, _, rest = spec.partition(":")
    name = name.strip().lower()
    if has_scheme(spec, "py"):
        if not isinstance(found := imported(spec), Policy) and not callable(found):
            raise UsageError(f"{spec} is neither a Policy nor a function")
        return resolve_policy(found, game)
    if has_scheme(spec, "agent"):
        return AgentFile(rest)
    if name == "engine":
        return registry.outside_engine(rest, game)
    if spec and name not in registry.policy_sources(game) and is_path(spec):
        folder, options = locate(spec, None)
        return Run(folder, trust=trust).policy_under(options)
    policy = registry.policy_class(name, game).build(registry.spec_options(rest), name)
    if game is not None and name == registry.PRETRAINED:
        return load_pretrained(game.name, policy)
    if has_scheme(evaluation := getattr(policy, "evaluation", None), "py"):
        imported(evaluation)  # a fault shows now, and not at the first leaf
    elif isinstance(policy, GenericSearch) and evaluation and _names_a_run(evaluation):
        policy.with_critic(load_critic(evaluation, game.name if game else None, trust))
    if isinstance(policy, Wrapping):
        inner = getattr(policy, policy.wraps)
        if runs_code(inner):  # a file could hide it here
            raise UsageError(f"{policy.wraps} must be a policy's name or a run folder")
        policy.wrap(require_bare(_from_spec(inner, game, trust)))
    return policy


def _names_a_run(evaluation: str) -> bool:
    """Any other folder may share its name with one of the game's own evaluations."""
    is_run = Run(Path(evaluation)).has_checkpoint()
    return is_run or "/" in evaluation or "\\" in evaluation or is_pretrained(evaluation)
