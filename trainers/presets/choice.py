"""Which settings a run starts from: they follow from the game, the learner and the observation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...common.arrays import leaves_of
from ...common.errors import unknown
from ...common.reading import read_toml_file
from ...envs.core.game import Game
from ...envs.core.pixels import PIXELS
from ...envs.jit.compiled import is_compiled
from ...envs.task import Task, game_under, is_nobody
from ...policies.networks.images import is_image
from ...policies.runs import configs
from ..learners.registry import find_learner, presets_of

_FOLDER = Path(__file__).parent
_OUTSIDE = "outside"  # the presets of every env that is not one of our games
_OWN, _FEW_ACTIONS = "own", 32  # those of a user's game; with more actions, a CNN pays
# A preset's values for these suit only the form of observation that it reads.
_OF_THE_NETWORK = (
    *("network", "hidden", "layers", "later_hidden", "critic_hidden", "layer_norm", "shared_trunk"),
    *("standardise", "learning_rate", "value_learning_rate", "entropy_bonus"),
)


def preset_files(game: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob(f"{game}/*.toml"))}


def preset_for(task: Task, name: str | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The named preset; else the one named after the learner; else the game's `default`.

    A subclass or a copy of a built-in learner takes that one's, but for defaults that it changes.
    Another learner takes a named preset's settings where it has them, but only `default`'s env.
    """
    algo, observation = given.get("algo"), given["env"].get("observation")
    presets = (
        (preset_files(task.name) or _own_games(task, given))
        if task.kind
        else preset_files(_OUTSIDE)
    )
    name, algo = name.strip().lower() if name else "default", algo and str(algo).strip().lower()
    if name not in [*presets, "default"]:
        raise unknown(f"{task.name} preset", name, presets or ["default"])
    parent, is_named = algo and presets_of(str(algo)), name != "default"
    name = str(parent) if not is_named and parent in presets else name
    layer = configs.read_layer(presets[name], task.name) if name in presets else {}
    if layer and task.kind and preset_files(task.name) and not is_named:
        observation = observation or _shown_instead(task, layer)
        if observation is not None:
            layer = _for_observation(layer, task, str(observation).strip().lower())
    elif layer and not task.kind and (not is_nobody(given.get("recurrent")) or _has_images(task)):
        layer = _overlaid(layer, read_toml_file(_FOLDER / "observations/outside-slow.toml"))
    if algo is None:
        return layer
    if parent == configs.algo_in(layer):
        own, usual = (find_learner(str(each)).settings.declared() for each in (algo, parent))
        changed = {k for k in usual if k not in own or own[k].default != usual[k].default}
        return {key: value for key, value in layer.items() if key not in changed}
    known = () if name == "default" else find_learner(str(algo)).settings.declared()
    return {key: value for key, value in layer.items() if key == "env" or key in known}


def _own_games(task: Task, given: Mapping[str, Any]) -> dict[str, Path]:
    """Their sizes and rates suit only their own network."""
    if "network" in given or (game := _game_of(task)) is None or game.num_actions > _FEW_ACTIONS:
        return {}
    return preset_files(_OWN) if is_compiled(game.rules) else {}


def _game_of(task: Task) -> Game | None:
    """Under the task's options, if it was named directly."""
    return None if task.native is None else game_under(task.native, task.game_options)


def _shown_instead(task: Task, preset: dict[str, Any]) -> str | None:
    """The `raw` preset's observation, if the game lacks this one's under the task's options."""
    raw = preset_files(task.name).get("raw")
    if raw is None or (game := _game_of(task)) is None:
        return None
    if preset["env"].get("observation", "board") in game.observation_spaces:
        return None
    preset["env"]["observation"] = configs.read_layer(raw, task.name)["env"]["observation"]
    return preset["env"]["observation"]


def _for_observation(preset: dict[str, Any], task: Task, observation: str) -> dict[str, Any]:
    """With the network and the rates of a file in observations/, where its own would not suit.

    That file is the game's own for this observation, or else the one for its form.
    """
    algo, form = configs.algo_in(preset), _form(task, observation)
    if form == _form(task, preset["env"].get("observation", "board")) or algo == "cem":
        return preset
    if (raw := preset_files(task.name).get("raw")) is not None:
        own = configs.read_layer(raw, task.name)
        if (configs.algo_in(own), own["env"]["observation"]) == (algo, observation):
            return own
    files = (_FOLDER / f"observations/{name}.toml" for name in (f"{task.name}-{observation}", form))
    suited = next((read_toml_file(path) for path in files if path.is_file()), {})
    return _overlaid({k: v for k, v in preset.items() if k not in _OF_THE_NETWORK}, suited)


def _overlaid(preset: dict[str, Any], file: dict[str, Any]) -> dict[str, Any]:
    """A table in the file that is named after a learner holds what that learner alone takes."""
    known = find_learner(algo := configs.algo_in(preset)).settings.declared()
    return preset | {k: v for k, v in (file | file.get(algo, {})).items() if k in known}


def _has_images(task: Task) -> bool:
    return any(is_image(part) for _, part, _ in leaves_of(task.own_observation_space, None))


def _form(task: Task, observation: str) -> str:
    assert task.kind is not None  # only our own games have presets
    if observation == PIXELS:
        return PIXELS
    game = task.kind()
    view, shape, _ = game.layout(observation)
    if view.has_row_per_action():
        return "boards" if len(shape) > 2 else "tables" if view.categories(game) else "rows"
    return "planes" if len(shape) == 3 and not view.action_orders(game) else "vector"
