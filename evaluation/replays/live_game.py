"""Games whose moves are kept, so that they can be wound back, saved, and held to a replay."""

from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Self

import numpy as np

from ...common.errors import UsageError
from ...common.options import whole_number
from ...envs.core.batch import POLICY_STREAM, STEP_LIMIT
from ...envs.core.rng import make_rngs
from ...envs.core.rules import FORFEIT
from ...envs.core.state import State, unchecked_state
from ...envs.rendering.picture import Move, Scene
from ...envs.task import Task
from ...policies.policy import Policy, PolicyOpponent
from ...rollouts.environments import make_envs
from ...rollouts.loop import play
from ...rollouts.steppers import Stepper, stepper_of
from .format import FORFEITED, OUTSIDE_ENDS, UNFINISHED, Replay, Result


class ReplayWriter:
    """Every move of one episode in each env: an opponent's too, and those that stood in for
    illegal ones. A replay therefore needs no policy, and no generator but the game's own.
    """

    def __init__(self, stepper: Stepper) -> None:
        self._stepper, self._game = stepper, stepper.batches[0].game
        for place, batch in enumerate(stepper.batches):
            batch.on_moves = partial(self._add, place)
        self.lengths = np.zeros(stepper.size, np.int64)
        self._moves = np.zeros((stepper.size, 64), np.min_scalar_type(self._game.num_actions))
        self._longest = 0  # no game has more moves than this

    def moves(self, env: int) -> np.ndarray:
        return self._moves[env, : self.lengths[env]]

    def result(self, env: int, outer_end: str | None = None) -> Result:
        """`outer_end` is how the episode ended, if a wrapper may have ended it."""
        place, row = divmod(env, self._stepper.size // len(self._stepper.batches))
        batch = self._stepper.batches[place]
        running = STEP_LIMIT if outer_end == STEP_LIMIT else UNFINISHED
        end = batch.end_names(np.array([row]))[0] if batch.over[row] else running
        return Result(end, int(batch.records["score"][row]))

    def replay(
        self,
        env: int,
        seed: int,
        players: Sequence[str] = (),
        position: str | None = None,
        outer_end: str | None = None,
    ) -> Replay:
        """`players` are in the order of their seats; but against an opponent, it comes second."""
        is_second = not self._stepper.both_seats and self._stepper.players(np.array([env]))[0] == 1
        actions = array(self._moves.dtype.char, self.moves(env).tobytes())  # a list is far larger
        players = players[::-1] if is_second else players
        return Replay(self._game, seed, actions, self.result(env, outer_end), players, position)

    def _add(self, place: int, rows: np.ndarray, actions: np.ndarray) -> None:
        games = place + rows
        if self._longest == self._moves.shape[1]:
            self._longest = int(self.lengths.max())
            if 2 * self._longest > self._moves.shape[1]:
                self._moves = np.concatenate([self._moves, np.zeros_like(self._moves)], axis=1)
        self._moves[games, self.lengths[games]] = actions
        self.lengths[games] += 1
        self._longest += 1


class LiveGame:
    """The game that `env.reset(seed=seed)` begins, from its start or from a `position`."""

    def __init__(self, task: Task, seed: int, position: str | None = None) -> None:
        task = task.with_options(opponent=None) if task.has_seats else task
        self._stepper = stepper_of(make_envs(task, 1))
        self._writer = ReplayWriter(self._stepper)
        (self._batch,) = self._stepper.batches
        self.game = self._batch.game
        self._start = self._batch.read_position({"position": position})
        self._position = None if position is None else self.game.from_text(position).to_text()
        self.restart(whole_number("seed", seed, 0))

    @classmethod
    def before(cls, replay: Replay) -> Self:
        return cls(Task(replay.game), replay.seed, replay.position)

    @property
    def state(self) -> State:
        return self._batch.states[0]

    @property
    def scene(self) -> Scene:
        return Scene(self.state, self._last)

    @property
    def over(self) -> bool:
        return bool(self._batch.over[0])

    @property
    def moves(self) -> int:
        return int(self._writer.lengths[0])

    @property
    def result(self) -> Result:
        return self._writer.result(0)

    def replay(self, players: Sequence[str]) -> Replay:
        return self._writer.replay(0, self.seed, players, self._position)

    def restart(self, seed: int) -> None:
        self.seed, batch = seed, self._batch
        self._last: Move | None = None
        self._writer.lengths[0] = 0
        batch.seed(batch.everyone, [seed])
        batch.start(batch.everyone, self._start)

    def rewind(self, moves: int) -> None:
        """Back to after that many moves. Chance goes back too, and will deal the same again."""
        actions = self._writer.moves(0)[:moves].tolist()
        self.restart(self.seed)
        self.skip(actions)

    def allows(self, action: int) -> bool:
        try:
            self.state.result(action)
        except UsageError:
            return False
        return True

    def move(self, action: int) -> None:
        """An illegal one does what the `illegal` option says."""
        before, moves = self.state, self.moves
        self._batch.step(self._batch.everyone, np.array([action]))
        self._note_move(before, moves)

    def skip(self, actions: Sequence[int]) -> None:
        """Play many moves quickly, as far as the game lasts."""
        batch = self._batch
        for action in np.array(actions[:-1], np.int64).reshape(-1, 1):
            if not batch.over[0]:
                batch.step(batch.everyone, action)
        if actions and not self.over:
            self.move(actions[-1])

    def ask(self, policy: Policy, rngs: np.ndarray | None = None, is_new: bool = True) -> int:
        """What a prepared policy would play. No generator advances, so later answers stand."""
        batch = self._batch
        rngs = make_rngs([self.seed], POLICY_STREAM + self.moves) if rngs is None else rngs
        return PolicyOpponent(policy)(batch, batch.everyone, np.array([is_new]), rngs).item()

    def play_out(self, seats: Sequence[Policy]) -> Iterator[Scene]:
        """The present scene, then one after each move of these prepared policies."""
        before, moves = self.state, self.moves
        yield self.scene
        for _ in play(self._stepper, seats, episodes=1):
            self._note_move(before, moves)
            before, moves = self.state, self.moves
            yield self.scene

    def follow(self, replay: Replay) -> Iterator[Scene]:
        """The present scene, then one after each of a sound replay's further moves."""
        yield self.scene
        for action in replay.actions[self.moves :]:
            self.move(action)
            yield self.scene
        if replay.result.end == FORFEITED and not self.over:
            forfeited = self.state.record.copy()
            forfeited["end"], forfeited["score"] = FORFEIT, replay.result.score
            yield Scene(unchecked_state(self.game, forfeited), self._last)

    def _note_move(self, before: State, moves: int) -> None:
        if self.moves > moves:  # a forfeit is no move
            self._last = Move(before, int(self._writer.moves(0)[-1]))


def check_replay(replay: Replay, name: str = "the replay") -> None:
    """Refuse a replay whose moves no longer lead to its result."""
    if fault := _fault_in(replay):
        raise UsageError(f"{name} no longer gives its result: {fault}")


def _fault_in(replay: Replay) -> str | None:
    live = LiveGame.before(replay)
    live.skip(replay.actions)
    found, stated = live.result, replay.result
    if found.end == FORFEITED:
        name = replay.game.action_name(replay.actions[live.moves])
        return f"move {live.moves + 1:,}, {name}, is illegal"
    if live.moves < len(replay.actions):
        return f"the game is over after {live.moves:,} of {len(replay.actions):,} moves"
    if live.over:
        agrees = Result(found.end.lower(), found.score) == stated
    elif stated.end == FORFEITED and replay.game.players > 1:
        agrees = stated.score in (-1, 1)  # the loser need not be to move: a policy may crash
    else:
        agrees = stated.end in OUTSIDE_ENDS and stated.score == found.score
    return None if agrees else f"it records {stated}, but its moves give {found}"
