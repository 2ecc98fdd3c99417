"""`gridplay train`."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.options import Option, Typed
from ..policies.runs.run import Run, folder_spec
from ..trainers.learners.registry import LEARNERS
from . import flags
from .ui.console import progress_display
from .ui.shell import command_line

if TYPE_CHECKING:
    from ..trainers.runs.config import Config
    from ..trainers.runs.updates import Update

_PASSED_ON = ("game", "algo", "seed", "preset", "config", "out", "resume", "trust")


def _settings() -> dict[str, Option]:
    """Where learners describe a setting differently, the first one's words stand."""
    found: dict[str, Option] = {}
    for entry in LEARNERS.values():
        for name, item in entry.settings.declared().items():
            found.setdefault(name, item)
    del found["seed"]  # every command has that flag
    return found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, "run")
    flags.add_pool_arguments(parser, "alphazero: processes that play while this one learns")


def add_training_arguments(parser: argparse.ArgumentParser, what: str) -> None:
    text = "a game, an env id, or py:module.name that makes an env"
    flags.add_game_argument(parser, text, nargs="?")
    parser.add_argument("--algo", help=f"the learner: {', '.join(LEARNERS)}")
    parser.add_argument("--preset", help="settings to start from; `gridplay list GAME` shows them")
    parser.add_argument("--config", metavar="FILE", help="settings in TOML, such as a run's own")
    text = f"the {what}'s folder (default: new, in runs/)"
    parser.add_argument("--out", metavar="DIR", help=text)
    parser.add_argument("--resume", metavar="DIR", help=f"go on with an interrupted {what}")
    flags.add_env_argument(parser)
    flags.add_wrap_arguments(parser)
    group = parser.add_argument_group("settings, which go over the preset and the config file")
    by_algo = {algo: entry.settings.declared() for algo, entry in LEARNERS.items()}
    for name, item in _settings().items():
        algos = [algo for algo, declared in by_algo.items() if name in declared]
        text = item.help if len(algos) == len(LEARNERS) else f"{', '.join(algos)}: {item.help}"
        flag, metavar = f"--{name.replace('_', '-')}", flags.metavar_of(item)
        alone: Any = {"nargs": "?", "const": True} if item.kinds == (bool,) else {}
        group.add_argument(flag, type=Typed, metavar=metavar, help=text.replace("%", "%%"), **alone)


def settings_given(args: argparse.Namespace, *others: str) -> dict[str, Any]:
    return flags.flags_given(args, (*others, *_settings()))


def run(args: argparse.Namespace) -> dict[str, Any]:
    from ..trainers.runs.config import read_config
    from ..trainers.train import train

    given = settings_given(args, *_PASSED_ON, "workers", "ray")
    folder, latest = None, dict[str, float]()
    with progress_display("training") as show_progress:

        def on_update(update: "Update") -> None:
            nonlocal folder
            folder = update.path
            latest.update(update.figures)  # an update need not finish an episode
            show_progress(update.share_done, _describe_progress(update.steps, latest))

        try:
            result = train(on_update=on_update, **flags.task_flags(args), **given)
        except KeyboardInterrupt:
            if folder is None:
                raise
            code = code_flags(args, [read_config(Run(folder))])
            raise interruption("train", folder, code) from None
    config = read_config(result)
    words = config.task.label, folder_spec(result.path), *code_flags(args, [config])
    return {
        "run": str(result.path),
        "game": result.policy.trained_on,
        "steps": result.steps,
        "episodes": result.episodes,
        "seconds": result.seconds,
        "eval_command": command_line("gridplay", "eval", *words),
    }


def interruption(command: str, folder: Path, code: Sequence[str]) -> KeyboardInterrupt:
    words = command, "--resume", folder_spec(folder), *code
    return KeyboardInterrupt(f"Go on with: {command_line('gridplay', *words)}")


def code_flags(args: argparse.Namespace, configs: Iterable["Config"]) -> list[str]:
    """What a command that we suggest for these runs needs, in order to find and run users' code."""
    imports = [] if args.module is None else ["--import", args.module]
    needs_trust = args.trust or any(config.names_code for config in configs)
    return imports + ["--trust"] * needs_trust


def _describe_progress(steps: int, metrics: dict[str, float]) -> str:
    """In self-play the score says nothing, so the strength against the last rival is shown."""
    from ..policies.runs.events import SCORE, SPEED, STRENGTH

    parts = [f"score {metrics[SCORE]:,.1f}"] if SCORE in metrics else []
    for tag, fraction in metrics.items():
        if tag.startswith(STRENGTH):
            parts = [f"{fraction:.0%} against {tag.removeprefix(STRENGTH)}"]
    return "  ".join([*parts, f"{steps:,} steps", f"{metrics[SPEED]:,.0f}/s"])


def show(result: dict[str, Any]) -> None:
    trained = f"{result['steps']:,} steps ({result['episodes']:,} episodes)"
    print(f"Trained for {trained} in {result['seconds']:.0f} s, into {result['run']}")
    board = command_line("tensorboard", "--logdir", folder_spec(result["run"]))
    print(f"  {result['eval_command']}\n  {board}\n")
