"""The rules of Snake, on a flat grid in which each body cell points to the next toward the head.

Walls are cells too, so a step never needs a bounds check. One column of them serves both sides:

    # # # # #       cell = (row + 1) * stride + column + 1
    # . > v .       stride = width + 1
    # * ^ @ .
    # # # # # #

A step writes the two ends of the snake and nothing between them.
"""

import numpy as np

from ...core.rng import Rng, nth_marked, random_below
from ...core.rules import Record, Rules
from ...jit.compiled import compiled, inline
from ...jit.primitives import LOW_BITS, count_bits, load_word

MIN_SIDE, MAX_SIDE = 4, 64
MAX_CELLS = (MAX_SIDE + 2) * (MAX_SIDE + 1) + 8  # a last wall, and room to read eight at a time

UP, RIGHT, DOWN, LEFT, HEAD, FREE, WALL = range(7)  # what a cell holds; the first four are actions
DIRECTIONS = 4
ROW_STEPS, COLUMN_STEPS = np.array([-1, 0, 1, 0]), np.array([0, 1, 0, -1])
NO_NECK = -1
NOWHERE = 0  # always a wall

WON, HIT_WALL, HIT_BODY, STARVED = 1, 2, 3, -1
ENDS = {WON: "won", HIT_WALL: "hit_wall", HIT_BODY: "hit_body", STARVED: "starved"}

FIELDS = {
    "hunger": np.int64,  # steps since the last food
    "head": np.int16,
    "tail": np.int16,
    "food": np.int16,  # NOWHERE on a full board
    "length": np.int16,
    "to_neck": np.int8,  # the one masked action; NO_NECK at length 1
    "cells": (np.uint8, MAX_CELLS),
}


@inline
def opposite(direction: int) -> int:
    return direction ^ 2


@compiled
class SnakeRules(Rules):
    width: int
    height: int
    start_length: int
    solid_tail: bool
    hunger_limit: int
    view_radius: int  # at least the board's longer side less 1, if nothing is hidden

    @inline
    def cell_count(self) -> int:
        """How much of `cells` this board uses, walls included."""
        return (self.height + 2) * (self.width + 1) + 1

    @inline
    def cell_at(self, row: int, column: int) -> int:
        return (row + 1) * (self.width + 1) + column + 1

    @inline
    def place_of(self, cell: int) -> tuple[int, int]:
        row, column = divmod(np.uint32(cell), np.uint32(self.width + 1))  # quicker than signed
        return int(row) - 1, int(column) - 1

    @inline
    def beside(self, cell: int, direction: int) -> int:
        return cell + ROW_STEPS[direction] * (self.width + 1) + COLUMN_STEPS[direction]

    @inline
    def direction_to(self, cell: int, neighbour: int) -> int:
        if abs(neighbour - cell) == 1:
            return RIGHT if neighbour > cell else LEFT
        return DOWN if neighbour > cell else UP

    @inline
    def is_in_view(self, rows: int, columns: int) -> bool:
        """Whether a cell so many rows and columns from the head can be seen."""
        return max(abs(rows), abs(columns)) <= self.view_radius

    @inline
    def is_open(self, state: Record, cell: int) -> bool:
        """Whether a head that entered `cell` at this step would live."""
        return state.cells[cell] == FREE or (cell == state.tail and not self.solid_tail)

    def start(self, state: Record, rng: Rng) -> None:
        self.clear(state)
        state.head = self.cell_at(self.height // 2, self.width // 2)
        state.tail = state.head - self.start_length + 1
        state.cells[state.tail : state.head] = RIGHT
        state.cells[state.head] = HEAD
        state.length, state.hunger = self.start_length, 0
        state.to_neck = LEFT if self.start_length > 1 else NO_NECK
        self.place_food(state, rng)

    def clear(self, state: Record) -> None:
        state.cells[: self.cell_count()] = WALL
        for row in range(self.height):
            state.cells[self.cell_at(row, 0) : self.cell_at(row, self.width)] = FREE

    @inline
    def allows(self, state: Record, action: int) -> bool:
        return action != state.to_neck

    @inline
    def write_mask(self, state: Record, mask: np.ndarray) -> None:
        for action in range(DIRECTIONS):  # a constant, so that the loop is unrolled
            mask[action] = self.allows(state, action)

    @inline
    def survives(self, state: Record, action: int) -> bool:
        return self.allows(state, action) and self.is_open(state, self.beside(state.head, action))

    @inline
    def play(self, state: Record, action: int, rng: Rng) -> float:
        target = self.beside(state.head, action)
        if not self.is_open(state, target):
            state.end = HIT_WALL if state.cells[target] == WALL else HIT_BODY
            return -1.0
        self.advance(state, action)
        if target != state.food:
            state.hunger += 1
            if state.hunger >= self.hunger_limit:
                state.end = STARVED
            return 0.0
        state.score += 1
        state.hunger = 0
        self.place_food(state, rng)
        return 1.0

    @inline
    def advance(self, state: Record, direction: int) -> None:
        """Move the snake into an open cell. It grows if the food is there."""
        target = self.beside(state.head, direction)
        state.cells[state.head] = direction
        if target == state.food:
            state.length += 1
        else:
            left = state.tail
            state.tail = self.beside(left, state.cells[left])
            state.cells[left] = FREE
        state.head = target
        state.to_neck = opposite(direction) if state.length > 1 else NO_NECK
        state.cells[target] = HEAD

    def place_food(self, state: Record, rng: Rng) -> None:
        free = self.width * self.height - state.length
        if free == 0:
            state.food, state.end = NOWHERE, WON
            return
        skip = random_below(rng, free)
        for first in range(0, self.cell_count(), 8):
            eight = free_among_eight(state, first)
            if skip < count_bits(eight):
                state.food = first + nth_marked(eight, skip)
                return
            skip -= count_bits(eight)


@inline
def free_among_eight(state: Record, first: int) -> int:
    """A byte for each of eight cells, 1 if it is free: only FREE has both bit 0 and bit 2 set."""
    cells = load_word(state.cells, first)
    return cells & (cells >> 2) & LOW_BITS
