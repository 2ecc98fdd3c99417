"""`init`: a new run that starts from another's weights."""

import logging
from collections.abc import Container, Mapping
from typing import TYPE_CHECKING, Any

from ...common.errors import UsageError, within
from ...envs.task import SEATING, WRAPPER_KEYS, Task
from ...envs.wrappers.saved import lacking_in, load_wrappers, names_in
from ...policies.runs.configs import algo_in
from ...policies.runs.loading import locate
from ...policies.runs.playing import RunOptions
from ...policies.runs.run import Run, open_run
from ..learners.registry import find_learner
from ..learners.settings import FREE_ON_RESUME

if TYPE_CHECKING:
    from ...policies.networks.agent import Agent
    from ...policies.runs.checkpoint import Checkpoint

_NETWORK_SETTINGS = (
    *("network", "hidden", "layers", "later_hidden"),
    *("layer_norm", "shared_trunk", "critic_hidden", "channels", "activation"),
)
_LEAST_RATE = 0.01  # as a fraction of the source's first; one that ended at 0 would learn nothing
_OF_ONE_RUN = (*FREE_ON_RESUME, "seed", "steps", "episodes", "init", "decay_steps", "threads")

_log = logging.getLogger(__name__)


def inherited(
    spec: str, game: str | None, given: Mapping[str, Any], algo: object
) -> dict[str, Any]:
    """A layer of a config: the game, options, wrappers and network that the source's weights need.

    Unless `algo` is another, it also holds the source's learner, its settings and its opponent.
    """
    with within("init"):
        folder, options = locate(spec, game, given["env"])
        source = Run(folder).stored_config()
        has_wrappers = any(source.get(key) for key in WRAPPER_KEYS)
        metadata = (
            Run(folder).read_checkpoint(options.checkpoint).metadata if has_wrappers else None
        )
    needs_wrappers = metadata and (metadata.wrappers or metadata.reads is None)
    names = "game", *_NETWORK_SETTINGS, *(WRAPPER_KEYS if needs_wrappers else ())
    layer = {"activation": "relu"} | {name: source[name] for name in names if name in source}
    own_algo = algo_in(source)
    keeps_learner = algo is None or str(algo).strip().lower() == own_algo
    if game in (None, source.get("game")):
        layer["env"] = {k: v for k, v in source["env"].items() if keeps_learner or k not in SEATING}
    return layer | (_learners_settings(source, own_algo, given) if keeps_learner else {})


def _learners_settings(source: dict[str, Any], algo: str, given: Container[str]) -> dict[str, Any]:
    """The rates stay where they ended, since at their first values they would undo the fine work.

    If one is `given`, they fall as in a new run.
    """
    settings = find_learner(algo).settings
    declared = settings.declared()
    layer = {k: v for k, v in source.items() if k in declared and k not in _OF_ONE_RUN}
    schedules = {"final_rate": settings.decaying, "final_entropy": ("entropy_bonus",)}
    for final in schedules.keys() & declared.keys():
        left = declared[final].check(layer.pop(final, declared[final].default))
        left = max(left, _LEAST_RATE) if final == "final_rate" else left
        for name in layer.keys() & schedules[final]:
            layer[name] = float(f"{declared[name].check(layer[name]) * left:g}")
        if not any(name in given for name in schedules[final]):
            layer[final] = 1.0
    return layer | {"algo": algo}


def load_source(spec: str, task: Task) -> "Checkpoint":
    with within("init"):
        folder, options = locate(spec, task.name, task.options)
        if options != RunOptions(checkpoint=options.checkpoint):
            raise UsageError("only weights are taken, so the one option is checkpoint")
        return open_run(folder).read_checkpoint(options.checkpoint).for_playing()


def take_weights(agent: "Agent", reads: str | None, source: "Checkpoint", spec: str) -> None:
    """The actor must fit. The critic is taken if it fits too, and reads the same summary."""
    from ...policies.runs.checkpoint import under

    own, theirs = agent.architecture, source.architecture
    learned_from = source.metadata.reads
    if own.kind != theirs.kind:
        misfit = f"it is of the kind {theirs.kind}, and this run's is {own.kind}"
    elif None not in (reads, learned_from) and reads != learned_from:
        misfit = f"it reads the observation {learned_from}, and this run's is {reads}"
    elif own.activation != theirs.activation:
        misfit = f"its activation is {theirs.activation}, and this run's is {own.activation}"
    elif own.actions != theirs.actions:
        misfit = "its action space is another"
    elif theirs.recurrent != own.recurrent and theirs.recurrent:
        misfit = f"it has a memory, so this run needs recurrent={theirs.recurrent}"
    else:
        misfit = _misfit(agent.actor, under("agent.actor.", source.tensors))
        if agent.recurrence and (memory := under("agent.recurrence.", source.tensors)):
            misfit = misfit or _misfit(agent.recurrence, memory)
    if misfit:
        raise UsageError(f"the actor of {spec} does not fit: {misfit}")
    weights = under("agent.", source.tensors)
    policy = {name: each for name, each in weights.items() if not name.startswith("critic.")}
    agent.load_state_dict(policy, strict=False)  # a new memory adds nothing at first

    critic = under("agent.critic.", source.tensors)
    if agent.by_rows and not agent.by_cells and own.follows_policy != theirs.follows_policy:
        misfit = "its learner sums up the actions' rows in another way"
    elif not (misfit := _misfit(agent.critic, critic)):
        agent.critic.load_state_dict(critic)
        agent.change_units(source.return_moments, agent.return_moments)
    if own.objective:  # the actor's own outputs are in these units
        agent.return_moments[:] = source.return_moments if theirs.objective else (0, 1)
    left = f"its critic ({misfit}) and " if misfit else ""
    taken = "the actor" if misfit else "the actor and the critic"
    _log.warning("took %s of %s; left %sits optimiser's state", taken, spec, left)


def take_wrappers(envs: Any, source: "Checkpoint", spec: str) -> None:
    """The source's wrappers go on from their state."""
    wrappers = source.metadata.wrappers or ()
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
