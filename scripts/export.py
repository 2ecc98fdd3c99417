"""`gridplay export`."""

import argparse
from contextlib import closing
from importlib.util import find_spec
from statistics import fmean
from typing import Any

from ..common.errors import UsageError
from ..common.files import output_file
from ..common.options import whole_number
from ..common.seeds import Stream
from ..envs.core.batch import STEP_LIMIT
from ..envs.task import Task
from ..evaluation.evaluate import MAX_EPISODES
from ..evaluation.tasks import capped, policy_for, task_for
from ..policies.policy import Policy
from ..rollouts.loop import Episode
from . import flags
from .ui.console import progress_display, score_format

_EXTRAS = {"onnx": ("onnx", "onnxscript"), "minari": ("minari", "h5py")}  # and what each installs
_EPISODES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_game_argument(parser, "a game, an env id, or py:module.name that makes an env")
    parser.add_argument("policy", metavar="POLICY", help="a name, a run folder or py:module.name")
    formats = parser.add_mutually_exclusive_group(required=True)
    formats.add_argument("--onnx", metavar="FILE", help="write a run's network there")
    text = "play, and keep the episodes as this data set, such as tetris/dt10-v0"
    formats.add_argument("--minari", metavar="ID", help=text)
    text = f"in the data set (default {_EPISODES})"
    parser.add_argument("--episodes", type=int, metavar="N", help=text)
    flags.add_env_argument(parser)
    flags.add_wrap_arguments(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    extra = "minari" if args.onnx is None else "onnx"
    if missing := [name for name in _EXTRAS[extra] if find_spec(name) is None]:
        raise UsageError(f"--{extra} needs {missing[0]}: install gridplay with its `{extra}` extra")
    if args.onnx is not None and args.episodes is not None:
        raise UsageError("--episodes goes with --minari, and not with --onnx")
    task = Task.of(args.game, **flags.task_flags(args))
    with closing(policy_for(task, args.policy, args.trust)) as policy:
        export = _network if extra == "onnx" else _dataset
        exported = export(args, task, policy)
    return {"game": args.game, "policy": args.policy} | exported


def _network(args: argparse.Namespace, task: Task, policy: Policy) -> dict[str, Any]:
    from ..evaluation.exports.networks import export_network

    path = output_file(args.onnx, "network", in_new_folder=True)
    inputs = export_network(task, policy, path, args.trust)
    return {"onnx": str(path), "inputs": inputs}


def _dataset(args: argparse.Namespace, task: Task, policy: Policy) -> dict[str, Any]:
    from ..evaluation.exports.datasets import export_episodes

    task = task_for(task, policy, args.trust)
    count = _EPISODES if args.episodes is None else args.episodes
    whole_number("--episodes", count, 1, MAX_EPISODES)
    seeds, played = task.seeds(args.seed or 0, Stream.RECORDING, count), list[Episode]()
    with progress_display(args.policy) as show_progress:

        def add(episode: Episode) -> None:
            played.append(episode)
            show_progress(len(played) / count, f"{len(played):,} of {count:,} episodes")

        folder, spec = export_episodes(capped(task), policy, seeds, args.minari, args.trust, add)
    return {
        "minari": args.minari,
        "folder": str(folder),
        "env_id": spec and spec.id,
        "episodes": count,
        "steps": sum(episode.steps for episode in played),
        "mean": fmean(episode.score for episode in played),
        "capped": sum(episode.end == STEP_LIMIT for episode in played),
    }


def show(result: dict[str, Any]) -> None:
    if "onnx" in result:
        print(f"Wrote {result['onnx']}, which gives logits and value. Its inputs are:")
        for name, kind in result["inputs"].items():
            print(
                f"  {name}: {kind['dtype']} [batch{''.join(f', {n}' for n in kind['shape'][1:])}]"
            )
        return
    mean = score_format(result["mean"])(result["mean"])
    print(f"Wrote {result['minari']} to {result['folder']}")
    print(f"{result['episodes']:,} episodes, {result['steps']:,} steps, a mean score of {mean}")
    if result["capped"]:
        print(f"The step limit truncated {result['capped']:,} of them")
    if result["env_id"] is None:
        print("Minari cannot recover this env, since no Gymnasium id describes it on every machine")
