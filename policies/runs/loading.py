"""Finding the run that a spec names. The shipped agents are runs in `games/<game>/pretrained/`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...common.errors import UsageError
from ...common.files import user_path
from ...envs.registry import GAMES, find_name, game_class
from ..policy import Policy
from ..registry import PRETRAINED, declared_for, policy_class, pretrained_folder, spec_options
from ..search.guided import GuidedSearch
from ..search.own_evaluations import Critic
from .playing import RunOptions
from .run import Run, folder_spec

if TYPE_CHECKING:
    from ..networks.custom import Network


def load(
    path: str | os.PathLike[str],
    network: "Network | None" = None,
    *,
    game: str | None = None,
    trust: bool = False,
) -> Policy:
    """The policy of a run, on the CPU.

    Args:
        path: A run's folder, or `"pretrained"`. Options may follow, as in `"runs/a:sample=true"`.
        network: If the run trained your own module, one like it, to receive the weights.
        game: The game whose `"pretrained"` agent is meant.
        trust: Whether to import the code that the run's config names, in place of `network`.
    """
    name = None if game is None else find_name(game) or game
    is_shipped = isinstance(path, str) and (name is not None or not os.path.isdir(path))  # noqa: PTH112
    spec = str(path) if is_shipped and is_pretrained(str(path)) else folder_spec(path)
    folder, options = locate(spec, name)
    if name and is_pretrained(spec) and network is None:
        policy = load_pretrained(name, options)
    else:
        policy = Run(folder, trust=trust).policy_under(options, network)
        if name not in (None, policy.trained_on):
            raise UsageError(f"this policy was trained on {policy.trained_on}, not {name}")
    if network is None:
        vars(policy)["_spec"] = spec
    return policy


def load_pretrained(game: str, options: RunOptions) -> Policy:
    if name := declared_for(game, "PRETRAINED_SEARCH"):
        return _in_search(name, game, options)
    if declared_for(game, "pretrained_for") is None:
        return _shipped(game, options, {})
    from ..networks.shipped import ChosenByOptions

    network = ChosenByOptions(partial(_shipped_network, game, options))
    usual = _shipped(game, options, {})
    return usual.guided_by(network) if isinstance(usual, GuidedSearch) else network


def _in_search(name: str, game: str, options: RunOptions) -> Policy:
    """The shipped network as the evaluation of the game's own search, with `simulations` nodes.

    It was trained under harder options than the game's own, and does not bring them along.
    """
    network: Any = _shipped_network(game, options, {})
    vars(network).update(trained_on=game, env_options={}, training_task=None)
    if options.simulations == 0:
        return network
    search = policy_class(name, game_class(game))(nodes=options.simulations)
    return search.with_critic(Critic(network))


def _shipped_network(game: str, options: RunOptions, env: Mapping[str, Any]) -> Policy:
    return _shipped(game, replace(options, simulations=0), env)


def _shipped(game: str, options: RunOptions, env: Mapping[str, Any]) -> Policy:
    return Run(pretrained_folder(game, env)).policy_under(options)


def load_critic(spec: str, game: str | None, trust: bool) -> Critic:
    folder, options = locate(spec, game)
    options = replace(options, simulations=1)
    search: Any
    if game and is_pretrained(spec) and declared_for(game, "pretrained_for"):
        search = load_pretrained(game, options)
    else:
        search = Run(folder, trust=trust).policy_under(options)
    return Critic(search.network)


def is_pretrained(spec: str) -> bool:
    return spec.partition(":")[0].strip().lower() == PRETRAINED


def locate(
    spec: str, game: str | None, env: Mapping[str, Any] | None = None
) -> tuple[Path, RunOptions]:
    """What `folder` or `pretrained` stands for, with any `:key=value,key=value` after it."""
    folder, _, options = spec.rpartition(":")
    if is_pretrained(spec):
        if game not in GAMES or not pretrained_folder(game).is_dir():
            games = ", ".join(name for name in GAMES if pretrained_folder(name).is_dir())
            raise UsageError(f"{PRETRAINED} needs its game, one of {games}")
        folder, options = str(pretrained_folder(game, env)), spec.partition(":")[2]
    elif "=" not in options or not folder or os.path.isdir(spec):  # noqa: PTH112 (never raises)
        folder, options = spec, ""
    return user_path(folder), RunOptions.build(spec_options(options), "run")
