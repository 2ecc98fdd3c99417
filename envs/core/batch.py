"""Games in progress: the one engine behind the Gymnasium, vector and PettingZoo adapters."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from ...common.errors import RulesError, UsageError
from ...common.limits import require_memory
from ...common.options import Options, option, whole_number
from ..jit.compiled import is_compiled
from ..jit.threads import MAX_THREADS, Lock, thread_count, thread_pool
from . import kernels
from .game import Game
from .observations import NO_INFO, Info, masks_of, observations_of
from .rng import make_rngs, split_rngs
from .rules import FORFEIT, RUNNING, STUCK
from .state import States, as_actions, outside_action_space

MAX_BYTES = 4 * 2**30
STEP_LIMIT, NOT_OVER, MASK = "step_limit", "", "action_mask"

# The streams of one game's seed.
CHANCE_STREAM, OPPONENT_STREAM, POLICY_STREAM = range(3)

# (batch, games, which of them it has not yet moved in, generators) -> actions
Opponent = Callable[["Batch", np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class EnvOptions(Options):
    """The options that every game's environments take."""

    observation: str = option("board", "the kind of observation")
    dtype: Literal["float32"] | None = option(None, "observe a Box of this type")
    constant_info: bool = option(False, "every info has the same keys")
    mask_in_observation: bool = option(False, "observe a dict that also holds the action mask")
    illegal: Literal["forfeit", "random", "raise"] = option("forfeit", "what an illegal move does")
    max_episode_steps: int | None = option(None, "truncate after this many steps", 1, 2**62)
    seat: int | Literal["random"] = option(0, "whom you play against an opponent", 0, 1)
    render_mode: Literal["ansi", "rgb_array", "human"] | None = option(None, "what render gives")
    num_threads: int | Literal["all"] = option(1, "threads that share a batch", 1, MAX_THREADS)

    def __post_init__(self) -> None:
        if self.dtype in (np.float32, np.dtype(np.float32)):
            vars(self)["dtype"] = "float32"
        super().__post_init__()
        vars(self)["observation"] = self.observation.strip().lower()


def split_options(kind: type[Game], values: Mapping[str, Any]) -> tuple[Game, EnvOptions]:
    """Sort an environment's keyword arguments into the game's and the common ones."""
    common = EnvOptions.declared()
    own = {name: value for name, value in values.items() if name not in common}
    game = kind.build(own, kind.name, others=common)
    options = EnvOptions(**{name: value for name, value in values.items() if name in common})
    game.view(options.observation)
    if game.players == 1 and options.seat != 0:
        raise UsageError(f"{game.name} has one player, so seat must be 0")
    return game, options


class Batch:
    """`size` games. Methods work on the rows listed in `games` (int64), and return new arrays.

    With an `opponent`, the caller plays one seat and a step includes the replies. Without one,
    the caller makes every move, is rewarded as the mover, and observes as the next player to move.

    It trusts its callers, so users never get hold of one. Whoever acts for them holds `lock`.
    """

    def __init__(
        self, game: Game, options: EnvOptions, size: int, opponent: Opponent | None = None
    ) -> None:
        self.game, self.options, self.opponent = game, options, opponent
        self.both_seats = game.players > 1 and opponent is None
        size = whole_number("num_envs", size, 1)
        self.observation_space = self._observation_space()
        values = math.prod(game.layout(options.observation)[1])
        needed = size * (game.dtype.itemsize + 4 * values + 100)
        if needed > MAX_BYTES:
            raise UsageError(f"num_envs={size} needs more than the limit of {MAX_BYTES >> 30} GiB")
        require_memory(size * self._bytes_a_game(), f"num_envs={size}", "use fewer")
        self.everyone = np.arange(size)
        self.records = np.zeros(size, game.dtype)
        # Plain Python would gain nothing from threads, and need not be safe on them.
        all_compiled = all(map(is_compiled, (game.rules, *game.views.values())))
        self._threads = thread_count(options.num_threads) if all_compiled else 1
        self.lock = Lock()
        fields: Any = game.dtype.fields
        self._info_offsets = np.array([fields[name][1] for name in game.info_fields], np.int64)
        self.counters, self.flags = kernels.new_counters(size)
        self.counters["step_limit"] = options.max_episode_steps or 0
        self.seats = np.full(size, kernels.MOVER)
        self.names_of_ends = np.full(2 * FORFEIT + 1, STEP_LIMIT, object)  # a negative code wraps
        self.names_of_ends[list(game.end_names)] = list(game.end_names.values())
        self.started = False
        # Told the games and actions of every move that is really made, an opponent's included.
        self.on_moves: Callable[[np.ndarray, np.ndarray], None] | None = None
        self.on_start: Callable[[], None] | None = None  # may change games before they are seen
        self.given: Mapping[str, Any] = {}  # the options that its maker named
        self.opponent_is_new = np.ones(size, bool)
        self.first_seeds = seeds = np.random.SeedSequence().generate_state(size, np.uint64).tolist()
        self.rngs = np.stack([make_rngs(seeds, stream) for stream in range(POLICY_STREAM + 1)])

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:  # or a copy could hold half of another thread's step
            return {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in vars(self).items()}

    @property
    def states(self) -> States:
        """Live; `take` makes a snapshot."""
        return States(self.game, self.records, self._threads)

    @property
    def over(self) -> np.ndarray:
        """Which games have terminated or been truncated."""
        return self.flags[kernels.OVER]

    def require_started(self) -> "Batch":
        if not self.started:
            raise ResetNeeded("no game is under way: call reset() first")
        return self

    def seed(self, games: np.ndarray, seeds: Sequence[int]) -> None:
        for stream, rngs in enumerate(self.rngs):
            rngs[games] = make_rngs(seeds, stream)

    def start(self, games: np.ndarray, position: np.ndarray | None = None) -> None:
        """Begin new games, from the start or from the records that `read_position` gave."""
        rngs = self.rngs[CHANCE_STREAM]
        kernels.start_games(self.game.rules, self.records, self.counters, self.flags, rngs, games)
        if position is not None:
            self.records[games] = position
        self.started = True
        if self.opponent is not None:
            self._seat_opponent(self.opponent, games)
        if self.on_start is not None:
            self.on_start()

    def read_position(self, options: Mapping[str, Any] | None) -> np.ndarray | None:
        """The position that `reset`'s options name, if any. Other keys are ignored."""
        if not isinstance(options, Mapping | None):
            raise UsageError(f"reset's options must be a dict, not {options!r:.80}")
        if not options or options.get("position") is None:
            return None
        state = self.game.from_text(options["position"])
        if state.terminal:
            raise UsageError("cannot reset to a position in which the game is over")
        return state.batch.records

    def step(
        self, games: np.ndarray, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Play int64 `actions`. Returns rewards, terminated and truncated.

        A game that had finished ignores its action, and begins anew.
        """
        if self.opponent is None:
            rewards = self._move(games, actions, is_step=True)
        else:
            restarting = self.over[games]
            rewards = self._move(games, actions, is_step=True)
            rewards[~restarting] -= self._reply(self.opponent, games[~restarting])
            if restarting.any():
                self._seat_opponent(self.opponent, games[restarting])
        flags = self.flags.copy() if games is self.everyone else self.flags.take(games, axis=1)
        return rewards, flags[kernels.TERMINATED], flags[kernels.TRUNCATED]

    def end_info(self) -> dict[str, str]:
        """What a lone game's `info` says of its end."""
        if self.over[0]:
            return {"end": self.end_names(self.everyone)[0]}
        return {"end": NOT_OVER} if self.options.constant_info else {}

    def step_to(self, games: np.ndarray, records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A step whose outcome the caller has chosen. Returns terminated and truncated."""
        self.records[games] = records
        kernels.count_steps(self.records, self.counters, self.flags, games)
        return self.flags[kernels.TERMINATED, games], self.flags[kernels.TRUNCATED, games]

    def end_names(self, games: np.ndarray) -> np.ndarray:
        """Why each of these finished games ended."""
        return self.names_of_ends.take(self.records["end"][games])

    def observers(self, games: np.ndarray) -> np.ndarray:
        if self.game.players == 1:  # spares a look at every record
            return np.zeros(len(games), np.int64)
        return (self.records["player"] if self.opponent is None else self.seats)[games]

    def masks(self, games: np.ndarray) -> np.ndarray:
        return masks_of(self.game, thread_pool(self._threads), self.records, games)

    def observe(
        self, games: np.ndarray, observers: np.ndarray | None = None, info: Info = NO_INFO
    ) -> tuple[Any, np.ndarray]:
        """The environment's own observations, by default from the caller's seats; and the masks."""
        masks = np.empty((len(games), self.game.num_actions), np.int8)
        rows = self.records, self.seats if observers is None else observers, games
        kind, pool = self.options.observation, thread_pool(self._threads)
        observations = observations_of(self.game, kind, pool, *rows, masks, info)
        if self.options.dtype:
            observations = observations.astype(self.options.dtype, copy=False)
        if self.options.mask_in_observation:
            return {"observation": observations, "action_mask": masks.copy()}, masks
        return observations, masks

    def report(self, games: np.ndarray) -> tuple[Any, dict[str, np.ndarray], np.ndarray]:
        """The observations, the arrays that every `info` holds, and each game's `end` code."""
        info = np.empty((kernels.INFO_FIELDS + len(self.game.info_fields), len(games)), np.int64)
        observations, masks = self.observe(games, None, (info, self._info_offsets))
        infos = {"action_mask": masks, "score": info[kernels.SCORE]}
        for place, name in enumerate(self.game.info_fields, kernels.INFO_FIELDS):
            infos[name] = info[place]
        if self.game.players > 1:
            infos["player"] = info[kernels.OBSERVER]
        if self.options.illegal == "random":
            infos["illegal_moves"] = self.counters["illegal_moves"][games]
        return observations, infos, info[kernels.END]

    def _bytes_a_game(self) -> int:
        """In a vector env: the last observation and the next, and a batched Box's bounds."""
        game, kind = self.game, self.options.observation
        view, shape, dtype = game.layout(kind)
        copies = (
            2 if isinstance(view.space(game), spaces.MultiBinary) and not self.options.dtype else 5
        )
        observed = copies * math.prod(shape) * np.dtype(self.options.dtype or dtype).itemsize
        return game.dtype.itemsize + observed + 4 * game.num_actions + 300

    def _observation_space(self) -> spaces.Space[Any]:
        space: Any = self.game.view(self.options.observation).space(self.game)
        if self.options.dtype:
            low, high = _bounds(space)
            space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        if not self.options.mask_in_observation:
            return space
        return spaces.Dict(observation=space, action_mask=spaces.MultiBinary(self.game.num_actions))

    def _move(self, games: np.ndarray, actions: np.ndarray, is_step: bool) -> np.ndarray:
        """One move in each game, the caller's or the opponent's; returns the movers' rewards."""
        game, rewards = self.game, np.empty(len(games))
        if self._play_if_legal(games, actions, is_step, rewards):
            if self.on_moves is not None:
                self.on_moves(games, actions)
            return rewards
        illegal = np.isnan(rewards)
        running = games[illegal & (self.records["end"][games] == RUNNING)]
        if not self.masks(running).any(axis=1).all():
            raise RulesError(STUCK)
        for extreme in (actions.min(), actions.max()):
            if not 0 <= extreme < game.num_actions:
                raise outside_action_space(int(extreme), game.num_actions)
        if self.options.illegal == "raise":
            where = f" in env {games[illegal][0]}" if len(self.records) > 1 else ""
            raise UsageError(f"action {actions[illegal][0]} is illegal{where}; see action_mask")
        if self.options.illegal == "random":
            actions = actions.copy()
            rngs = split_rngs(self.rngs[OPPONENT_STREAM], games[illegal])
            actions[illegal] = random_actions(self.masks(games[illegal]), rngs)
            self.counters["illegal_moves"][games[illegal]] += is_step
            return self._move(games, actions, is_step)
        rewards[illegal] = game.forfeit_reward
        rewards[~illegal] = self._move(games[~illegal], actions[~illegal], is_step)
        kernels.forfeit_games(
            self.records, self.counters, self.flags, games[illegal], game.players, is_step
        )
        return rewards

    def _play_if_legal(
        self, games: np.ndarray, actions: np.ndarray, is_step: bool, rewards: np.ndarray
    ) -> bool:
        """Play every action or none."""
        game, pool = self.game, thread_pool(self._threads)
        arrays = (self.records, self.counters, self.flags, self.rngs[CHANCE_STREAM])
        moves = (is_step, games, actions, rewards)
        return not kernels.play_actions(pool, game.rules, game.num_actions, *arrays, *moves)

    def _seat_opponent(self, opponent: Opponent, games: np.ndarray) -> None:
        if self.options.seat == "random":
            draws = split_rngs(self.rngs[OPPONENT_STREAM], games)["counter"]
            self.seats[games] = draws >> np.uint64(63)
        else:
            self.seats[games] = self.options.seat
        self.opponent_is_new[games] = True
        self._reply(opponent, games)
        if self.records["end"][games].any():
            self.started = False
            end = self.end_names(games[self.records["end"][games] != RUNNING])[0]
            raise UsageError(f"the opponent ended the game ({end}) before your first move")

    def _reply(self, opponent: Opponent, games: np.ndarray) -> np.ndarray:
        """Let the opponent move until it is the caller's turn; returns what it earned."""
        earned = np.zeros(len(games))
        while True:
            running = self.records["end"][games] == RUNNING
            due = running & (self.records["player"][games] != self.seats[games])
            if not due.any():
                return earned
            waiting = games[due]
            rngs = split_rngs(self.rngs[OPPONENT_STREAM], waiting)
            try:
                actions = opponent(self, waiting, self.opponent_is_new[waiting], rngs)
                earned[due] += self._move(waiting, as_actions(actions, len(waiting)), is_step=False)
            except BaseException:
                self.started = False  # or the caller's next action would be the opponent's move
                raise
            self.opponent_is_new[waiting] = False


def _bounds(space: Any) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    flat: Any = spaces.flatten_space(space)
    return flat.low.reshape(space.shape), flat.high.reshape(space.shape)


def random_actions(masks: np.ndarray, rngs: np.ndarray) -> np.ndarray:
    """A uniformly chosen legal action for each row."""
    actions = np.empty(len(masks), np.int64)
    kernels.choose_randomly(masks, rngs, actions)
    return actions
