"""`gridplay train`."""

import argparse
import shlex
from typing import TYPE_CHECKING, Any

from ..envs.options import Option, Typed, parse_pairs
from ..trainers.settings import ALGORITHMS
from .console import add_env_argument, add_trust_argument, progress_display

if TYPE_CHECKING:
    from ..trainers.trainer import Update


def _settings() -> dict[str, Option]:
    found = {name: item for kind in ALGORITHMS.values() for name, item in kind.declared().items()}
    del found["seed"]  # every command has that flag
    return found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, "run")


def add_training_arguments(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("game", nargs="?", metavar="GAME", help="a game, or a Gymnasium id")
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
    for name, item in _settings().items():
        metavar = "|".join(item.words) or ("true|false" if bool in item.kinds else "N")
        group.add_argument(
            f"--{name.replace('_', '-')}", type=Typed, metavar=metavar, help=item.help
        )


def settings_given(args: argparse.Namespace, *others: str) -> dict[str, Any]:
    names = (*others, *_settings())
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def run(args: argparse.Namespace) -> dict[str, Any]:
    from ..trainers.training import train

    given = settings_given(
        args, "game", "algo", "seed", "preset", "config", "out", "resume", "trust"
    )
    folder = None
    with progress_display("training") as show_progress:

        def on_update(update: "Update") -> None:
            nonlocal folder
            folder, figures = update.path, update.figures
            speed, score = figures["train/steps_per_second"], figures.get("episode/score", 0)
            text = f"score {score:,.1f}  {update.steps:,} steps  {speed:,.0f}/s"
            show_progress(update.share_done, text)

        try:
            result = train(env=parse_pairs(args.env) or None, on_update=on_update, **given)
        except KeyboardInterrupt:
            if folder is None:
                raise
            hint = f"Go on with: gridplay train --resume {shlex.quote(str(folder))}"
            raise KeyboardInterrupt(hint) from None
    return {
        "run": str(result.path),
        "game": result.policy.trained_on,
        "steps": result.steps,
        "episodes": result.episodes,
        "seconds": result.seconds,
    }


def show(result: dict[str, Any]) -> None:
    folder = shlex.quote(result["run"])
    print(
        f"Trained for {result['steps']:,} steps ({result['episodes']:,} episodes) "
        f"in {result['seconds']:.0f} s, into {result['run']}\n"
        f"  gridplay eval {shlex.quote(result['game'])} {folder}\n"
        f"  tensorboard --logdir {folder}\n"
    )
