"""A run's config: a preset, under a TOML file, under the caller's own settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from ..common.errors import UsageError, unknown
from ..common.files import lower_keys, read_toml_file
from ..common.options import Typed, whole_number
from ..envs.core.batch import split_options
from ..envs.core.board_size import SIDES, RectangularGame
from ..envs.core.game import Game
from ..envs.registry import find_name, game_class
from ..policies.specs import require_trust
from ..rollouts.environments import is_nobody, merge_options, plain_values
from .algorithms.settings import ALGORITHMS, Settings, settings_class

FORMAT_VERSION = 1
_PRESETS = Path(__file__).parent / "presets"
_DEFAULT_ALGO = "reinforce"
_BUDGETS = ("steps", "episodes")


@dataclass(frozen=True)
class Config:
    game: str
    algo: str
    env: dict[str, Any]
    settings: Settings

    @property
    def observation(self) -> str:
        return self.env.get("observation", "board")

    @property
    def is_self_play(self) -> bool:
        return is_nobody(self.env.get("opponent", ""))

    def make_game(self) -> Game:
        kind = game_class(self.game)
        return kind(**{name: value for name, value in self.env.items() if name in kind.declared()})

    def to_toml(self) -> str:
        head = {"format": FORMAT_VERSION, "game": self.game, "algo": self.algo}
        table = {name: _storable(value) for name, value in self.settings.as_dict().items()}
        env = {name: _storable(value) for name, value in self.env.items()}
        try:
            return tomli_w.dumps(head | table | {"env": env})
        except TypeError as error:
            raise UsageError(f"the env options cannot be saved with the run: {error}") from None


def preset_files(game: str) -> dict[str, Path]:
    name = find_name(game)
    return {path.stem: path for path in sorted(_PRESETS.glob(f"{name}/*.toml"))} if name else {}


def read_layer(path: str | Path, trust: bool) -> dict[str, Any]:
    """The values in a config file, checked only as far as they can be on their own."""
    table = read_toml_file(path)
    try:
        layer = _as_typed(lower_keys(table))
        if whole_number("format", layer.get("format", 1), 1) > FORMAT_VERSION:
            raise UsageError("its format needs a newer gridplay")
        if not isinstance(layer.setdefault("env", {}), dict):
            raise UsageError("env must be a table: [env]")
        layer["env"] = _as_typed(layer["env"])
        game = str(layer.get("game", ""))
        if ":" in game and not find_name(game):  # Gymnasium would import that module
            require_trust(f"py:{game}", trust)
        for name, value in layer["env"].items():
            if name.lower() == "opponent":
                require_trust(value, trust)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return layer


def resolve_config(
    given: Mapping[str, Any],
    preset: str | None = None,
    file: str | Path | None = None,
    trust: bool = False,
) -> Config:
    """`given` holds `game`, `algo`, `env` and settings.

    A file that states its `format`, as a run's own does, is whole: no default preset lies under it,
    so it means the same when presets change.
    """
    layers = [read_layer(file, trust)] if file is not None else []
    is_saved = bool(layers) and layers[0].pop("format", None) is not None
    named = [str(layer["game"]).strip() for layer in (*layers, given) if "game" in layer]
    if not named:
        raise UsageError("name a game, or a config file that names one")
    game = find_name(named[-1]) or named[-1]
    if (find_name(named[0]) or named[0]) != game:
        raise UsageError(f"{file} is a config for {named[0]}, not {game}")
    if layers and find_name(game):
        layers[0]["env"] = lower_keys(layers[0]["env"])

    if preset or not is_saved:
        algos = [
            str(layer["algo"]).strip().lower() for layer in (*layers, given) if "algo" in layer
        ]
        layers.insert(0, _preset(game, preset, algos[-1] if algos else None))
    return _combine(game, [*layers, given])


def _preset(game: str, name: str | None, algo: str | None) -> dict[str, Any]:
    """The named preset; else the one named after the learner; else the game's `default`."""
    presets = preset_files(game)
    name = name.strip().lower() if name else "default"
    if name not in [*presets, "default"]:
        raise unknown(f"{game} preset", name, presets or ["default"])
    if name == "default" and algo in ALGORITHMS and algo != _DEFAULT_ALGO:
        name = algo
    return read_layer(presets[name], trust=False) if name in presets else {}


def _combine(game: str, layers: list[Mapping[str, Any]]) -> Config:
    values: dict[str, Any] = {}
    env: dict[str, Any] = {}
    for layer in layers:
        if layer.keys() & _BUDGETS:  # a new budget replaces the old one, in whichever unit
            values |= dict.fromkeys(_BUDGETS)
        values |= {name: value for name, value in layer.items() if name not in ("game", "env")}
        env = merge_options(env, layer.get("env", {}))
    algo = str(values.pop("algo", _DEFAULT_ALGO)).strip().lower()
    settings = settings_class(algo).build(values, algo, others=("game", "algo", "env"))
    if find_name(game) and game_class(game).players > 1:
        env = ({"opponent": None} if settings.self_play_only else {}) | env
        if is_nobody(env.get("opponent", "")) and "seat" not in layers[-1].get("env", {}):
            env.pop("seat", None)  # a preset's, which self-play has no use for
    return Config(game, algo, _checked_env(game, env), settings)


def _checked_env(game: str, env: dict[str, Any]) -> dict[str, Any]:
    """The same options, as the values that the game reads them as."""
    if not find_name(game):
        return plain_values(env)
    kind = game_class(game)
    apart = {"opponent": env["opponent"]} if kind.players > 1 and "opponent" in env else {}
    rules, common = split_options(kind, {k: v for k, v in env.items() if k not in apart})
    checked = rules.as_dict() | common.as_dict() | plain_values(apart)
    names = [side for name in env for side in (SIDES if name == "size" else [name])]
    return {name: checked[name] for name in (names if isinstance(rules, RectangularGame) else env)}


def _as_typed(table: dict[str, Any]) -> dict[str, Any]:
    # TOML has no null, so a file says "none".
    return {key: Typed(value) if isinstance(value, str) else value for key, value in table.items()}


def _storable(value: Any) -> Any:
    if value is None:
        return "none"
    if callable(value) or hasattr(value, "act"):  # an opponent that was passed as an object
        named = value if hasattr(value, "__qualname__") else type(value)
        return f"py:{named.__module__}.{named.__qualname__}"
    return str(value) if isinstance(value, str | Path) else value
