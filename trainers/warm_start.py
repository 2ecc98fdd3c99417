"""`init`: a new run that starts from another's weights."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..common.errors import UsageError, within
from ..envs.task import SEATING, WRAPPER_KEYS, Task, is_nobody
from ..envs.wrappers.saved import lacking_in, load_wrappers, names_in
from ..policies.run_files import config_file, read_layer
from ..policies.runs import RunOptions, locate, read_run
from .algorithms.settings import FREE_ON_RESUME
from .registry import DEFAULT_ALGO, find_learner

if TYPE_CHECKING:
    from ..policies.networks.agent import Agent
    from ..policies.networks.checkpoint import Checkpoint

_NETWORK_SETTINGS = ("network", "hidden", "layers", "critic_hidden")
_OF_ONE_RUN = (*FREE_ON_RESUME, "seed", "steps", "episodes", "init", "decay_steps", "threads")

_log = logging.getLogger(__name__)


def inherited(spec: str, game: str | None, env: Mapping[str, Any], algo: object) -> dict[str, Any]:
    """A layer of a config: the game, options, wrappers and network that the source's weights need.

    Unless `algo` is another, it also holds the source's learner, its settings and its opponent.
    """
    with within("init"):
        folder, options = locate(spec, game, env)
        source = read_layer(config_file(folder))
        has_wrappers = any(source.get(key) for key in WRAPPER_KEYS)
        origin = read_run(folder, options.checkpoint)[3] if has_wrappers else None
    needs_wrappers = origin and (origin.wrappers or origin.reads is None)
    names = "game", *_NETWORK_SETTINGS, *(WRAPPER_KEYS if needs_wrappers else ())
    layer = {name: source[name] for name in names if name in source}
    own_algo = str(source.get("algo", DEFAULT_ALGO)).strip().lower()
    keeps_learner = algo is None or str(algo).strip().lower() == own_algo
    if game in (None, source.get("game")):
        layer["env"] = {k: v for k, v in source["env"].items() if keeps_learner or k not in SEATING}
    return layer | (_learners_settings(source, own_algo) if keeps_learner else {})


def _learners_settings(source: dict[str, Any], algo: str) -> dict[str, Any]:
    """With the rates where they ended: at their first values, they would undo the fine work."""
    settings = find_learner(algo).settings
    layer = {k: v for k, v in source.items() if k in settings.declared() and k not in _OF_ONE_RUN}
    if is_nobody(source.get("init")):  # else they began low
        for name in layer.keys() & settings.decaying:
            rate = settings.declared()[name].check(layer[name])
            layer[name] = float(f"{rate * settings.final_rate:g}")
    return layer | {"algo": algo}


def load_source(spec: str, task: Task) -> "Checkpoint":
    with within("init"):
        folder, options = locate(spec, task.name, task.options)
        if options != RunOptions(checkpoint=options.checkpoint):
            raise UsageError("only weights are taken, so the one option is checkpoint")
        *_, checkpoint, origin = read_run(folder, options.checkpoint)
    return replace(checkpoint.for_playing(), origin=origin)


def take_weights(agent: "Agent", reads: str | None, source: "Checkpoint", spec: str) -> None:
    """The actor must fit. The critic is taken if it fits too, and reads the same summary."""
    from ..policies.networks.checkpoint import under

    own, theirs = agent.architecture, source.architecture
    learned_from = source.origin and source.origin.reads
    if own.kind != theirs.kind:
        misfit = f"it is of the kind {theirs.kind}, and this run's is {own.kind}"
    elif None not in (reads, learned_from) and reads != learned_from:
        misfit = f"it reads the observation {learned_from}, and this run's is {reads}"
    else:
        misfit = _misfit(agent.actor, under("agent.actor.", source.tensors))
    if misfit:
        raise UsageError(f"the actor of {spec} does not fit: {misfit}")
    agent.actor.load_state_dict(under("agent.actor.", source.tensors))

    critic = under("agent.critic.", source.tensors)
    if agent.by_rows and not agent.by_cells and own.follows_policy != theirs.follows_policy:
        misfit = "its learner sums up the actions' rows in another way"
    elif not (misfit := _misfit(agent.critic, critic)):
        agent.critic.load_state_dict(critic)
        agent.change_units(source.return_moments, agent.return_moments)
    left = f"its critic ({misfit}) and " if misfit else ""
    taken = "the actor" if misfit else "the actor and the critic"
    _log.warning("took %s of %s; left %sits optimiser's state", taken, spec, left)


def take_wrappers(envs: Any, source: "Checkpoint", spec: str) -> None:
    """The source's wrappers go on from their state."""
    wrappers = (source.origin and source.origin.wrappers) or ()
    with within(f"init {spec}"):
        if lacking_in(envs, wrappers):
            raise UsageError(f"it learned under {names_in(wrappers)}, so this run needs the same")
        load_wrappers(envs, wrappers, frozen=False)


def _misfit(module: Any, tensors: dict[str, Any]) -> str:
    """The first difference in the shapes of the weights, if there is one."""
    wanted = module.state_dict()
    for name in wanted | tensors:
        there, here = (
            list(each[name].shape) if name in each else "absent" for each in (tensors, wanted)
        )
        if there != here:
            return f"{name} is {there} there and {here} here"
    return ""
