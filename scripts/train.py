"""`gridplay train`."""

import argparse
import shlex
from typing import TYPE_CHECKING, Any

from ..common.options import Option, Typed, parse_pairs
from ..trainers.algorithms.settings import ALGORITHMS
from .flags import add_env_argument, add_game_argument, add_trust_argument, flags_given, import_flag
from .ui.console import progress_display

if TYPE_CHECKING:
    from ..trainers.trainer import Update


def _settings() -> dict[str, Option]:
    found = {name: item for kind in ALGORITHMS.values() for name, item in kind.declared().items()}
    del found["seed"]  # every command has that flag
    return found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, "run")


def add_training_arguments(parser: argparse.ArgumentParser, what: str) -> None:
    add_game_argument(parser, "a game, or a Gymnasium id", nargs="?")
    parser.add_argument("--algo", help=f"the learner: {', '.join(ALGORITHMS)}")
    parser.add_argument("--preset", help="settings to start from; `gridplay list GAME` shows them")
    parser.add_argument("--config", metavar="FILE", help="settings in TOML, such as a run's own")
    parser.add_argument(
        "--out", metavar="DIR", help=f"the {what}'s folder (default: new, in runs/)"
    )
    parser.add_argument("--resume", metavar="DIR", help=f"finish an interrupted {what}")
    add_env_argument(parser)
    add_trust_argument(parser)
    group = parser.add_argument_group("settings, which go over the preset and the config file")
    by_algo = {algo: kind.declared() for algo, kind in ALGORITHMS.items()}
    for name, item in _settings().items():
        metavar = "|".join(item.words) or ("true|false" if bool in item.kinds else "N")
        algos = [algo for algo, declared in by_algo.items() if name in declared]
        text = item.help if len(algos) == len(ALGORITHMS) else f"{', '.join(algos)}: {item.help}"
        group.add_argument(f"--{name.replace('_', '-')}", type=Typed, metavar=metavar, help=text)


def settings_given(args: argparse.Namespace, *others: str) -> dict[str, Any]:
    return flags_given(args, (*others, *_settings()))


def run(args: argparse.Namespace) -> dict[str, Any]:
    from ..trainers.train import train

    given = settings_given(
        args, "game", "algo", "seed", "preset", "config", "out", "resume", "trust"
    )
    folder, latest = None, dict[str, float]()
    with progress_display("training") as show_progress:

        def on_update(update: "Update") -> None:
            nonlocal folder
            folder = update.path
            latest.update(update.figures)  # an update need not finish an episode
            show_progress(update.share_done, _describe_progress(update.steps, latest))

        try:
            result = train(env=parse_pairs(args.env) or None, on_update=on_update, **given)
        except KeyboardInterrupt:
            if folder is None:
                raise
            hint = f"Go on with: gridplay train --resume {shlex.quote(str(folder))}"
            raise KeyboardInterrupt(hint + import_flag(args)) from None
    words = ["gridplay", "eval", str(result.policy.trained_on), str(result.path)]
    return {
        "run": str(result.path),
        "game": result.policy.trained_on,
        "steps": result.steps,
        "episodes": result.episodes,
        "seconds": result.seconds,
        "eval_command": shlex.join(words) + import_flag(args),
    }


def _describe_progress(steps: int, figures: dict[str, float]) -> str:
    """In self-play the score says nothing, so the strength against the last rival is shown."""
    from ..trainers.events import SCORE
    from ..trainers.strength import TAG as STRENGTH

    parts = [f"score {figures[SCORE]:,.1f}"] if SCORE in figures else []
    for tag, share in figures.items():
        if tag.startswith(STRENGTH):
            parts = [f"{share:.0%} against {tag.removeprefix(STRENGTH)}"]
    return "  ".join([*parts, f"{steps:,} steps", f"{figures['train/steps_per_second']:,.0f}/s"])


def show(result: dict[str, Any]) -> None:
    folder = shlex.quote(result["run"])
    print(
        f"Trained for {result['steps']:,} steps ({result['episodes']:,} episodes) "
        f"in {result['seconds']:.0f} s, into {result['run']}\n"
        f"  {result['eval_command']}\n"
        f"  tensorboard --logdir {folder}\n"
    )
