"""A slow prover of wins at freestyle five in a row, which shares nothing with the expert.

The defender tries every empty cell, unless it must stop five. Sets of cells are bits.
"""

from references.gomoku import DIRECTIONS

SIZE = 15
WINDOWS = [
    sum(1 << (row + step * down) * SIZE + column + step * right for step in range(5))
    for row in range(SIZE)
    for column in range(SIZE)
    for down, right in DIRECTIONS
    if row + 4 * down < SIZE and 0 <= column + 4 * right < SIZE
]
THROUGH = [[window for window in WINDOWS if window >> cell & 1] for cell in range(SIZE * SIZE)]


class Position:
    """Each side has its stones, and what every window with two or more of them still lacks."""

    def __init__(self, mover=(0, ()), other=(0, ())):
        self.mover, self.other = mover, other

    def play(self, cell):
        (own, own_needs), (other, other_needs), bit = self.mover, self.other, 1 << cell
        own |= bit
        grown = [w & ~own for w in THROUGH[cell] if not w & other and (w & own).bit_count() > 1]
        return Position(
            (other, [need for need in other_needs if not need & bit]),
            (own, [need for need in own_needs if not need & bit] + grown),
        )

    def empty(self):
        return [
            cell for cell in range(SIZE * SIZE) if not (self.mover[0] | self.other[0]) >> cell & 1
        ]


def cells(side, most):
    """The empty cells of a side's windows that lack at most so many stones."""
    bits, found = 0, []
    for need in side[1]:
        if need.bit_count() <= most:
            bits |= need
    while bits:
        found.append(bits.bit_length() - 1)
        bits ^= 1 << found[-1]
    return found


def wins(position, plies, favourites):
    """Whether the mover makes five within `plies`. `favourites` only orders the moves."""
    if cells(position.mover, 1):
        return True
    if plies < 3:
        return False
    moves = cells(position.other, 1) or cells(position.mover, 2 if plies < 5 else 3)
    for move in sorted(moves, key=lambda move: -favourites.get((plies, move), 0)):
        if loses(position.play(move), plies - 1, favourites):
            favourites[plies, move] = favourites.get((plies, move), 0) + 1
            return True
    return False


def loses(position, plies, favourites):
    """Whether the mover's opponent makes five within `plies`, whatever the mover does."""
    if cells(position.mover, 1):
        return False
    forced = cells(position.other, 1)
    likely = forced[:1] or cells(position.other, 2)
    return all(wins(position.play(move), plies - 1, favourites) for move in likely) and (
        bool(forced) or all(wins(position.play(m), plies - 1, favourites) for m in position.empty())
    )


def wins_by_fours(position, fours, failed):
    """Whether the mover makes five after at most so many fours, trying every one."""
    if cells(position.mover, 1):
        return True
    if fours == 0 or (key := (position.mover[0], position.other[0])) in failed:
        return False
    for move in cells(position.mover, 2):
        after = position.play(move)
        fives = cells(after.other, 1)
        if not cells(after.mover, 1) and wins_by_fours(after.play(fives[0]), fours - 1, failed):
            return True
    failed.add(key)
    return False
