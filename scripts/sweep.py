"""`gridplay sweep`."""

import argparse
from dataclasses import asdict, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from ..common.errors import UsageError
from ..common.files import user_path
from ..common.folders import require_free
from ..common.options import describe_options, parse_pairs
from ..common.workers.pool import Pool
from ..policies.runs.run import folder_spec
from ..trainers.sweeps.plans import PLAN, SWEEP, SweepPlan, parse_grid, resolve_trials
from .flags import add_list_argument, add_pool_arguments, task_flags
from .train import add_training_arguments, code_flags, interruption, settings_given
from .ui.console import print_table, progress_display, score_format
from .ui.shell import command_line

_SEEDS, _EVAL_EPISODES = 3, 100
_FREE_ON_RESUME = ("resume", "module", "trust", "workers", "ray", "json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "values to try of a setting, of algo, of preset, or of an env option as env.NAME"
    add_list_argument(parser, "--grid", "NAME=A,B", text)
    parser.add_argument("--seeds", type=int, metavar="N", help=f"runs of each (default {_SEEDS})")
    text = f"to score a run (default {_EVAL_EPISODES})"
    parser.add_argument("--eval-episodes", type=int, metavar="N", help=text)
    text = "env options for scoring, over a run's own"
    add_list_argument(parser, "--eval-env", "KEY=VALUE", text)
    add_pool_arguments(parser)
    add_training_arguments(parser, "sweep")


def run(args: argparse.Namespace) -> dict[str, Any]:
    pool = Pool(workers=args.workers, ray=args.ray)
    folder, code = _start(args) if args.resume is None else (_resumed(args), code_flags(args, []))
    try:
        from ..trainers.sweeps.sweep import finish_sweep

        with progress_display("sweep") as show_progress:

            def on_progress(fraction: float, finished: int, total: int) -> None:
                show_progress(fraction, f"{finished:,} of {total:,} runs")

            trust = args.trust or args.resume is None  # what was typed, or checked as it was read
            return asdict(finish_sweep(folder, pool, trust, on_progress))
    except KeyboardInterrupt:
        raise interruption("sweep", folder, code) from None


def _start(args: argparse.Namespace) -> tuple[Path, list[str]]:
    """The sweep's folder, and the flags that resuming it would need."""
    plan = SweepPlan(
        parse_grid(args.grid),
        args.seed or 0,
        _SEEDS if args.seeds is None else args.seeds,
        _EVAL_EPISODES if args.eval_episodes is None else args.eval_episodes,
        dict(parse_pairs(args.eval_env)),
    )
    given = settings_given(args, "game", "algo") | task_flags(args)
    configs = resolve_trials(plan, given, args.preset, args.config, args.trust)
    out = None if args.out is None else user_path(args.out)
    if out is not None and not (out / PLAN).exists():
        require_free(out, SWEEP)

    from ..trainers.sweeps.sweep import start_sweep  # after the quick checks: this imports torch

    scorings = [replace(c, task=c.task.but(options=plan.eval_env)) for c in configs.values()]
    return start_sweep(out, plan, configs), code_flags(args, [*configs.values(), *scorings])


def _resumed(args: argparse.Namespace) -> Path:
    for name, value in vars(args).items():
        if name not in _FREE_ON_RESUME and value not in (None, []):
            raise UsageError(f"a resumed sweep keeps its own settings, so {name} cannot be given")
    return user_path(args.resume)


def show(result: dict[str, Any]) -> None:
    rows, folder = result["rows"], folder_spec(result["sweep"])
    number = score_format(max(abs(row["mean"]) for row in rows))
    games = [(describe_options(env), list(own)) for env, own in groupby(rows, itemgetter("env"))]
    for options, own in games:
        table = []
        for row in own:
            seeds, interval = str(len(row["scores"])), " to ".join(map(number, row["ci95"] or ()))
            table.append([*row["settings"].values(), seeds, number(row["mean"]), interval])
        played = f"{result['game']} {options}".strip()
        title = f"{played}: each run's score over {result['episodes']:,} episodes"
        print_table(title, (*rows[0]["settings"], ">seeds", ">mean", ">95% interval"), table)
    if len(games) > 1:
        print("Different games are not ranked together; --eval-env scores all the runs on one")
    for run, reason in result["failed"].items():
        print(f"{run} failed: {reason}")
    print(f"The runs and the table are in {result['sweep']}")
    print(f"  {command_line('gridplay', 'plot', folder)}")
    print(f"  {command_line('gridplay', 'compare', folder)}")
    print(f"  {command_line('tensorboard', '--logdir', folder)}\n")
