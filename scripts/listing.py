"""`gridplay list`."""

import argparse
from typing import Any

from ..common.options import Options, needs_options
from ..envs.core.batch import EnvOptions
from ..envs.registry import GAMES, game_class
from ..policies.registry import policy_class, policy_sources
from ..trainers.learners.registry import LEARNERS
from ..trainers.presets.choice import preset_files
from .flags import add_game_argument
from .ui.console import print_table

# It may also be an object, so `EnvOptions` does not declare it.
_OPPONENT = {"default": "random", "accepts": "a policy or none", "help": "who plays the other seat"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_game_argument(parser, "show only this game", nargs="?")


def run(args: argparse.Namespace) -> dict[str, Any]:
    names = [game_class(args.game).name] if args.game else list(GAMES)
    return {
        "games": {name: _describe_game(name) for name in names},
        "env_options": _describe(EnvOptions)["options"] | {"opponent": _OPPONENT},
        "algos": {
            name: _describe(entry.settings, entry.source) for name, entry in LEARNERS.items()
        },
    }


def _describe_game(name: str) -> dict[str, Any]:
    kind = game_class(name)
    return _describe(kind) | {
        "id": GAMES[name].env_id,
        "players": kind.players,
        "chance": kind.chance,
        "repeated_turns": kind.repeated_turns,
        "observations": [] if needs_options(kind) else list(kind().observation_spaces),
        "policies": {own: _describe(policy_class(own, kind)) for own in policy_sources(kind)},
        "presets": {
            preset: path.read_text("utf-8").partition("\n")[0].removeprefix("# ")
            for preset, path in preset_files(name).items()
        },
    }


def _describe(kind: type[Options], source: object = "") -> dict[str, Any]:
    """A user's own learner, whose `source` is a class, is described by that one's docstring."""
    about = kind.__doc__ if isinstance(source, str) else source.__doc__
    options = {
        name: {"default": item.default, "accepts": item.accepts, "help": item.help}
        for name, item in kind.declared().items()
    }
    return {"about": (about or "").partition("\n")[0], "options": options}


def show(result: dict[str, Any]) -> None:
    for name, game in result["games"].items():
        title = f"{name} ({game['id']}): {game['about']}"
        _show_options(f"{title}\nobservations: {', '.join(game['observations'])}", game["options"])
        rows = []
        for policy, about in game["policies"].items():
            rows.append([policy, about["about"]])
            for option, item in about["options"].items():
                rows.append([f"  {option}={item['default']}", f"{item['help']}: {item['accepts']}"])
        print_table(f"{name} policies", ("name", "what it is"), rows)
        if game["presets"]:
            print_table(f"{name} presets", ("name", "what it is"), list(game["presets"].items()))
    _show_options("Options of every env", result["env_options"])
    for name, algo in result["algos"].items():
        _show_options(f"--algo {name}: {algo['about']}", algo["options"])


def _show_options(title: str, options: dict[str, Any]) -> None:
    rows = [[name, str(i["default"]), i["accepts"], i["help"]] for name, i in options.items()]
    print_table(title, ("option", "default", "accepts", "meaning"), rows)
