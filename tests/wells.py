"""What the tests of both modern games of Tetris share."""

import numpy as np

from gridplay.envs.games.tetris.pieces import CELLS, NAMES
from gridplay.envs.games.tetris_modern.moves import piece_placed, placing_actions
from gridplay.envs.games.tetris_modern.placements import unpacked


def board(*rows):
    """These at the bottom of an empty well."""
    return "\n".join(["." * 10] * (20 - len(rows)) + list(rows))


def stack_in(well):
    return {(x, y) for x in range(10) for y in range(40) if well.columns[x] >> y & 1}


def offered(state):
    """For each action that places a piece: its letter, its cells and its spin."""
    record, found = state.record, {}
    for action in placing_actions(record):
        piece, (turns, left, row, spin) = (
            piece_placed(record, action),
            unpacked(int(record.placements[action])),
        )
        cells = np.argwhere(CELLS[4 * piece + turns][::-1]).tolist()
        found[action] = NAMES[piece], frozenset((left + x, row + y) for y, x in cells), spin
    return found
