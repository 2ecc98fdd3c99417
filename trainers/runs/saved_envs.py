"""A run's envs as tensors for its checkpoint: the games under way, and the wrappers' state.

Positions are kept as their text: it is checked when read, and outlasts a change of layout.
An outside env's games cannot be saved, and begin anew.
"""

import json
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ...common.errors import UsageError
from ...envs.core.batch import POLICY_STREAM, Batch
from ...envs.core.rng import RNG_DTYPE
from ...envs.task import Task
from ...envs.wrappers.effects import Effect
from ...envs.wrappers.stack import WrapperStack
from ...policies.memory import Memory
from ...policies.policy import PolicyOpponent
from ...policies.runs.checkpoint import WRAPPERS, checked, under
from ...policies.runs.packing import as_tensors, from_tensors
from ...rollouts.steppers import Stepper

_GAMES, _WRAPPERS = "games.", f"{WRAPPERS}.training"


def save_envs(stepper: Stepper, wrappers: WrapperStack, with_games: bool) -> dict[str, Tensor]:
    tensors = _save_games(stepper) if with_games else {}
    if state := wrappers.state_dict():
        if with_games and wrappers.names(Effect.OBSERVATION):
            state["observations"] = stepper.observe(np.arange(stepper.size))[0]
        tensors |= as_tensors(state, _WRAPPERS)
    return tensors


def restore_envs(stepper: Stepper, wrappers: WrapperStack, tensors: dict[str, Tensor]) -> bool:
    """Returns whether any games were under way."""
    has_games = _restore_games(stepper, tensors)
    if _WRAPPERS in tensors:
        wrappers.load_state_dict(state := from_tensors(tensors, _WRAPPERS))
        if "observations" in state:
            stepper.show(state["observations"])
    return has_games


def can_save_games(task: Task) -> bool:
    """Single envs under vector wrappers cannot be told that an autoreset is due."""
    is_one_batch = task.native is not None and not task.wrappers
    return task.kind is not None and not task.is_aec and (is_one_batch or not task.vector_wrappers)


def _save_games(stepper: Stepper) -> dict[str, Tensor]:
    stepper.ready(np.arange(stepper.size))
    batches, texts = stepper.batches, json.dumps([state.to_text() for state in stepper.states()])
    generators = np.concatenate([batch.rngs for batch in batches], axis=1)
    generators[POLICY_STREAM] = stepper.rngs
    arrays: dict[str, np.ndarray] = {
        "positions": np.frombuffer(texts.encode(), np.uint8),
        "generators": generators["counter"].view(np.int64),
        "seats": np.concatenate([batch.seats for batch in batches], dtype=np.int64),
        "steps": np.concatenate([batch.counters["steps"] for batch in batches]),
        "returns": stepper.returns,
        "over": stepper.over,
    }
    for batch in batches:
        if isinstance(other := batch.opponent, PolicyOpponent) and other.memory is not None:
            other.memory.forget(other.first_game + batch.opponent_is_new.nonzero()[0])
    arrays |= {name: each.states for name, each in _memories(stepper).items() if each.states.size}
    return {_GAMES + name: torch.tensor(array.copy()) for name, array in arrays.items()}


def _restore_games(stepper: Stepper, tensors: dict[str, Tensor]) -> bool:
    if not under(_GAMES, tensors) or not stepper.batches:
        return False
    size, first = stepper.size, stepper.batches[0]
    tensors = {f"{_GAMES}over": torch.zeros(size, dtype=torch.bool)} | tensors  # format 1 lacks it
    if (narrow := tensors.get(f"{_GAMES}seats")) is not None and narrow.dtype == torch.int32:
        tensors[f"{_GAMES}seats"] = narrow.long()  # as format 1 has them from NumPy 1 on Windows
    generators = checked(tensors, f"{_GAMES}generators", (len(first.rngs), size), torch.int64)
    seats, steps = (checked(tensors, _GAMES + n, (size,), torch.int64) for n in ("seats", "steps"))
    returns = checked(tensors, f"{_GAMES}returns", (size,), torch.float64)
    over = checked(tensors, f"{_GAMES}over", (size,), torch.bool)
    texts = json.loads(tensors[f"{_GAMES}positions"].numpy().tobytes())
    records = np.array([first.game.from_text(text).record for text in texts], first.game.dtype)
    if len(records) != size or records["end"][~over].any():
        raise UsageError(f"there must be {size} running games")
    if not ((steps >= 0) & (over | (steps < (first.options.max_episode_steps or 2**62)))).all():
        raise UsageError("a count of steps is out of range")
    if first.opponent is not None and (seats != np.where(over, seats & 1, records["player"])).any():
        raise UsageError("the learner is not to move")

    def put_back(batch: Batch, rows: slice) -> None:
        batch.records[:], batch.rngs[:] = records[rows], generators.view(RNG_DTYPE)[:, rows]
        batch.counters["steps"], batch.over[:], batch.on_start = steps[rows], over[rows], None
        if batch.opponent is not None:
            batch.seats[:] = seats[rows]

    for place, batch in enumerate(stepper.batches):
        batch.on_start = partial(put_back, batch, slice(place, place + len(batch.records)))
    stepper.reset(0, over)  # so the wrappers see these games as new ones
    stepper.rngs[:] = generators.view(RNG_DTYPE)[POLICY_STREAM]
    stepper.returns[:], stepper.lengths[:], stepper.over[:] = returns, steps * ~over, over
    for name, memory in _memories(stepper).items():
        if (states := tensors.get(_GAMES + name)) is not None:
            if states.ndim != 3 or states.dtype != torch.float32:
                raise UsageError(f"{name} must be float32, with three axes")
            memory.states = states.numpy().copy()
    for place, batch in enumerate(stepper.batches):
        batch.opponent_is_new &= f"{_GAMES}memory.{place}" not in tensors
    return True


def _memories(stepper: Stepper) -> dict[str, Memory]:
    """The agent's, and that of each batch's opponent."""
    opponents = {
        f"memory.{place}": batch.opponent.memory
        for place, batch in enumerate(stepper.batches)
        if isinstance(batch.opponent, PolicyOpponent) and batch.opponent.memory is not None
    }
    return {"memory": stepper.memories[0]} | opponents
