"""Gomoku's rules, slowly and obviously."""

from itertools import count, takewhile

DIRECTIONS = [(0, 1), (1, 0), (1, 1), (1, -1)]


class Reference:
    def __init__(self, width=15, height=15, connect=5, rule="freestyle", skills=False):
        self.connect, self.exact = connect, rule == "exact"
        self.cells = [(row, column) for row in range(height) for column in range(width)]
        self.stones, self.blocks, self.skills = {}, {}, {0, 1} if skills else set()
        self.player, self.winner = 0, None

    @property
    def over(self):
        return self.winner is not None or len(self.stones) == len(self.cells)

    def legal_actions(self):
        taken = {*self.stones, *self.blocks.values()}
        free = [index for index, cell in enumerate(self.cells) if cell not in taken]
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

    def wins(self, player, cell):
        """Whether a stone on `cell` would be, or is, part of a winning run."""

        def beyond(down, right):
            ray = ((cell[0] + step * down, cell[1] + step * right) for step in count(1))
            return len(list(takewhile(lambda other: self.stones.get(other) == player, ray)))

        runs = [1 + beyond(down, right) + beyond(-down, -right) for down, right in DIRECTIONS]
        return self.connect in runs if self.exact else max(runs) >= self.connect

    def planes(self, observer):
        """All six, each flat."""
        pair = (observer, 1 - observer)
        return [
            *([self.stones.get(cell) == player for cell in self.cells] for player in pair),
            *([self.blocks.get(player) == cell for cell in self.cells] for player in pair),
            *([player in self.skills] * len(self.cells) for player in pair),
        ]
