"""`gridplay eval`."""

import argparse
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from statistics import fmean, median
from typing import Any

from ..common.options import Typed, describe_options, parse_pairs, plain_values, whole_number
from ..envs.core.batch import STEP_LIMIT
from ..envs.task import Task
from ..evaluation.evaluate import evaluate
from ..evaluation.tasks import common_options, policy_for, rules_of, task_for
from ..rollouts.loop import Episode
from . import flags
from .ui.console import print_saved, print_table, progress_display, score_format


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_game_argument(parser, "a game, an env id, or py:module.name that makes an env")
    text = "a name, a run folder or py:module.name; several are scored on the same seeds"
    parser.add_argument("policies", nargs="+", metavar="POLICY", help=text)
    parser.add_argument("--episodes", type=int, default=100, metavar="N", help="(default 100)")
    text = "in place of episodes: stop after N deaths, and give the score per life"
    parser.add_argument("--deaths", type=Typed, metavar="N", help=text)
    text = "or after N steps, whichever is first"
    parser.add_argument("--steps", type=Typed, metavar="N", help=text)
    flags.add_replays_argument(parser)
    flags.add_env_argument(parser)
    flags.add_pool_arguments(parser)
    flags.add_wrap_arguments(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    if len(args.policies) == 1:
        return _evaluate(args, args.policies[0], {})
    tasks = [_own_task(args, spec) for spec in args.policies]
    common, results = common_options(tasks), []
    for spec, task in zip(args.policies, tasks, strict=True):
        others = {
            name: value for name, value in rules_of(task).items() if value != common.get(name)
        }
        results.append(_evaluate(args, spec, common) | {"trained_under": plain_values(others)})
    return {"policies": results}


def _own_task(args: argparse.Namespace, spec: str) -> Task:
    """What it would play if it were alone. This also finds a typo before any has played."""
    task = Task.of(args.game, **flags.task_flags(args))
    with closing(policy_for(task, spec, args.trust)) as policy:
        return task_for(task, policy, args.trust)


def _evaluate(args: argparse.Namespace, spec: str, env: dict[str, Any]) -> dict[str, Any]:
    given = flags.flags_given(
        args, ("episodes", "deaths", "steps", "seed", "trust", "ray", "replays", "replay_format")
    )
    given |= flags.task_flags(args) | ({"env": env | parse_pairs(args.env)} if env else {})
    finished, wanted = 0, whole_number("deaths", args.deaths, 1) if args.deaths else args.episodes
    unit = "deaths" if args.deaths else "episodes"
    with progress_display(spec) as show_progress:

        def count(episode: Episode) -> None:
            nonlocal finished
            finished += not args.deaths or episode.end != STEP_LIMIT
            show_progress(min(finished / wanted, 1), f"{finished:,} of {wanted:,} {unit}")

        result = evaluate(args.game, spec, workers=args.workers, on_episode=count, **given)
    mean, *ci95 = (each if math.isfinite(each) else None for each in (result.mean, *result.ci95))
    return {"game": args.game, "policy": spec, **asdict(result), "mean": mean, "ci95": ci95}


def show(result: dict[str, Any]) -> None:
    results = result.get("policies", [result])
    first = results[0]
    shared = {k: v for k, v in first["env"].items() if all(r["env"].get(k) == v for r in results)}
    title = f"{first['game']} {describe_options(shared)}".strip()
    if first["deaths"] is None:
        columns = ("policy", ">mean", ">95% interval", ">median", ">steps", "ends")
        rows, title = list(map(_row, results)), f"{title}: {len(first['scores']):,} episodes"
    else:
        columns = ("policy", ">score per life", ">95% interval", ">deaths", ">games cut", ">steps")
        rows = list(map(_row_per_death, results))
    print_table(title, columns, rows)
    for each in results:
        if own := {name: value for name, value in each["env"].items() if name not in shared}:
            print(f"{each['policy']} played with its own {describe_options(own)}")
        if each["wrappers"]:
            print(f"{each['policy']} played under {' and '.join(each['wrappers'])}")
        if others := each.get("trained_under"):
            advice = "--env chooses for the whole table"
            print(f"{each['policy']} was trained under {describe_options(others)}; {advice}")
        print_saved(each["replays"], f"{each['policy']}: ")
        for notice in _notices(each) if each["deaths"] is None else ():
            print(f"{each['policy']}: {notice}")


def _notices(result: dict[str, Any]) -> Iterator[str]:
    episodes, distinct = len(result["scores"]), result["distinct"]
    if capped := result["capped"]:
        yield (
            f"{capped:,} met the cap of {max(result['steps']):,} steps, and count with the score "
            "that they had then; --env max_episode_steps=N moves the cap"
        )
    if distinct == 1 < episodes:
        yield f"all {episodes:,} episodes were the same game"
    elif distinct < episodes:
        yield f"only {distinct:,} of the games are distinct, and the interval counts those"
    if distinct < episodes and result["score_range"] == (-1, 1):
        yield "`gridplay arena` varies the openings"


def _row(result: dict[str, Any]) -> list[str]:
    number, (low, high) = score_format(result["mean"]), result["ci95"]
    return [
        result["policy"],
        number(result["mean"]),
        " to ".join(map(number, (low, high))) if None not in (low, high) and low < high else "",
        f"{median(result['scores']):,.0f}",
        f"{fmean(result['steps']):,.0f}",
        ", ".join(f"{end} {count:,}" for end, count in Counter(result["ends"]).most_common()),
    ]


def _row_per_death(result: dict[str, Any]) -> list[str]:
    low, high = result["ci95"]
    number = score_format(low or high or 0)
    if result["mean"] is None:
        found = ["", f"at least {number(low)}" if high is None else f"at most {number(high)}"]
    else:
        found = [number(result["mean"]), f"{number(low)} to {number(high)}"]
    counts = result["deaths"], result["capped"], sum(result["steps"])
    return [result["policy"], *found, *(f"{count:,}" for count in counts)]
