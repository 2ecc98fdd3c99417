"""A run's config: a preset, under a TOML file, under the caller's own settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import tomli_w

from ...common.errors import UsageError
from ...common.imports import has_scheme, import_path, imported, is_out_of_reach
from ...envs.registry import find_name
from ...envs.task import SEATING, WRAPPER_KEYS, Task, is_nobody, merge_options
from ...policies.policy import Policy
from ...policies.runs import configs
from ...policies.runs.configs import algo_in
from ...policies.runs.run import Run
from ...policies.specs import spec_of
from ...rollouts.environments import loaded
from ..learners.registry import LearnerEntry, find_learner
from ..learners.settings import Settings
from ..presets.choice import preset_for
from . import digests
from .digests import Digests
from .warm_start import inherited, load_source

if TYPE_CHECKING:
    from ...policies.runs.checkpoint import Checkpoint

BUDGETS = ("steps", "episodes")


@dataclass(frozen=True)
class Config:
    task: Task
    algo: str
    learner: LearnerEntry
    settings: Settings
    network: Any = None  # a user's own: a module, or a function that builds one, or its name
    trust: bool = field(default=False, compare=False)  # in the code that an opponent's run names
    digests: Digests = field(default_factory=dict, compare=False)
    source: "Checkpoint | None" = field(default=None, compare=False)  # what `init` names, if loaded

    @property
    def names_code(self) -> bool:
        """Whether, once saved, it can be used only with `trust`."""
        try:
            configs.require_trust_in(self.as_table(), False)
        except UsageError:
            return True
        return False

    def as_table(self) -> dict[str, Any]:
        """As it is saved, with names in place of code."""
        task, env = self.task, storable(self.task.options)
        wrappers = {key: list(map(import_path, vars(task)[key])) for key in WRAPPER_KEYS}
        head = {"game": task.label, "algo": self.algo} | {k: v for k, v in wrappers.items() if v}
        return head | self.settings.as_dict() | {"env": env}

    def to_toml(self) -> str:
        table = {"format": configs.CONFIG_VERSION, **self.as_table()}
        table |= {"digests": dict(self.digests)} if self.digests else {}
        try:
            return tomli_w.dumps(_without_nulls(table)).encode().decode()
        except TypeError as error:
            raise UsageError(f"the env options cannot be saved with the run: {error}") from None
        except UnicodeEncodeError as error:
            line = error.object[error.object.rfind("\n", 0, error.start) + 1 : error.end]
            raise UsageError(f"a config can only name paths that are Unicode: {line}") from None

    def loaded(self, run: Run | None = None) -> Self:
        """With all that it names in hand: code, the opponent, and the weights to start from.

        These are held to the digests, strictly if the config is that of the `run`.
        """
        task, network, source = loaded(self.task, self.trust), imported(self.network), self.source
        has_begun = run is not None and run.has_checkpoint()
        if self.settings.init is not None and source is None and not has_begun:
            source = load_source(self.settings.init, task)
        game = imported(task.source) if has_scheme(task.source, "py") else task.source
        code = [game, *task.wrappers, *task.vector_wrappers, network, self.learner.source]
        found = {**digests.of_code(code), **digests.of_opponent(task.options.get("opponent"))}
        found |= {"init": digests.of_weights(source.tensors)} if source else {}
        digests.compare(self.digests, found, is_same_run=run is not None)
        found = {**self.digests, **found}
        return replace(self, task=task, network=network, source=source, digests=found)


def read_config(run: Run, trust: bool | None = None) -> Config:
    """Nothing that it names is run yet. A caller that will run it says whether to `trust` it."""
    return resolve_config({}, file=run.config_file, trust=trust)


def resolve_config(
    given: Mapping[str, Any],
    preset: str | None = None,
    file: str | Path | None = None,
    trust: bool | None = False,
) -> Config:
    """`given` holds a task's keys, `algo` and settings.

    A file that states its `format`, as a run's own does, is whole: no default preset lies under it,
    so it means the same when presets change.
    """
    saved = {} if file is None else configs.read_layer(file, given.get("game"))
    is_whole = saved.pop("format", None) is not None
    stored_digests = saved.pop("digests", {})
    values = _layered(saved, given)
    start = {} if is_whole and "init" not in given else _inherited(values, preset)
    if trust is not None:
        read = _layered(start, saved)
        env = {k: v for k, v in read["env"].items() if k not in given.get("env", {})}
        configs.require_trust_in(
            {k: v for k, v in read.items() if k not in given} | {"env": env}, trust
        )
    taken = {key: start[key] for key in ("game", *WRAPPER_KEYS) if key in start}
    task = configs.task_in(taken | values)
    named = str(saved.get("game", task.label)).strip()
    named = find_name(named) or named
    if named != task.label and not is_out_of_reach(named) and named != task.name:
        raise UsageError(f"{file} is a config for {named}, not {task.label}")

    defaults = {}
    if preset or not is_whole:
        defaults = preset_for(task, preset, _layered(start, values))
    if start and not is_whole:
        defaults = _layered(start, defaults) if preset else _with_start(defaults, start)
    values = _layered(defaults, values)
    algo = algo_in(values)
    learner, env = find_learner(algo), defaults.get("env", {})
    if learner.settings.self_play_only and not is_whole and task.has_seats:
        env = {"opponent": None} | env
    if str(values.get("opponent_pool", 0)) != "0" and task.has_seats:
        env = env | {"opponent": None}
    task = task.with_defaults(env) if env else task
    if is_nobody(task.options.get("opponent", "")) and "seat" not in given.get("env", {}):
        unseated = {k: v for k, v in task.options.items() if k != "seat"}  # it was a preset's
        task = task.but(options=unseated)

    network = values.get("network", "auto")
    if not isinstance(network, str):
        name = import_path(network)
        values["network"] = "custom" if has_scheme(name, "unnamed") else name
    own = {
        name: value for name, value in values.items() if name not in ("algo", *configs.TASK_KEYS)
    }
    settings = learner.settings.build(own, algo, others=("algo", *configs.TASK_KEYS))
    network = None if isinstance(network, str) and not has_scheme(network, "py") else network
    return Config(task.checked(), algo, learner, settings, network, bool(trust), stored_digests)


def storable(options: Mapping[str, Any]) -> dict[str, Any]:
    """With specs in place of an opponent and other code, and text in place of paths."""
    return {
        name: spec_of(value)
        if callable(value) or isinstance(value, Policy | str | PathLike)
        else value
        for name, value in options.items()
    }


def flattened(table: dict[str, Any]) -> dict[str, Any]:
    """A value for each setting, env option and wrapper."""
    env = {f"env.{name}": value for name, value in table.pop("env").items()}
    listed = {f"{key}[{n}]": v for key in WRAPPER_KEYS for n, v in enumerate(table.pop(key, ()))}
    return table | env | listed


def _inherited(values: dict[str, Any], preset: str | None) -> dict[str, Any]:
    """What a warm start brings along; a named preset brings its own learner.

    This also leaves `init` in `values` as a spec.
    """
    if is_nobody(init := values.get("init")):
        return {}
    if not isinstance(init, str | PathLike | Policy) or has_scheme(spec_of(init), "py", "unnamed"):
        raise UsageError(f"init must be a run's folder or pretrained, not {init!r:.80}")
    values["init"] = spec_of(init).strip()
    game = Task.of(values["game"]).label if "game" in values else None
    return inherited(values["init"], game, values, "" if preset else values.get("algo"))


def _with_start(preset: dict[str, Any], start: dict[str, Any]) -> dict[str, Any]:
    """The source's in place of the preset's. Who is seated comes only with its learner."""
    seating = {name: value for name, value in preset.get("env", {}).items() if name in SEATING}
    return preset | start | ({"env": seating | start["env"]} if "env" in start else {})


def _layered(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    # A new budget replaces the old one, in whichever unit.
    budgets = dict.fromkeys(BUDGETS) if over.keys() & BUDGETS else {}
    env = merge_options(under.get("env", {}), over.get("env", {}))
    return {**under, **budgets, **over, "env": env}


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items()}
    return "none" if value is None else value
