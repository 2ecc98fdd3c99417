"""What the rollout loop needs from a vector environment, whichever way it resets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from ..common.arrays import map_arrays, on_host, row_of
from ..common.errors import UsageError
from ..envs.adapters.vector_env import GameVectorEnv, seed_list
from ..envs.core.batch import MASK, POLICY_STREAM, STEP_LIMIT, Batch
from ..envs.core.game import Game
from ..envs.core.rng import make_rngs
from ..envs.core.state import States, records_of
from ..envs.task import batch_behind
from ..envs.wrappers.chains import chains_of
from ..envs.wrappers.effects import Effect, may_change
from ..envs.wrappers.monitor import autoreset_mode, monitor_of
from ..policies.actions import ActionLayout
from ..policies.memory import Memory
from ..policies.policy import NO_STATE
from .checks import EnvChecker, naming_misfits
from .masks import MaskFinder, as_dict

Envs = VectorEnv[Any, Any, Any]
OWN_REWARD = "own_reward"  # in the info of a PettingZoo game whose wrappers may change its rewards


class Stepper:
    """Steps any chosen games of a batch. A finished game stays in view until `ready`.

    It goes through `step` and `reset`, so wrappers apply. Games that are not wanted idle along.
    """

    rngs: np.ndarray  # the policies' generators, one for each game

    def __init__(self, envs: Envs) -> None:
        self.envs, self.size, self.batches = envs, envs.num_envs, batches_of(envs)
        self.game, self.both_seats = _game_behind(envs.unwrapped)
        self.actions = ActionLayout.of(envs.single_action_space)
        self.find_masks = MaskFinder(envs, self.actions)
        self.returns = np.zeros(self.size)  # of the episodes under way; with two seats, player 0's
        self._scores = np.zeros(self.size)  # the same, of an outside env's own rewards
        self.lengths = np.zeros(self.size, np.int64)
        self.over = np.zeros(self.size, bool)  # finished, and to be restarted by the envs
        self.seated: Sequence[object] = ()  # who made the latest moves
        self.memories = defaultdict[int, Memory](Memory)  # of their networks, by seat
        self.latest_moves = 0  # how many the last rollout had: a guess at the next one's
        self._mode = autoreset_mode(envs)
        self._after_reset: tuple[Any, dict[str, Any]] | None = None
        self._listen()

    def _listen(self) -> None:
        chains, inner = chains_of(self.envs), self.envs.unwrapped
        is_wrapped = any(may_change(each, Effect.AGENT | Effect.REWARD) for each in chains[0])
        self._check = EnvChecker(self.envs.single_observation_space, is_wrapped)
        self._monitor, self._calls = monitor_of(inner), 0
        singles = inner.envs if isinstance(inner, SyncVectorEnv) and self.game is None else []
        self._single_monitors = [monitor_of(env) for env in singles if is_wrapped]

    @property
    def started(self) -> bool:
        return hasattr(self, "rngs")

    def reset(self, seed: Any, over: np.ndarray | bool = False) -> None:
        """Games that are put back from a checkpoint may be `over` already."""
        with naming_misfits(self.envs.single_observation_space):
            self._seen, self._infos = self._read(*self.envs.reset(seed=seed))
        self.returns[:] = self._scores[:] = self.lengths[:] = 0
        self.over[:] = over
        self._own_rewards()  # what was earned before is no part of these episodes
        self._check_positions(~self.over, ~self.over, self.lengths)
        self._after_reset, fresh = None, np.random.default_rng().integers(2**63, size=self.size)
        seeds = zip(seed_list(seed, self.size), fresh, strict=True)
        self.rngs = make_rngs([a if a is not None else b for a, b in seeds], POLICY_STREAM)

    def catch_up(self) -> None:
        """Take in what the envs' owner has done with them since the last step here."""
        if self._calls != self._monitor.calls:
            raise UsageError(
                "the envs were reset or stepped since the last rollout, which therefore cannot go "
                "on: leave that to rollout, or give it a seed to begin new episodes"
            )

    def show(self, observations: Any) -> None:
        """Go on from these, which wrappers made of the present positions in another process."""
        self._seen = observations

    def ready(self, wanted: np.ndarray) -> np.ndarray:
        """Restart the finished among the `wanted` games; returns those that can now move."""
        if self._mode is AutoresetMode.NEXT_STEP:
            return wanted[~self.over[wanted]]  # the others spend this step on their reset
        if self._after_reset is not None:
            (self._seen, self._infos), self._after_reset = self._after_reset, None
        elif self.over.any():
            options = {"reset_mask": self.over.copy()}
            self._seen, infos = self._read(*self.envs.reset(options=options))
            self._infos = _overlay(self._infos, infos, self.over)
        if self.over.any():
            self._check_positions(self.over, self.over, 0 * self.lengths)
        self.over[:] = False
        return wanted

    def step(self, games: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        """Rewards, terminated and truncated."""
        everyone = self.actions.first_legal(self._infos[MASK])
        everyone[games], steps = actions, (self.lengths + 1) * ~self.over
        signs = 1 - 2 * self.players(games) if self.both_seats else 1
        with naming_misfits(self.envs.single_observation_space):
            seen, *results, infos = self.envs.step(self.actions.for_env(everyone))
        self._seen, self._infos = self._read(seen, infos)
        rewards, self._terminated, truncated = (np.asarray(on_host(each)) for each in results)
        own_rewards = self._own_rewards()
        self._check.rewards(own_rewards, steps, is_own=True)
        self._check.rewards(rewards, steps, is_own=False)
        self._scores[games] += signs * own_rewards[games]
        self.over = over = self._terminated | truncated
        if self._mode is AutoresetMode.SAME_STEP and over.any():
            self._after_reset = self._seen, self._infos
            seen = _with_rows(seen, self._infos["final_obs"], over.nonzero()[0])
            self._seen, final = self._read(seen, self._infos.get("final_info", {}), live=False)
            self._infos = _overlay(self._infos, final, over)
        self._check_positions(~self._terminated, ~over, steps)  # nothing reads a terminal one
        return rewards[games].astype(np.float64), self._terminated[games], truncated[games]

    def masks(self, games: np.ndarray) -> np.ndarray:
        return self._infos[MASK][games]

    def observe(self, games: np.ndarray) -> tuple[Any, np.ndarray]:
        """The env's own observations, and the masks."""
        return row_of(self._seen, games), self.masks(games)

    def players(self, games: np.ndarray) -> np.ndarray:
        if self.both_seats or (self.game is not None and self.game.players > 1):
            return self._infos["player"][games]
        return np.zeros(len(games), np.int64)

    def states(self) -> States:
        if self.game is None or self.batches:
            return states_of(self.batches)
        in_processes: Any = self.envs.unwrapped
        return _joined([state.batch for state in in_processes.call("snapshot")])

    def results(self, games: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The scores of finished games (player 0's, when both seats are played), and their ends.

        It is asked once for each episode.
        """
        ends = ["terminated" if end else STEP_LIMIT for end in self._terminated[games]]
        if self.game is None:
            scores, self._scores[games] = self._scores[games], 0
            return scores, ends
        side = 1 - 2 * self.players(games) if self.both_seats else 1
        names = zip(self._infos.get("end", np.full(self.size, None))[games], ends, strict=True)
        return self._infos["score"][games] * side, [own or usual for own, usual in names]

    def _read(self, seen: Any, infos: Any, live: bool = True) -> tuple[Any, dict[str, Any]]:
        """What the envs returned, with the masks among the infos."""
        self._calls = self._monitor.calls
        seen, infos = map_arrays(on_host, (seen, as_dict(self.envs, infos)))
        return seen, infos | {MASK: self.find_masks(seen, infos, live)}

    def _own_rewards(self) -> np.ndarray:
        """Of the latest step, from beneath all the wrappers that can be reached."""
        rewards = self._monitor.take_reward() + np.zeros(self.size)
        if self._single_monitors:
            rewards[:] = [np.sum(monitor.take_reward()) for monitor in self._single_monitors]
        return self._infos.get(OWN_REWARD, rewards)

    def _check_positions(self, read: np.ndarray, running: np.ndarray, steps: np.ndarray) -> None:
        self._check.observations(self._seen, read, steps)
        self._check.masks(self.actions.has_legal(self._infos[MASK]), running, steps)


class NativeStepper(Stepper):
    """Works on the batch itself, so a game that is not wanted costs nothing."""

    def __init__(self, envs: GameVectorEnv) -> None:
        super().__init__(envs)
        (self.batch,) = self.batches

    def _listen(self) -> None:
        """Our games make no mistakes, and the batch shows all that is done to it."""

    @property
    def started(self) -> bool:
        return self.batch.started

    def reset(self, seed: Any, over: np.ndarray | bool = False) -> None:
        self.envs.reset(seed=seed)
        self.catch_up()

    def catch_up(self) -> None:
        self.rngs = self.batch.rngs[POLICY_STREAM]  # in a copy of the envs, the old one is no view
        self.lengths[:] = np.where(self.batch.over, 0, self.batch.counters["steps"])
        self.returns[self.lengths == 0] = 0

    def ready(self, wanted: np.ndarray) -> np.ndarray:
        if len(finished := wanted[self.batch.over[wanted]]):
            self.batch.start(finished)
        return wanted

    def step(self, games: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        return self.batch.step(games, actions)

    def masks(self, games: np.ndarray) -> np.ndarray:
        return self.batch.masks(games)

    def observe(self, games: np.ndarray) -> tuple[Any, np.ndarray]:
        return self.batch.observe(games)

    def players(self, games: np.ndarray) -> np.ndarray:
        return self.batch.observers(games)

    def results(self, games: np.ndarray) -> tuple[np.ndarray, list[str]]:
        batch = self.batch
        side = 1 if batch.opponent is None else 1 - 2 * batch.seats[games]
        return batch.records["score"][games] * side, batch.end_names(games).tolist()


def batches_of(env: Any) -> list[Batch]:
    """Our games under an env and its wrappers: a native batch, or one for each single env."""
    singles = env.unwrapped.envs if isinstance(env.unwrapped, SyncVectorEnv) else [env]
    return [batch for each in singles if (batch := batch_behind(each))]


def states_of(batches: Sequence[Batch]) -> States:
    if not batches:
        raise UsageError(NO_STATE)
    return batches[0].states if len(batches) == 1 else _joined([each.states for each in batches])


@contextmanager
def holding(batches: Sequence[Batch]) -> Iterator[None]:
    """Meanwhile, other threads that use these games wait."""
    with ExitStack() as locks:
        for batch in batches:
            locks.enter_context(batch.lock)
        yield


def stepper_of(envs: Envs) -> Stepper:
    """The stepper is kept on the envs, so that one segment goes on where the last one stopped."""
    if not isinstance(envs, VectorEnv):
        raise UsageError(f"expected a vector env, as gym.make_vec gives, not {type(envs).__name__}")
    if "_gridplay_stepper" not in vars(envs):
        stepper = NativeStepper(envs) if isinstance(envs, GameVectorEnv) else Stepper(envs)
        vars(envs)["_gridplay_stepper"] = stepper
    return vars(envs)["_gridplay_stepper"]


def _joined(parts: Sequence[States]) -> States:
    """One game's rules will read them all."""
    game = parts[0].game
    if any(part.game != game for part in parts):
        raise UsageError("this policy reads the games themselves, so all need the same options")
    return States(game, np.concatenate([records_of(part) for part in parts], dtype=game.dtype))


def _game_behind(inner: Any) -> tuple[Game | None, bool]:
    if batch := batch_behind(inner):
        return batch.game, batch.both_seats
    if hasattr(inner, "call") and all(inner.call("has_wrapper_attr", "both_seats")):
        return inner.get_attr("game")[0], inner.get_attr("both_seats")[0]
    return None, False


def _overlay(infos: dict[str, Any], newer: dict[str, Any], rows: np.ndarray) -> dict[str, Any]:
    """The infos that the loop reads, taking `rows` from `newer`."""
    merged: dict[str, Any] = {}
    for key in (MASK, "player", "score", "end"):
        if key in newer:
            merged[key] = np.array(infos.get(key, newer[key]))
            merged[key][rows] = newer[key][rows]
        elif key in infos:
            merged[key] = infos[key]
    return merged


def _with_rows(batch: Any, singles: Any, rows: np.ndarray) -> Any:
    """A copy of a batch of observations, with `singles[row]` in each of `rows`."""

    def replace(array: np.ndarray, *own: np.ndarray) -> np.ndarray:
        array = np.array(array)
        array[rows] = own
        return array

    return map_arrays(replace, batch, *singles[rows])
