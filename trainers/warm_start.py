"""`init`: a new run that starts from another's weights."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..common.errors import UsageError, within
from ..envs.task import SEATING, Task
from ..policies.run_files import config_file, read_layer
from ..policies.runs import RunOptions, locate, read_run

if TYPE_CHECKING:
    from ..policies.networks.agent import Agent
    from ..policies.networks.checkpoint import Checkpoint

_NETWORK_SETTINGS = ("network", "hidden", "layers", "critic_hidden")

_log = logging.getLogger(__name__)


def inherited(spec: str, game: str | None, env: Mapping[str, Any]) -> dict[str, Any]:
    """What the source's weights need, as a layer of a config: their game, options and network."""
    with within("init"):
        source = read_layer(config_file(locate(spec, game, env)[0]))
    layer = {name: source[name] for name in ("game", *_NETWORK_SETTINGS) if name in source}
    if game in (None, source.get("game")):
        layer["env"] = {name: value for name, value in source["env"].items() if name not in SEATING}
    return layer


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
    if (reads is None) != (learned_from is None):
        _log.warning("only one of the two runs has wrappers that change the observations")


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
