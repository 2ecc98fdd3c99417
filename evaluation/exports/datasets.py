"""A policy's episodes as a Minari data set, for offline learning."""

import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage import get_dataset_path

from ...common.arrays import map_arrays, row_of
from ...common.errors import UsageError
from ...common.files import PARTIAL, writing
from ...common.folders import Contents, claimed, keep
from ...common.imports import import_path
from ...common.options import describe_options, plain_values
from ...common.paths import shareable, without_folders
from ...envs.core.batch import MASK
from ...envs.registry import GAMES
from ...envs.task import Task
from ...policies.policy import Policy
from ...policies.specs import spec_of
from ...rollouts.environments import loaded, make_envs
from ...rollouts.loop import Episode
from ...rollouts.rollout import Rollout, rollout
from ...rollouts.steppers import Stepper, stepper_of

_DATASET = Contents("a data set", "exporting", ("data",), "choose another id or version")
_CHUNK = 16  # episodes in memory at once


def export_episodes(
    task: Task,
    policy: Policy,
    seeds: list[int],
    dataset_id: str,
    trust: bool,
    on_episode: Callable[[Episode], None],
) -> tuple[Path, EnvSpec | None]:
    """An episode under each seed. Returns the folder, and the env that Minari can recover."""
    namespace, spec = _namespace_in(dataset_id), _spec(task)
    folder = get_dataset_path(dataset_id).absolute()  # Minari's writer fails on a relative one
    about = {"dataset_id": dataset_id, "minari_version": minari.__version__}
    about["algorithm_name"] = without_folders(spec_of(policy))
    about["description"] = f"{task.label} {describe_options(shareable(dict(task.options)))}".strip()
    task = loaded(task, trust)
    with closing(make_envs(task, 1)) as envs:
        policy.prepare(stepper_of(envs).game)
        spaces = envs.single_observation_space, envs.single_action_space

    # Minari writes in place, so it is given a hidden folder, which gets its name once it is whole.
    with claimed(folder, _DATASET), writing(folder):
        shutil.rmtree(partial := folder / f".data{PARTIAL}", ignore_errors=True)
        try:
            storage = MinariStorage.new(partial, *spaces, spec, jpeg_encoding=False)
            storage.update_metadata(about)
            for first in range(0, len(seeds), _CHUNK):
                storage.update_episodes(_play(task, policy, seeds[first:][:_CHUNK], on_episode))
            if namespace and namespace not in list_local_namespaces():
                create_namespace(namespace)
            partial.rename(folder / "data")
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        keep(folder)
    return folder, spec


def _namespace_in(dataset_id: str) -> str | None:
    try:
        return parse_dataset_id(dataset_id)[0]
    except (TypeError, ValueError):  # the first, if there is no version
        raise UsageError(f"a Minari id is like tetris/dt10-v0, not {dataset_id!r:.80}") from None


def _spec(task: Task) -> EnvSpec | None:
    """`None` unless an id and options say it all, and on any machine."""
    if task.is_wrapped or not (task.native or task.label in gym.registry):
        return None
    if not task.native:
        with closing(task.make_source()) as env:
            spec = env.spec
        if callable(spec.entry_point):  # Minari keeps a spec as JSON
            scheme, _, name = import_path(spec.entry_point).partition(":")
            if scheme != "py" or name.startswith("__main__") or ":" in name:
                return None
            spec = replace(spec, entry_point=":".join(name.rsplit(".", 1)))
    else:
        spec = gym.spec(GAMES[task.name].env_id)
        spec = replace(spec, kwargs=spec.kwargs | plain_values(task.checked().options))
    try:
        spec.to_json()
    except (TypeError, ValueError):  # an option is an object
        return None
    return spec if shareable(spec.kwargs) == spec.kwargs else None


def _play(
    task: Task, policy: Policy, seeds: list[int], on_episode: Callable[[Episode], None]
) -> list[EpisodeBuffer]:
    with closing(make_envs(task, len(seeds))) as envs:
        played = rollout(envs, policy, episodes=len(seeds), seed=seeds)
        for episode in sorted(played.episodes):
            on_episode(episode)
        return [_episode(played, stepper_of(envs), env, seed) for env, seed in enumerate(seeds)]


def _episode(played: Rollout, stepper: Stepper, env: int, seed: int) -> EpisodeBuffer:
    """Its observations and infos are one more than its steps: they include the last position."""
    rows, steps = (played.valid.nonzero()[1] == env).nonzero()[0], (played.valid[:, env], env)

    def with_last(before: Any, after: Any) -> Any:
        parts = row_of(before, rows), row_of(after, rows[-1:])
        return map_arrays(lambda *arrays: np.concatenate(arrays), *parts)

    infos = {MASK: with_last(played.flat_masks, played.flat_next_masks)}
    if stepper.both_seats:
        infos["player"] = with_last(played.players[played.valid], played.next_players[played.valid])
    return EpisodeBuffer(
        seed=seed,
        observations=with_last(played.flat_observations, played.flat_next_observations),
        actions=stepper.actions.for_env(played.actions[steps]),
        rewards=played.rewards[steps],
        terminations=played.terminated[steps],
        truncations=played.truncated[steps],
        infos=infos,
    )
