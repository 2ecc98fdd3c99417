"""Random steps, legal and illegal. The other adapters shadow a batch's first game."""

import gc
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo

from gridplay.envs.core.batch import random_actions
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.games.tetris.pieces import DISTINCT_TURNS, TURNS
from gridplay.envs.registry import GAMES

from .growth import resident_bytes
from .sizes import SIZES

STEPS = 10_000_000  # a game
SHARES = {"smallest": 0.45, "default": 0.45, "largest": 0.1}
_UNMASKED = {"random": 0.1, "forfeit": 0.001}  # the chance that an action ignores the mask
_DRIFT_BYTES = 2**22


def _bits(words: np.ndarray) -> np.ndarray:
    """How many are set, in each row."""
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8)).reshape(len(words), -1).sum(1)


def _unrepeated(actions: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """A rotation that repeats an earlier shape is masked, but acts as that shape."""
    return actions - actions % TURNS + actions % TURNS % DISTINCT_TURNS[pieces]


# What must be true of each record, after `moves` moves.
def _tetris(game: Any, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    return _bits(states["columns"]) == 4 * moves - game.width * states["score"]


def _snake(game: Any, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    cells = states["cells"][:, : (game.height + 1) * (game.width + 1)]
    length = game.start_length + states["score"]
    return (states["length"] == length) & ((cells <= 4).sum(1) == length)


def _gomoku(game: Any, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    black, white = ((states["cells"] == stone).sum(1) for stone in (1, 2))
    blocks = (2 - states["has_skill"].sum(1)) * game.skills
    return np.isin(black - white, (0, 1)) & (black + white + blocks == moves)


def _jiaqi(game: Any, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    apart = states["stones"][:, 0] & states["stones"][:, 1] == 0
    return apart & (_bits(states["stones"]) == np.minimum(moves, 40))


def _wargame(game: Any, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    on_land = (states["held"][:, 0] | states["held"][:, 1]) & states["land"]
    living = (states["units"]["health"] > 0).sum(1)
    return (_bits(on_land) == living) & (states["turn"] <= game.setting.turns)


def _tetris_modern(game: Any, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """A line of garbage has nine cells. Only a lost game has had some pushed out."""
    wells = states["wells"]
    garbage = _bits(wells["columns"]) - (4 * wells["placed"] - 10 * wells["lines"]).sum(1)
    return (states["end"] != 0) | ((garbage >= 0) & (garbage % 9 == 0))


def _tetris_versus(game: Any, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    blue, orange = states["wells"]["placed"].T
    return _tetris_modern(game, states, moves) & (blue - orange == states["player"])


_GAMES = (_tetris, _snake, _gomoku, _jiaqi, _wargame, _tetris_modern, _tetris_versus)
INVARIANTS = {kept.__name__[1:]: kept for kept in _GAMES}


class Lockstep:
    """One batch, with both seats open, and its first game in the other adapters."""

    def __init__(self, name: str, options: Mapping[str, Any], illegal: str, size: int) -> None:
        env_id, players, _ = GAMES[name]
        options = {**options, "illegal": illegal}
        seats = {"opponent": None} if players > 1 else {}
        self.envs = gym.make_vec(env_id, size, **options, **seats)
        self.single = gym.make(env_id, **options, **seats)
        self.aec = pettingzoo.make("aec", env_id, **options) if players > 1 else None
        self.illegal, self.game = illegal, self.envs.game
        self.rng, self.rngs = np.random.default_rng(0), make_rngs(range(size))
        self.moves, self.over = np.zeros(size, int), np.zeros(size, bool)
        self.info = self.envs.reset(seed=0)[1]
        self._reset_shadows(seed=0)
        self.illegal_moves = self.episodes = 0

    def step(self, thoroughly: bool) -> None:
        before, masks = self.info, self.info["action_mask"]
        actions = random_actions(masks, self.rngs)
        wild = self.rng.random(len(masks)) < _UNMASKED[self.illegal]
        actions[wild] = self.rng.integers(masks.shape[1], size=wild.sum())
        meant = _unrepeated(actions, before["piece"]) if self.game.name == "tetris" else actions
        masked = (masks[np.arange(len(masks)), meant] == 0) & ~self.over
        seen, rewards, terminated, truncated, self.info = self.envs.step(actions)

        if self.illegal == "random":
            punished = self.info["illegal_moves"] > before["illegal_moves"]
        else:
            punished = self.info.get("end", np.full(len(masks), None)) == "forfeit"
        assert np.array_equal(punished, masked), "the mask is not what is legal"
        assert np.array_equal(self.info["action_mask"].any(1), ~terminated)
        assert np.isfinite(rewards).all()
        self._follow(actions[0], seen[0], (rewards[0], terminated[0], truncated[0]))
        self.moves = np.where(self.over, 0, self.moves + ~(masked & (self.illegal == "forfeit")))
        self.over = terminated | truncated
        self.illegal_moves += masked.sum()
        self.episodes += self.over.sum()
        if thoroughly:
            self._examine()

    def _examine(self) -> None:
        game, states = self.game, self.envs.snapshot()
        assert INVARIANTS[game.name](game, states.records, self.moves).all()
        assert np.array_equal(states.records["end"] != 0, self.over)
        for row in {int(self.rng.integers(len(states))), int(self.over.argmax())}:
            state = states[row]
            twin = game.from_text(state.to_text())  # which refuses an impossible position
            assert (twin, twin.legal_actions()) == (state, state.legal_actions())
            for kind, space in game.observation_spaces.items():
                assert state.observe(kind) in space, (kind, state.to_text())

    def _reset_shadows(self, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        if self.aec is not None:
            self.aec.reset(seed=seed)
        return self.single.reset(seed=seed)

    def _follow(self, action: int, seen: np.ndarray, outcome: tuple[Any, ...]) -> None:
        if self.over[0]:
            own, info = self._reset_shadows()
        else:
            own, *own_outcome, info = self.single.step(action)
            assert tuple(own_outcome) == outcome
            if (aec := self.aec) is not None:
                mover = aec.agent_selection
                aec.step(action)
                assert (aec.rewards[mover], *aec.last(observe=False)[2:4]) == outcome
                assert sum(aec.rewards.values()) == 0
        assert np.array_equal(own, seen)
        assert all(np.array_equal(value, self.info[key][0]) for key, value in info.items())
        if self.aec is not None:
            view = self.aec.last()[0]
            assert np.array_equal(view["observation"], seen)
            assert np.array_equal(view["action_mask"], info["action_mask"])


def play_randomly(name: str, size: str, illegal: str, steps: int, envs: int) -> tuple[int, ...]:
    """The episodes, the illegal moves, and the bytes that memory grew by after the first tenth."""
    lockstep, rounds = Lockstep(name, SIZES[name][size], illegal, envs), -(-steps // envs)
    for number in range(rounds):
        lockstep.step(thoroughly=number % 16 == 0)
        if number == rounds // 10:
            gc.collect()
            early = resident_bytes()
    return lockstep.episodes, lockstep.illegal_moves, resident_bytes() - early


def run() -> Iterator[str]:
    for name in SIZES:
        results = [
            play_randomly(name, size, illegal, round(STEPS * share / len(_UNMASKED)), envs)
            for size, share in SHARES.items()
            for illegal in _UNMASKED
            for envs in [128 if size == "largest" else 512]
        ]
        episodes, illegal_moves, drifts = zip(*results, strict=True)
        yield (
            f"{name}: {STEPS:,} steps, {sum(illegal_moves):,} illegal, {sum(episodes):,} episodes; "
            f"memory grew by at most {max(drifts) / 2**20:.1f} MiB"
        )
        assert max(drifts) < _DRIFT_BYTES
