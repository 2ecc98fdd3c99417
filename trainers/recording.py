"""Pictures of play."""

import io
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..envs.files import write_atomically
from ..envs.game import Game
from ..envs.state import State
from ..policies.policy import Policy
from .drivers import driver_of
from .environments import make_envs
from .loop import play
from .seeds import Stream, game_seeds

_FRAME_MS, _LAST_FRAME_MS = 120, 1500


def record(
    game: str | Game, policy: Policy, env: Mapping[str, Any], seed: int, steps: int
) -> list[State]:
    """The positions of one episode, up to `steps` moves of it."""
    with closing(make_envs(game, 1, env)) as envs:
        driver = driver_of(envs)
        policy.prepare(driver.game)
        driver.reset(game_seeds(seed, Stream.RECORDING, 1))
        first = driver.states()[0]
        return [first] + [driver.states()[0] for _ in islice(play(driver, [policy], 1), steps)]


def draw(state: State) -> np.ndarray:
    return state.game.draw(state.record)


def filmstrip(states: Sequence[State], count: int = 5) -> np.ndarray:
    """Evenly spaced positions, side by side."""
    places = np.linspace(0, len(states) - 1, count).round().astype(int)
    return np.concatenate([draw(states[place]) for place in places], axis=1)


def save_gif(states: Sequence[State], path: Path) -> None:
    first, *rest = (
        Image.fromarray(draw(state)).quantize(64, Image.Quantize.FASTOCTREE) for state in states
    )
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    data = io.BytesIO()
    first.save(
        data, "GIF", save_all=True, append_images=rest, duration=durations if rest else 0, loop=0
    )
    write_atomically(path, data.getvalue())
