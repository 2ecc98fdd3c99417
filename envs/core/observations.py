"""The masks and observations of the rows `games` of some records. Nothing here checks them."""

import numpy as np

from ..jit.threads import ThreadPool
from . import kernels
from .pixels import Pixels, paint
from .spec import GameSpec

NO_MASKS = np.zeros((0, 0), np.int8)
# An array to fill, `[field, game]`, and where each of the game's `info_fields` lies in a record.
Info = tuple[np.ndarray, np.ndarray]
NO_INFO: Info = np.zeros((0, 0), np.int64), np.zeros(0, np.int64)


def masks_of(
    game: GameSpec, pool: ThreadPool, records: np.ndarray, games: np.ndarray
) -> np.ndarray:
    masks = np.empty((len(games), game.num_actions), np.int8)
    kernels.write_masks(pool, game.rules, records, games, masks)
    return masks


def observations_of(
    game: GameSpec,
    kind: str,
    pool: ThreadPool,
    records: np.ndarray,
    observers: np.ndarray,
    games: np.ndarray,
    masks: np.ndarray,
    info: Info = NO_INFO,
) -> np.ndarray:
    """Fills `masks` and `info` in the same pass."""
    view, shape, dtype = game.layout(kind)
    if isinstance(view, Pixels):
        boards = observations_of(game, "board", pool, records, observers, games, masks, info)
        return paint(view, boards, pool)
    out = np.empty((len(games), *shape), dtype)
    kernels.write_observations(pool, game.rules, view, records, observers, games, out, masks, *info)
    return out
