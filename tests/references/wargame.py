"""The wargame and the planner's T, slow and obvious, read from a position's text alone."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction

COVER = {".": 0, "f": 3, "t": 2}
STEPS = [(0, 1), (1, 0), (0, -1), (-1, 0)]


@dataclass(frozen=True)
class Unit:
    side: int
    kind: object
    cell: tuple
    health: int


def gap(first, second):
    return abs(first[0] - second[0]) + abs(first[1] - second[1])


def reaches(unit, other):
    return unit.kind.min_range <= gap(unit.cell, other.cell) <= unit.kind.max_range


class Field:
    """The ground. Its methods take `units`, a dict of the living by label, and change nothing."""

    def __init__(self, ground):
        self.ground = ground

    def walks(self, units, label):
        """Every path that a unit can afford and may stop on, as a tuple of cells."""
        unit = units[label]
        others = {other.cell: other.side for name, other in units.items() if name != label}

        def extend(path, left):
            if path[-1] not in others:
                yield path
            for down, right in STEPS:
                cell = (path[-1][0] + down, path[-1][1] + right)
                ground = self.ground.get(cell, "~")
                cost = 2 if ground == "f" else 1
                if ground != "~" and cost <= left and others.get(cell, unit.side) == unit.side:
                    yield from extend((*path, cell), left - cost)

        return extend((unit.cell,), unit.kind.movement)

    def destinations(self, units, label):
        return sorted({path[-1] for path in self.walks(units, label)})

    def moved(self, units, label, cell):
        return units | {label: replace(units[label], cell=cell)}

    def targets(self, units, label):
        unit = units[label]
        return [name for name, foe in units.items() if foe.side != unit.side and reaches(unit, foe)]

    def struck(self, striker, victim):
        protection = victim.kind.defence + COVER[self.ground[victim.cell]]
        loss = Fraction(striker.kind.attack * striker.health, protection).__ceil__()
        return replace(victim, health=max(0, victim.health - loss))

    def fought(self, units, label, target):
        unit, foe = units[label], self.struck(units[label], units[target])
        if foe.health and reaches(foe, unit):
            unit = self.struck(foe, unit)
        return {name: u for name, u in (units | {label: unit, target: foe}).items() if u.health}

    def outcomes(self, units, label, only=None):
        """The units after each plan, by (destination, target); `only` limits the target."""
        found = {}
        for cell in self.destinations(units, label):
            found[cell, None] = there = self.moved(units, label, cell)
            for target in self.targets(there, label):
                if only in (None, target):
                    found[cell, units[target].cell] = self.fought(there, label, target)
        return found

    def worths(self, units, label, depth, model):
        """T of each of a unit's plans, exactly."""
        side = units[label].side

        def payoff(before, after):
            return balance(after, side) - balance(before, side)

        def exchange(now, foe, plies, replying):
            if plies == 0 or foe not in now or not (replying or label in now):
                return 0
            results = self.outcomes(now, foe) if replying else self.outcomes(now, label, foe)
            results = list(results.values())
            if replying and model == "greedy":
                least = min(payoff(now, each) for each in results)
                results = [each for each in results if payoff(now, each) == least]
            values = [payoff(now, r) + exchange(r, foe, plies - 1, not replying) for r in results]
            if not replying:
                return max(values)
            return min(values) if model == "minimax" else Fraction(sum(values), len(values))

        foes = [name for name, unit in units.items() if unit.side != side]
        return {
            plan: payoff(units, after) + sum(exchange(after, foe, depth - 1, True) for foe in foes)
            for plan, after in self.outcomes(units, label).items()
        }


def balance(units, side):
    return sum(unit.health if unit.side == side else -unit.health for unit in units.values())


class Battle:
    """A game in progress."""

    def __init__(self, state):
        lines, self.turns = state.to_text().splitlines(), state.game.setting.turns
        fields = dict(line.split(": ") for line in lines if ":" in line)
        rows = [line.split() for line in lines if ":" not in line]
        cells = {(r, c): word for r, row in enumerate(rows) for c, word in enumerate(row)}
        self.field = Field({cell: word[0] for cell, word in cells.items()})
        self.units, places = {}, {word[1:]: cell for cell, word in cells.items()}
        for label in filter(re.compile(r"[xo]\d+").fullmatch, fields):
            name, health = fields[label].split()
            kind = state.game.setting.types[name]
            self.units[label] = Unit("xo".index(label[0]), kind, places[label], int(health))
        self.order, self.turn = list(self.units), int(fields["turn"])
        self.points = [int(fields["blue points"]), int(fields["orange points"])]
        self.actor, self.attacking = fields.get("unit"), fields.get("phase") == "attack"
        self.end = self.score = None

    def legal_cells(self):
        if not self.attacking:
            return self.field.destinations(self.units, self.actor)
        labels = [self.actor, *self.field.targets(self.units, self.actor)]
        return sorted(self.units[label].cell for label in labels)

    def play(self, cell):
        """Returns the enemy's loss minus the mover's."""
        before, side = self.units, self.units[self.actor].side
        if self.attacking:
            (label,) = [name for name, unit in before.items() if unit.cell == cell]
            if label != self.actor:
                self.units = self.field.fought(before, self.actor, label)
            self.attacking = False
        else:
            self.units = self.field.moved(before, self.actor, cell)
            self.attacking = bool(self.field.targets(self.units, self.actor))
        for label, unit in before.items():
            left = self.units[label].health if label in self.units else 0
            self.points[1 - unit.side] += unit.health - left
        if not self.attacking:
            self._pass_on()
        return balance(self.units, side) - balance(before, side)

    def _pass_on(self):
        sides = {unit.side for unit in self.units.values()}
        later = [x for x in self.order[self.order.index(self.actor) + 1 :] if x in self.units]
        if len(sides) == 1:
            self.end, self.score = "destroyed", 1 if 0 in sides else -1
        elif later:
            self.actor = later[0]
        else:
            for unit in self.units.values():
                self.points[unit.side] += 2 * (self.field.ground[unit.cell] == "t")
            if self.turn == self.turns:
                blue, orange = self.points
                self.end, self.score = "turn_limit", (blue > orange) - (blue < orange)
            else:
                self.turn, self.actor = self.turn + 1, next(iter(self.units))
