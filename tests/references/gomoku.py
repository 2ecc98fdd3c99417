"""Gomoku's rules, slowly and obviously."""

from contextlib import contextmanager
from itertools import count, takewhile

DIRECTIONS = [(0, 1), (1, 0), (1, 1), (1, -1)]


def along(cell, way, steps):
    return cell[0] + steps * way[0], cell[1] + steps * way[1]


class Reference:
    def __init__(self, width=15, height=15, connect=5, rule="freestyle", skills=False):
        self.connect, self.rule = connect, rule
        self.cells = [(row, column) for row in range(height) for column in range(width)]
        self.stones, self.blocks, self.skills = {}, {}, {0, 1} if skills else set()
        self.player, self.winner = 0, None

    @property
    def over(self):
        return self.winner is not None or len(self.stones) == len(self.cells)

    def legal_actions(self):
        taken = {*self.stones, *self.blocks.values()}
        free = [index for index, cell in enumerate(self.cells) if cell not in taken]
        if self.rule == "renju" and self.player == 0:
            free = [index for index in free if not self.is_forbidden(self.cells[index])]
        if self.player in self.skills and len(self.cells) - len(self.stones) >= 3:
            free += [len(self.cells) + index for index in free]
        return [] if self.over else free

    def play(self, action):
        cell = self.cells[action % len(self.cells)]
        if action >= len(self.cells):
            self.skills.remove(self.player)
            self.blocks[self.player] = cell
            return
        self.stones[cell] = self.player
        if self.wins(self.player, cell):
            self.winner = self.player
        self.player = 1 - self.player
        self.blocks.pop(self.player, None)

    def run(self, player, cell, way):
        """The steps from `cell` of the run that a stone there would be, or is, part of."""

        def beyond(sign):
            ray = (along(cell, way, sign * step) for step in count(1))
            return len(list(takewhile(lambda other: self.stones.get(other) == player, ray)))

        return range(-beyond(-1), beyond(1) + 1)

    def wins(self, player, cell):
        runs = [len(self.run(player, cell, way)) for way in DIRECTIONS]
        exact = self.rule == "exact" or (self.rule == "renju" and player == 0)
        return self.connect in runs if exact else max(runs) >= self.connect

    def is_forbidden(self, cell):
        """Renju's rules for Black, as the federation words them."""
        if self.wins(0, cell):
            return False
        with self.trying(cell):
            overline = any(len(self.run(0, cell, way)) > 5 for way in DIRECTIONS)
            if overline or sum(len(self.fours(cell, way)) for way in DIRECTIONS) > 1:
                return True
            threes = [ends for way in DIRECTIONS if (ends := self.straight_fours(cell, way))]
            return len(threes) > 1 and sum(any(map(self.is_fair, ends)) for ends in threes) > 1

    def is_fair(self, cell):
        return not self.wins(0, cell) and not self.is_forbidden(cell)

    def grown(self, cell, way, length):
        """Each empty cell that would make Black's run through `cell` so long, and that run."""
        for step in range(-4, 5):
            if self.is_empty(other := along(cell, way, step)):
                with self.trying(other):
                    run = self.run(0, cell, way)
                if len(run) == length and step in run:
                    yield other, frozenset(run) - {step}

    def fours(self, cell, way):
        return {stones for _, stones in self.grown(cell, way, 5)}

    def straight_fours(self, cell, way):
        """The cells on which a three becomes one."""
        found = []
        for other, _ in self.grown(cell, way, 4):
            with self.trying(other):
                if len(list(self.grown(cell, way, 5))) == 2:
                    found.append(other)
        return found

    def is_empty(self, cell):
        return cell not in self.stones and all(0 <= cell[i] <= self.cells[-1][i] for i in (0, 1))

    @contextmanager
    def trying(self, cell):
        self.stones[cell] = 0
        yield
        del self.stones[cell]

    def planes(self, observer):
        """All six, each flat."""
        pair = (observer, 1 - observer)
        return [
            *([self.stones.get(cell) == player for cell in self.cells] for player in pair),
            *([self.blocks.get(player) == cell for cell in self.cells] for player in pair),
            *([player in self.skills] * len(self.cells) for player in pair),
        ]
