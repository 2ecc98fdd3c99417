"""A trained run as a policy. The shipped agents are runs too, in `games/<game>/pretrained/`."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..common.errors import UsageError
from ..common.files import user_path
from ..common.imports import has_scheme, imported, require_trust
from ..common.options import Options, option, option_like
from ..envs.registry import GAMES, find_name
from ..envs.task import Task, is_nobody
from .policy import OBSERVATION, Policy, require_bare
from .registry import PRETRAINED, declared_in, pretrained_folder, spec_options
from .run_files import checkpoint_file, config_file, no_checkpoint_at, read_layer, task_in
from .search.guided import MAX_SIMULATIONS, GuidedSearch
from .search.own_evaluations import Critic

if TYPE_CHECKING:
    from .networks.agent import Agent
    from .networks.checkpoint import Checkpoint, Origin
    from .networks.custom import Network


class RunOptions(Options):
    """An agent from gridplay's own trainers; a run folder takes the same options."""

    checkpoint: int | Literal["last", "best"] = option(
        "last", "which of a run's weights: best is by eval_every, and a number counts steps", 1
    )
    simulations: int | None = option(
        None, "of a search that it guides; 100 after alphazero, else 0", 0, MAX_SIMULATIONS
    )
    considered: int = option_like(GuidedSearch, "considered", GuidedSearch.considered)
    sample: bool = option(False, "draw each action, as training does, instead of taking the best")
    untrained: bool = option(False, "the same network as it was before training, to compare with")


def load(
    path: str | Path,
    network: "Network | None" = None,
    *,
    game: str | None = None,
    trust: bool = False,
) -> Policy:
    """The policy of a run, or of a `game`'s `"pretrained"`, on the CPU. Both take their options.

    If it trained your own `network`, pass one like it, or `trust` the `py:` name in its config.
    """
    name = None if game is None else find_name(game) or game
    is_shipped = isinstance(path, str) and (name is not None or not os.path.isdir(path))  # noqa: PTH112
    spec = str(path) if is_shipped and is_pretrained(str(path)) else folder_spec(path)
    folder, options = locate(spec, name)
    if name and is_pretrained(spec) and network is None:
        policy = load_pretrained(name, options)
    else:
        policy = load_with(folder, options, network, trust)
    if name not in (None, policy.trained_on):
        raise UsageError(f"this policy was trained on {policy.trained_on}, not {name}")
    if network is None:
        vars(policy)["_spec"] = spec
    return policy


def load_pretrained(game: str, options: RunOptions) -> Policy:
    if declared_in(f"games.{game}", "pretrained_for") is None:
        return _shipped(game, options, {})
    from .networks.shipped import ChosenByOptions

    return ChosenByOptions(partial(_shipped, game, options))


def _shipped(game: str, options: RunOptions, env: Mapping[str, Any]) -> Policy:
    return load_with(pretrained_folder(game, env), options)


def load_critic(spec: str, game: str | None, trust: bool) -> Critic:
    folder, options = locate(spec, game)
    search: Any = load_with(folder, replace(options, simulations=1), trust=trust)
    return Critic(search.network)


def is_pretrained(spec: str) -> bool:
    return spec.partition(":")[0].strip().lower() == PRETRAINED


def folder_spec(path: str | PathLike[str]) -> str:
    """A folder as a spec or an argument: `random`, `py:a` and `-a` would mean something else."""
    text = os.fspath(path)
    text += os.sep * (text != text.rstrip())
    return (
        text if Path(text).is_absolute() or re.match(r"~|[\w.]+[/\\]", text) else f".{os.sep}{text}"
    )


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


def read_run(path: Path, which: int | str) -> tuple[dict[str, Any], Task, "Checkpoint", "Origin"]:
    """A run's config and one of its checkpoints. Nothing that they name is run."""
    config = read_layer(config_file(path))
    task = task_in(config).checked()
    file = checkpoint_file(path, which)
    from .networks.checkpoint import Checkpoint, Origin  # after the quick checks: it imports torch

    checkpoint = Checkpoint.load(file)
    if isinstance(which, int) and not checkpoint.progress.first_reached(which):
        raise no_checkpoint_at(path, which)
    origin = checkpoint.origin or Origin(*_origin_in_format_1(task, str(config.get("algo"))))
    return config, task, checkpoint, origin


def load_with(
    path: Path, options: RunOptions, network: "Network | None" = None, trust: bool = False
) -> Policy:
    config, task, checkpoint, origin = read_run(path, options.checkpoint)
    if network is not None and checkpoint.architecture.kind != "custom":
        raise UsageError(f"{path} trained a built-in network, so it takes no network=")
    if network is None and has_scheme(config.get("network"), "py"):
        require_trust(config["network"], trust, "network=")
        network = imported(config["network"])
    agent = checkpoint.make_agent(network, trained=not options.untrained)
    return policy_of(agent, task, origin, options)


def policy_of(agent: "Agent", task: Task, origin: "Origin", options: RunOptions) -> Policy:
    from .networks.policy import NetworkPolicy

    policy = NetworkPolicy(agent, greedy=not (options.sample or options.untrained))
    policy.trained_on, policy.training_task = origin.game, task
    policy.env_options = task.options if origin.env is None else origin.env
    policy.reads, policy.needs_wrappers = origin.reads or OBSERVATION, origin.reads is None
    may_have_wrappers = task.is_wrapped or has_scheme(task.label, "py", "unnamed")
    policy.agent_wrappers = origin.wrappers if may_have_wrappers else origin.wrappers or ()
    if origin.wrappers and not policy.needs_wrappers:
        policy = policy.standing_in_for(origin.wrappers)
    simulations = origin.simulations if options.simulations is None else options.simulations
    if not simulations:
        return policy
    if origin.simulations is None:
        raise UsageError(
            "a search needs a critic from self-play, by alphazero, ppo or a2c, "
            "and of the game's result, not another reward"
        )
    search = GuidedSearch(
        simulations=simulations,
        considered=options.considered,
        noise=options.sample,
        fills_budget=options.simulations is None,
    )
    require_bare(policy)
    return search.guided_by(policy)


def _origin_in_format_1(task: Task, algo: str) -> tuple[str, None, str, int | None]:
    """It had no wrappers, and only these learners."""
    if not (kind := task.native):
        return task.label, None, OBSERVATION, None
    algo, options = algo.strip().lower(), task.options
    simulations = GuidedSearch.simulations if algo == "alphazero" else None
    if algo in ("a2c", "ppo") and is_nobody(options.get("opponent", "")):
        game = kind(**{name: value for name, value in options.items() if name in kind.declared()})
        simulations = 0 if game.pays_result else None
    return kind.name, None, options.get("observation", "board"), simulations
