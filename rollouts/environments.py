"""Building envs from a task. Whatever plays anything gets its envs here."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from pettingzoo import AECEnv

from ..common.errors import UsageError
from ..common.imports import import_path, imported
from ..envs.adapters.gym_env import GameEnv
from ..envs.adapters.vector_env import GameVectorEnv
from ..envs.core.batch import Batch, EnvOptions, split_options
from ..envs.core.game import Game
from ..envs.task import WRAPPER_KEYS, Task, batch_behind, is_nobody
from ..policies.memory import Memory
from ..policies.policy import Policy, PolicyOpponent
from ..policies.specs import prepared_policy, resolve_policy
from .aec import AecAsGym
from .rollout import rollout
from .stackable import stackable
from .steppers import Envs, stepper_of


def make_envs(task: Task, count: int) -> Envs:
    """Our games are one native batch, unless single envs are to be wrapped."""
    envs: Envs
    if task.native and not task.wrappers:
        envs = GameVectorEnv(make_batch(task.native, count, task.game_options))
    else:
        # Vector wrappers and outside envs get what they were written for; else no step is wasted.
        is_usual = task.vector_wrappers or not (task.kind or task.is_aec)
        mode = AutoresetMode.NEXT_STEP if is_usual else AutoresetMode.DISABLED
        make = partial(_make_env, loaded(task))
        envs = SyncVectorEnv([partial(make, place) for place in range(count)], autoreset_mode=mode)
    envs = _wrapped(envs, task.vector_wrappers, VectorEnv)
    stepper_of(envs)  # refuses actions that it cannot play
    return envs


def make_batch(kind: type[Game], size: int, given: Mapping[str, Any], first_game: int = 0) -> Batch:
    """`opponent=None` leaves both seats of a two-player game to the caller."""
    options = {k: v for k, v in given.items() if k != "opponent" or kind.players == 1}
    game, common = split_options(kind, options)
    opponent = _opponent_in(given, game) if kind.players > 1 else None
    other_seat = PolicyOpponent(opponent, first_game, Memory()) if opponent else None
    batch = Batch(game, common, size, other_seat)
    batch.given = given
    return batch


def loaded(task: Task, trust: bool = False) -> Task:
    """With all that it names in hand, since a worker may lack the modules and the runs."""
    wrappers = {key: tuple(map(imported, vars(task)[key])) for key in WRAPPER_KEYS}
    opponent: Any = task.options.get("opponent")
    if task.has_seats and not is_nobody(opponent):
        task = task.with_options(opponent=resolve_policy(opponent, task.kind, trust))
    return task.but(**wrappers)


def warm_up(task: Task, policies: Sequence[Policy]) -> Task:
    """Check the options and compile everything, once for all workers and off the clock.

    A native game in the task that comes back holds the text of any file that its options name.
    """
    with closing(make_envs(task, 1)) as envs:
        rollout(envs, "random", steps=1, seed=0)
        game = stepper_of(envs).game
    for policy in policies:
        policy.prepare(game)
        policy.close()
    if isinstance(opponent := task.options.get("opponent"), Policy):
        opponent.close()
    if game is None or not task.native:
        return task
    rest = {name: value for name, value in task.options.items() if name not in game.declared()}
    return task.but(source=game, options=rest)


def _make_env(task: Task, place: int) -> gym.Env[Any, Any]:
    if task.native:
        env = GameEnv(make_batch(task.native, 1, task.game_options, place))
        return _wrapped(env, task.wrappers, gym.Env)
    if not task.is_aec:
        return stackable(_wrapped(task.make_source(), task.wrappers, gym.Env))
    aec = _wrapped(task.make_source(), task.wrappers, AECEnv)
    opponent = _opponent_in(task.options, batch.game if (batch := batch_behind(aec)) else None)
    return task.limited(AecAsGym(aec, opponent, _seat_in(task.options), place))


def _opponent_in(options: Mapping[str, Any], game: Game | None) -> Policy | None:
    if not is_nobody(opponent := options.get("opponent", "random")):
        return prepared_policy(opponent, game)
    if _seat_in(options) != 0:
        raise UsageError("seat needs an opponent: without one, you play both seats")
    return None


def _seat_in(options: Mapping[str, Any]) -> int | str:
    return EnvOptions(seat=options.get("seat", 0)).seat


def _wrapped(env: Any, wrappers: Sequence[Any], kind: Any) -> Any:
    for wrapper in map(imported, wrappers):
        name = import_path(wrapper).partition(":")[2]
        try:
            env = wrapper(env)
        except (AssertionError, TypeError) as error:  # as Gymnasium's refuse another kind of env
            cause = f"{error}; wrappers take a single env, and vector_wrappers the batch"
            raise UsageError(f"cannot put {name} around this {kind.__name__}: {cause}") from error
        if not isinstance(env, kind):
            raise UsageError(f"the wrapper {name} must return the env, not {env!s:.80}")
    return env
