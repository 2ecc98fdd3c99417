"""Policy specs: a name with options, a run folder, `py:module.name` or `engine:PATH`."""

import inspect
import os
import sys
from collections.abc import Callable, Iterable
from copy import deepcopy
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ..common.errors import UsageError
from ..envs.core.game import Game
from .policy import FunctionPolicy, Policy, Wrapping
from .registry import (
    PRETRAINED,
    named_policy,
    outside_engine,
    policy_sources,
    pretrained_folder,
)

PolicyLike = str | PathLike[str] | Policy | Callable[..., Any]

MAX_SPEC_LENGTH = 4096

# On a cluster's worker: what specs stood for on the machine that has their files.
CARRIED: dict[str, Policy] = {}


def resolve_policy(policy: PolicyLike, game: str | None) -> Policy:
    """Whatever is accepted as a policy, as a `Policy` for the game of that name."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, str) and policy.strip() in CARRIED:
        return deepcopy(CARRIED[policy.strip()])
    if isinstance(policy, str | PathLike):
        return _from_spec(str(policy).strip(), game)
    if inspect.isclass(policy) and issubclass(policy, Policy):
        return policy()
    if callable(policy):
        return FunctionPolicy(policy)
    raise UsageError(f"a policy is a spec, a Policy or a function, not {policy!r:.80}")


def prepared_policy(policy: PolicyLike, game: Game | None) -> Policy:
    resolved = resolve_policy(policy, game.name if game else None)
    resolved.prepare(game)
    return resolved


def name_of(policy: PolicyLike) -> str:
    if isinstance(policy, str | PathLike):
        return str(policy)
    return getattr(policy, "__name__", type(policy).__name__)


def check_specs(specs: Iterable[str], game: str | None) -> None:
    """Find a typo now, and not after earlier policies have played."""
    for spec in specs:
        resolve_policy(spec, game).close()


def require_trust(spec: object, trust: bool) -> None:
    """Refuse a spec that was found in a file and would run code, unless the user trusts it."""
    name = str(spec).partition(":")[0].strip().lower()
    if name in ("py", "engine") and not trust:
        raise UsageError(f"the file names {spec!r:.80}, which runs code; pass --trust to allow it")


def _from_spec(spec: str, game: str | None) -> Policy:
    if len(spec) > MAX_SPEC_LENGTH:
        raise UsageError(f"a policy spec has at most {MAX_SPEC_LENGTH} characters")
    name, _, rest = spec.partition(":")
    if name.lower() == "py":
        return resolve_policy(_import_object(rest), game)
    if name.lower() == "engine":
        return outside_engine(rest, game)
    if spec and name.strip().lower() not in policy_sources(game) and _is_path(spec):
        from ..trainers.folders import load_spec

        return load_spec(spec)
    policy = named_policy(spec, game)
    if game is not None and name.strip().lower() == PRETRAINED:
        from ..trainers.folders import load_with

        return load_with(pretrained_folder(game), policy)
    if isinstance(policy, Wrapping):
        inner = getattr(policy, policy.wraps)
        if inner.partition(":")[0].strip().lower() in ("py", "engine"):  # a file could hide it here
            raise UsageError(f"{policy.wraps} must be a policy's name or a run folder")
        policy.wrap(_from_spec(inner, game))
    return policy


def _is_path(spec: str) -> bool:
    name = spec.partition(":")[0]
    return "/" in name or "\\" in spec or any(map(os.path.exists, (spec, name)))


def import_users(name: str) -> Any:
    """A module of the user's, or something in one."""
    # The command's own folder heads sys.path, but users mean the one they are standing in.
    if "" not in sys.path and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(name)
    except Exception as error:
        raise UsageError(f"cannot import py:{name}: {type(error).__name__}: {error}") from error


def _import_object(name: str) -> Any:
    found = import_users(name)
    if not isinstance(found, Policy) and not callable(found):
        raise UsageError(f"py:{name} is neither a Policy nor a function")
    return found
