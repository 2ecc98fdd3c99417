"""A trained run as a policy. The shipped agents are runs too, in `games/<game>/pretrained/`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.errors import UsageError
from ..common.files import user_path
from ..common.imports import has_scheme, imported, require_trust
from ..common.options import Options, option, option_like
from ..envs.task import Task, is_nobody
from .policy import OBSERVATION, Policy
from .registry import spec_options
from .run_files import CHECKPOINT, config_file, read_layer, task_in
from .search.guided import MAX_SIMULATIONS, GuidedSearch

if TYPE_CHECKING:
    from .networks.agent import Agent
    from .networks.checkpoint import Origin
    from .networks.custom import Network


class RunOptions(Options):
    """An agent from gridplay's own trainers; a run folder takes the same options."""

    simulations: int | None = option(
        None, "of a search that it guides; 100 after alphazero, else 0", 0, MAX_SIMULATIONS
    )
    considered: int = option_like(GuidedSearch, "considered", GuidedSearch.considered)
    sample: bool = option(False, "draw each action, as training does, instead of taking the best")
    untrained: bool = option(False, "the same network as it was before training, to compare with")


def load(path: str | Path, network: "Network | None" = None, *, trust: bool = False) -> Policy:
    """A run's policy, on the CPU.

    If it trained your own `network`, pass one like it, or `trust` the `py:` name in its config.
    """
    policy = load_with(Path(path), RunOptions(), network, trust)
    if network is None:
        vars(policy)["_spec"] = str(path)
    return policy


def load_spec(spec: str, trust: bool) -> Policy:
    """The policy for `folder` or `folder:key=value,key=value`."""
    folder, _, options = spec.rpartition(":")
    if "=" not in options or not folder or os.path.isdir(spec):  # noqa: PTH112 (never raises)
        folder, options = spec, ""
    return load_with(Path(folder), RunOptions.build(spec_options(options), "run"), None, trust)


def load_with(
    path: Path, options: RunOptions, network: "Network | None" = None, trust: bool = False
) -> Policy:
    config = read_layer(config_file(path := user_path(path)))
    task = task_in(config).checked()
    from .networks.checkpoint import Checkpoint, Origin  # after the quick checks: it imports torch

    checkpoint = Checkpoint.load(path / CHECKPOINT)
    if network is not None and checkpoint.architecture.kind != "custom":
        raise UsageError(f"{path} trained a built-in network, so it takes no network=")
    if network is None and has_scheme(config.get("network"), "py"):
        require_trust(config["network"], trust, "network=")
        network = imported(config["network"])
    agent = checkpoint.make_agent(network, trained=not options.untrained)
    origin = checkpoint.origin or Origin(*_origin_in_format_1(task, str(config.get("algo"))))
    return policy_of(agent, task, origin, options)


def policy_of(agent: "Agent", task: Task, origin: "Origin", options: RunOptions) -> Policy:
    from .networks.policy import NetworkPolicy

    policy = NetworkPolicy(agent, greedy=not (options.sample or options.untrained))
    policy.trained_on, policy.training_task = origin.game, task
    policy.env_options = task.options if origin.env is None else origin.env
    policy.reads, policy.needs_wrappers = origin.reads or OBSERVATION, origin.reads is None
    simulations = origin.simulations if options.simulations is None else options.simulations
    if not simulations:
        return policy
    if origin.simulations is None:
        raise UsageError(
            "simulations needs a critic from self-play, by alphazero, ppo or a2c, "
            "and of the game's result, not another reward"
        )
    search = GuidedSearch(
        simulations=simulations, considered=options.considered, noise=options.sample
    )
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
