"""Many steps of the loop in one kernel: observe, forward, sample, step and reset, on every core.

It serves a bare batch of one of our games, played by a network that compiles. It draws the same
random numbers as `loop.play`, so it gives the same episodes.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..common.errors import RulesError
from ..common.limits import available_cores
from ..envs.core.batch import CHANCE_STREAM, Batch
from ..envs.core.kernels import OVER, TERMINATED, TRUNCATED, count_move, start_game, write_legal
from ..envs.core.rng import RNG_DTYPE, random_bits
from ..envs.core.rules import STUCK, Record, Rules, View
from ..envs.jit.compiled import Hooks, compiled, inline, kernel
from ..envs.jit.primitives import clear, record_dtype
from ..envs.jit.threads import map_on_threads
from ..policies.choice import best_action, sample_action
from ..policies.policy import OBSERVATION, Policy
from .loop import Episode, Step, play, quotas
from .steppers import NativeStepper, Stepper

_MOST_STEPS = 2**16  # in one call, so that Ctrl-C is heard
_BLOCK_BYTES, _BLOCK_STEPS = 2**23, 128  # of whole episodes, whose gaps are closed in the cache
_STEPS_A_THREAD = 1024  # fewer would not repay waking it
_MISMATCH = "the game's `write_mask` marks an action that its `allows` refuses"

_OF_A_STEP: dict[str, Any] = {"actions": np.int64, "rewards": np.float64, "players": np.int64}
_OF_A_STEP |= {"terminated": np.bool_, "truncated": np.bool_}
_MOVE = record_dtype({**_OF_A_STEP, "valid": bool})
# Where a game ended, or the segment did. `place` is its step's, in the flat `[time, game]`.
_LAST = record_dtype(
    dict.fromkeys(("place", "player", "score", "length", "end"), np.int64) | {"total": np.float64}
)


class Block(NamedTuple):
    """Several steps of a batch, as one `Step` whose rows go by time and then by game."""

    valid: np.ndarray  # [time, env]
    step: Step
    terminals: Any  # observations, masks and players, after each step that terminated
    cuts: Any  # and after each at which to bootstrap


class _Rows(NamedTuple):
    """Positions, with a `_MOVE` or a `_LAST` for each."""

    observations: np.ndarray
    masks: np.ndarray
    records: np.ndarray


@compiled
class _Player(Hooks):
    """A network in a game, with working memory for one thread."""

    rules: Rules
    observer: View
    mlp: Any
    by_rows: bool
    is_greedy: bool
    scores: np.ndarray  # [rows, outputs]
    totals: np.ndarray
    every_row: np.ndarray
    rng: np.ndarray  # one generator

    def observe(self, state: Record, observation: np.ndarray, mask: np.ndarray) -> None:
        clear(observation)
        clear(mask)
        self.observer.write(self.rules, state, state.player, observation)
        write_legal(self.rules, state, mask)

    @inline
    def choose(self, observation: np.ndarray, mask: np.ndarray, rng: Any) -> int:
        rows = observation.reshape((len(self.scores), observation.size // len(self.scores)))
        self.mlp.score(rows, mask if self.by_rows else self.every_row, self.scores)
        self.rng[0].counter, scores = random_bits(rng), self.scores.reshape(len(mask))
        if self.is_greedy:
            return best_action(scores, mask)
        return sample_action(scores, mask, self.rng[0], self.totals)


def can_fuse(stepper: Stepper, policies: Sequence[Policy]) -> bool:
    if not isinstance(stepper, NativeStepper) or len(policies) != 1:
        return False
    batch, policy, options = stepper.batch, policies[0], stepper.batch.options
    if batch.opponent or batch.on_moves or batch.on_start:
        return False
    if options.dtype or options.mask_in_observation:
        return False
    is_plain = policy.reads in (OBSERVATION, options.observation) and policy.plays_by_network
    return is_plain and _actor(policy, batch) is not None


def _actor(policy: Any, batch: Batch) -> Any:
    return policy.compiled_actor(batch.game, batch.options.observation)


def play_fused(
    stepper: Any,
    policy: Any,
    steps: int | None,
    episodes: int | None,
    room: Callable[[int], np.ndarray],
    budget: int = 2**62,
) -> Iterator[Block]:
    """`room(count)` is memory for so many observations. A block's valid ones begin it.

    No block goes on beyond the step of the batch that spends the `budget` of moves.
    """
    stepper.catch_up()
    stepper.seated, quota, left = [policy], quotas(stepper.size, episodes), steps
    _, shape, dtype = stepper.game.layout(stepper.batch.options.observation)
    rows = min(_MOST_STEPS, _BLOCK_BYTES // (math.prod(shape) * dtype.itemsize))
    while left != 0 and len(games := quota.nonzero()[0]):
        if left is None:
            times = max(1, min(min(rows, budget) // len(games), _BLOCK_STEPS))
        else:
            times = max(1, min(_MOST_STEPS // len(games), left))
            left -= times
        observations = room(times * len(games)).reshape(times, len(games), *shape)
        block = _play_block(stepper, policy, games, quota, observations, ends_segment=left == 0)
        budget -= len(block.step.games)
        yield block


def play_quickly(stepper: Any, policy: Policy, episodes: int | None, budget: int) -> Iterator[Step]:
    """As `play`, for a caller that reads only how many moves were made, and the episodes."""
    if not can_fuse(stepper, [policy]):
        return play(stepper, [policy], episodes)
    _, shape, dtype = stepper.game.layout(stepper.batch.options.observation)
    blocks = play_fused(
        stepper, policy, None, episodes, lambda n: np.empty((n, *shape), dtype), budget
    )
    return (block.step for block in blocks)


def _play_block(
    stepper: NativeStepper,
    policy: Any,
    games: np.ndarray,
    quota: np.ndarray,
    observations: np.ndarray,
    ends_segment: bool,
) -> Block:
    """Each thread plays some of the games, with a player and lasts of its own."""
    batch, shape = stepper.batch, observations.shape[:2]
    masks = np.empty((*shape, batch.game.num_actions), np.int8)
    played = _Rows(observations, masks, np.zeros(shape, _MOVE))
    kept = batch.records, batch.counters, batch.flags, batch.rngs[CHANCE_STREAM], stepper.rngs
    jobs = max(1, min(available_cores(), len(games), math.prod(shape) // _STEPS_A_THREAD))
    players = [_player_of(policy, batch) for _ in range(jobs)]

    def play_part(job: int) -> list[np.ndarray]:
        first, end = len(games) * job // jobs, len(games) * (job + 1) // jobs
        most = shape[0] * (end - first)  # memory that is never written costs nothing
        seen, legal = (np.empty((most, *each.shape[2:]), each.dtype) for each in played[:2])
        lasts = _Rows(seen, legal, np.empty(most, _LAST))
        part = games, first, end, ends_segment
        count = _play(players[job], *kept, stepper.returns, quota, *part, *played, *lasts)
        return [each[:count] for each in lasts]

    parts = zip(*map_on_threads(play_part, jobs, jobs), strict=True)
    stepper.catch_up()
    return _as_block(batch, games, played, _Rows(*map(np.concatenate, parts)))


def _player_of(policy: Any, batch: Batch) -> _Player:
    game, actor = batch.game, _actor(policy, batch)
    scores = np.zeros(game.num_actions, np.float32).reshape(-1, actor.layers.widths[-1])
    work = scores, np.empty(game.num_actions), np.ones(1, np.int8), np.zeros(1, RNG_DTYPE)
    network = actor.as_it_is_now(), policy.agent.by_rows, policy.greedy
    return _Player(game.rules, game.view(batch.options.observation), *network, *work)


def _as_block(batch: Batch, games: np.ndarray, played: _Rows, lasts: _Rows) -> Block:
    """What the kernel wrote, put in the loop's order and without the steps that were not played."""
    moves, masks = played.records.ravel(), played.masks.reshape(played.records.size, -1)
    order = lasts.records["place"].argsort()
    ends = lasts.records[order]
    terminated, truncated = (moves[name][ends["place"]] for name in ("terminated", "truncated"))
    terminals, cuts = (
        (lasts.observations[order[rows]], lasts.masks[order[rows]], ends["player"][rows])
        for rows in (terminated, ~terminated)
    )
    ends = ends[terminated | truncated]
    envs, names = games[ends["place"] % len(games)], batch.names_of_ends.take(ends["end"])
    columns = envs, ends["score"], ends["total"], ends["length"], names
    episodes = list(map(Episode, *(column.tolist() for column in columns)))

    valid = np.zeros((len(played.records), len(batch.everyone)), bool)
    valid[:, games] = played.records["valid"]
    if len(kept := moves["valid"].nonzero()[0]) < len(moves):
        _close_gaps(played.observations.reshape(len(moves), -1).view(np.uint8), kept)
        moves, masks, valid = moves[kept], masks[kept], valid[valid.any(axis=1)]
    fields = {name: moves[name] for name in _OF_A_STEP}
    step = Step(valid.nonzero()[1], None, masks, extras={}, episodes=episodes, **fields)
    return Block(valid, step, terminals, cuts)


@kernel
def _play(
    player: _Player,
    states: np.ndarray,
    counters: np.ndarray,
    flags: np.ndarray,
    chance: np.ndarray,
    rngs: np.ndarray,
    returns: np.ndarray,
    quota: np.ndarray,
    games: np.ndarray,
    first: int,
    end: int,
    ends_segment: bool,
    observations: np.ndarray,
    masks: np.ndarray,
    moves: np.ndarray,
    last_observations: np.ndarray,
    last_masks: np.ndarray,
    lasts: np.ndarray,
) -> int:
    """Play `games[first:end]`, into those columns. Returns how many lasts it wrote."""
    rules, count = player.rules, 0
    for column in range(first, end):
        game = games[column]
        state, own_flags = states[game], flags[:, game]
        for time in range(len(moves)):
            if not quota[game]:
                break
            if own_flags[OVER]:
                start_game(rules, state, counters[game], own_flags, chance[game])
            move, observation, mask = (
                moves[time, column],
                observations[time, column],
                masks[time, column],
            )
            player.observe(state, observation, mask)
            action = player.choose(observation, mask, rngs[game])
            if not mask[action]:
                raise RulesError(STUCK)
            if not rules.allows(state, action):
                raise RulesError(_MISMATCH)
            move.valid, move.actions, move.players = True, action, state.player
            move.rewards = rules.play(state, action, chance[game])
            count_move(state, counters[game], own_flags, True)
            move.terminated, move.truncated = own_flags[TERMINATED], own_flags[TRUNCATED]
            returns[game] += move.rewards * (1 - 2 * move.players)
            if own_flags[OVER] or (ends_segment and time + 1 == len(moves)):
                player.observe(state, last_observations[count], last_masks[count])
                last, count = lasts[count], count + 1
                last.place, last.player = time * len(games) + column, state.player
                last.score, last.end = state.score, state.end
                last.length, last.total = counters[game].steps, returns[game]
            if own_flags[OVER]:
                returns[game] = 0
                quota[game] -= 1
    return count


@kernel
def _close_gaps(rows: np.ndarray, kept: np.ndarray) -> None:
    """`rows[:len(kept)] = rows[kept]` without a second copy, for an ascending `kept`."""
    for place in range(len(kept)):
        if kept[place] != place:
            target, source = rows[place], rows[kept[place]]
            for byte in range(len(target)):
                target[byte] = source[byte]
