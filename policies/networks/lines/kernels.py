"""The arithmetic on one board's live cells, which a search and torch's autograd share.

Arrays are flat, with a row of `width` floats for each live cell, or in a table for each pattern.
`width` is a multiple of `VECTOR`. `board` is working memory with a vector for each spot, which
must be zero and is left so.
"""

from typing import Any

import numpy as np

from ....envs.jit.compiled import inline, jitable
from ....envs.jit.lanes import VECTOR, Vector, load, maximum, repeated, store
from .patterns import REACH, Grid


@inline
def _line_sum(board: np.ndarray, spot: int, step: int) -> Vector:
    total = load(board, VECTOR * (spot + step)) + load(board, VECTOR * (spot - step))
    for far in range(2, REACH + 1):
        ahead, behind = VECTOR * (spot + far * step), VECTOR * (spot - far * step)
        total += load(board, ahead) + load(board, behind)
    return total


@inline
def _spot(grid: Grid, cells: np.ndarray, place: int) -> Any:
    return grid.spots[np.uint64(cells[place])]


@inline
def _lay_out(
    grid: Grid, cells: np.ndarray, rows: np.ndarray, width: int, board: np.ndarray
) -> None:
    for place in range(len(cells)):
        store(board, VECTOR * _spot(grid, cells, place), load(rows, place * width))


@inline
def _wipe(grid: Grid, cells: np.ndarray, board: np.ndarray) -> None:
    for place in range(len(cells)):
        store(board, VECTOR * _spot(grid, cells, place), repeated(0))


@jitable
def gather(
    grid: Grid,
    cells: np.ndarray,
    patterns: np.ndarray,
    gates: np.ndarray,
    features: np.ndarray,
    width: int,
    board: np.ndarray,
    messages: np.ndarray,
) -> None:
    """messages[cell] = the sum over its lines of gates[pattern] * (the features within reach)."""
    for lane in range(0, width, VECTOR):
        _lay_out(grid, cells, features[lane:], width, board)
        for place in range(len(cells)):
            spot, total = _spot(grid, cells, place), repeated(0)
            for way in range(4):
                gate = load(gates, patterns[4 * place + way] * width + lane)
                total += gate * _line_sum(board, spot, grid.steps[way])
            store(messages, place * width + lane, total)
    _wipe(grid, cells, board)


@jitable
def gather_backward(
    grid: Grid,
    cells: np.ndarray,
    patterns: np.ndarray,
    gates: np.ndarray,
    features: np.ndarray,
    width: int,
    board: np.ndarray,
    gradients: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """From the messages' gradient, add to those of the gates and of the features."""
    of_messages, of_gates, of_features = gradients
    for lane in range(0, width, VECTOR):
        _lay_out(grid, cells, features[lane:], width, board)
        for place in range(len(cells)):
            spot, gradient = _spot(grid, cells, place), load(of_messages, place * width + lane)
            for way in range(4):
                row = patterns[4 * place + way] * width + lane
                heard = _line_sum(board, spot, grid.steps[way])
                store(of_gates, row, load(of_gates, row) + gradient * heard)
        for way in range(4):  # a cell is heard by just those cells that it hears
            for place in range(len(cells)):
                gate = load(gates, patterns[4 * place + way] * width + lane)
                gated = gate * load(of_messages, place * width + lane)
                store(board, VECTOR * _spot(grid, cells, place), gated)
            for place in range(len(cells)):
                row = place * width + lane
                heard = _line_sum(board, _spot(grid, cells, place), grid.steps[way])
                store(of_features, row, load(of_features, row) + heard)
    _wipe(grid, cells, board)


@jitable
def pool(features: np.ndarray, count: int, width: int, summary: np.ndarray) -> None:
    """The sums of `count` rows, and then their maxima. No feature is negative."""
    for lane in range(0, width, VECTOR):
        sums = maxima = repeated(0)
        for place in range(count):
            row = load(features, place * width + lane)
            sums, maxima = sums + row, maximum(maxima, row)
        store(summary, lane, sums)
        store(summary, width + lane, maxima)
