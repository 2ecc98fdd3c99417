"""The picture of a wargame position: labelled counters on a lettered map, with a legend."""

from functools import lru_cache
from itertools import zip_longest

from ...core.positions import cell_name
from ...core.rules import RUNNING, Record
from ...core.state import State
from ...rendering import colours
from ...rendering.colours import PLAYER_COLOURS
from ...rendering.controls import Controls
from ...rendering.drawing import Canvas, Cell, Place, Shape, Symbol
from ...rendering.picture import PIECES, Move, Picture, Scene
from . import artwork
from .board import FOREST_COVER, TOWN_COVER, cover, side_of, slot_at
from .combat import combat
from .game import Wargame
from .notation import ground_at, living
from .rules import TOWN_POINTS
from .scenario import FOREST, PLAIN, TOWN, WATER

_MIN_COLUMNS = 8  # room for the legend and the captions
_INKS = {PLAIN: colours.MUTED, FOREST: colours.GREEN, TOWN: colours.YELLOW, WATER: colours.BLUE}


class WargameControls(Controls):
    help = (
        "Click a dot to move and an enemy in the sights to attack; "
        "the unit itself stays or holds fire. Or use the arrows and Space."
    )
    typing = "Type a cell marked * to move or attack; the unit's own stays or holds fire"

    def rules(self) -> list[str]:
        setting = self.game.setting
        kinds = (
            f"{name.capitalize()} has attack {kind.attack} and defence {kind.defence}, moves "
            f"{kind.movement}, and strikes {kind.min_range}"
            + f" to {kind.max_range}" * (kind.max_range > kind.min_range)
            + " away."
            for name, kind in setting.types.items()
        )
        return [
            "Each of your units in turn moves, and may then attack.",
            *kinds,
            "An attack costs the target your attack x your health / (its defence + its cover), "
            "rounded up. What is left of it strikes back, if you are in its range.",
            f"Forest takes two steps to enter and gives {FOREST_COVER} cover; "
            f"a town gives {TOWN_COVER}. No unit crosses water or an enemy.",
            f"Each health that the enemy loses earns a point, and each unit in a town "
            f"{TOWN_POINTS} a turn. Destroy the enemy, or lead after {setting.turns} turns.",
        ]

    def refusal(self, state: State, action: int) -> str:
        record, cell = state.record, self.game.action_cell(action)
        unit, kind = record.units[record.actor], _kind(self.game, record, record.actor)
        is_enemy = slot_at(record, 1 - state.player, *cell) >= 0
        if record.attacking and is_enemy:
            return f"that enemy is out of the {kind}'s range"
        if record.attacking:
            return "choose an enemy in range, or the unit's own cell to hold fire"
        if is_enemy:
            return "first move, or choose the unit's own cell to stay; then attack"
        if slot_at(record, state.player, *cell) >= 0:
            return f"a unit stands there, and this is the {kind}'s turn"
        if ground_at(record, *cell) == WATER:
            return "no unit enters water"
        return f"the {kind} cannot get there in {unit.movement} steps; forest takes two"

    def forecast(self, state: State, action: int) -> str:
        record, cell = state.record, self.game.action_cell(action)
        if not record.attacking or cell == _cell_of(record, record.actor):
            return ""
        target, dealt, taken = _losses(record, cell)
        own, other = (record.units[slot].health for slot in (record.actor, target))
        losses = f"deals {dealt} of its {other}, and takes {taken} of your {own}"
        attack, defence = record.units[record.actor].attack, record.units[target].defence
        blow = (
            f"attack {attack} x health {own} / (defence {defence} + cover {cover(record, *cell)})"
        )
        return (
            f"Attacking the {_unit_name(self.game, record, target)} {losses}. Your blow is {blow}"
        )

    def first_aim(self, state: State, earlier: Place | None) -> int:
        return super().first_aim(state, _cell_of(state.record, state.record.actor))


class WargamePicture(Picture):
    controls = WargameControls
    cell = 40
    aim_colour = colours.DEEP_RED

    def __init__(self, game: Wargame) -> None:
        super().__init__(game, game.height, game.width)
        legend = 0.9 + 0.5 * -(-len(game.setting.types) // 4)
        self.extent = game.height + legend, max(game.width, _MIN_COLUMNS)
        self._map: tuple[bytes, tuple[str, ...]] = b"", ()

    def backdrop(self, canvas: Canvas) -> None:
        canvas.box((-0.53, -0.53), (self.rows - 0.47, self.columns - 0.47), artwork.GRID)
        artwork.draw_legend(canvas, self.rows + 0.5, list(self.game.setting.types))

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state.record
        canvas.shapes += _map_shapes(self._ground(state))
        if scene.last is not None:
            before = scene.last.before.record
            ends = [_cell_of(before, before.actor), self.game.action_cell(scene.last.action)]
            canvas.line(ends, colours.DEEP_RED if before.attacking else colours.BLACK, 0.06)
        choices = self._choices(state)
        for cell in choices:
            canvas.disc(*cell, PLAYER_COLOURS[state.player], 0.3, colours.BLACK)
        for slot in living(state, 0) + living(state, 1):
            (row, column), side = (cell := _cell_of(state, slot)), side_of(slot)
            if cell in choices and slot == state.actor:
                artwork.draw_counter(canvas, cell, side, colours.WHITE, 1.1)
            elif cell in choices:
                canvas.line([(row - 0.56, column), (row + 0.56, column)], colours.DEEP_RED, 0.14)
                canvas.line([(row, column - 0.56), (row, column + 0.56)], colours.DEEP_RED, 0.14)
            artwork.draw_unit(
                canvas, cell, side, _kind(self.game, state, slot), state.units[slot].health
            )

    def mark_change(self, canvas: Canvas, cell: Cell) -> None:
        canvas.square(*cell, None, 1.04, colours.BLACK)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        units = {_cell_of(state, slot): slot for slot in living(state, 0) + living(state, 1)}
        rows, choices = self._ground(state), self._choices(state)

        def symbol(row: int, column: int) -> Symbol:
            ground, mark = rows[row][column], "*" * ((row, column) in choices)
            if (slot := units.get((row, column))) is None:
                return Symbol(f" {ground}{mark:1}", colours.INK if mark else _INKS[ground])
            letter, colour = PIECES[side_of(slot)]
            return Symbol(f"{ground.strip(PLAIN):1}{letter}{mark:1}", colour)

        return [[symbol(row, column) for column in range(self.columns)] for row in range(self.rows)]

    def aside(self, state: Record) -> list[str]:
        def listed(slot: int) -> str:
            place, health = cell_name(*_cell_of(state, slot)), state.units[slot].health
            return f"{place} {_kind(self.game, state, slot)} {health}"

        pairs = zip_longest(*(map(listed, living(state, side)) for side in range(2)), fillvalue="")
        table = [f"{blue:15} {orange}" for blue, orange in [("X: Blue", "O: Orange"), *pairs]]
        return [*table, "f forest, t town, ~ water"]

    def task(self, state: Record) -> str:
        return f"{self._actor(state)} to {'attack' if state.attacking else 'move'}"

    def note(self, state: Record) -> str:
        blue, orange = state.points
        return (
            f"turn {state.turn} of {self.game.setting.turns}, points: Blue {blue}, Orange {orange}"
        )

    def describe(self, move: Move) -> str:
        before, target = move.before.record, self.game.action_cell(move.action)
        if target == _cell_of(before, before.actor):
            return f"{self._actor(before)} {'holds fire' if before.attacking else 'stays'}"
        if not before.attacking:
            return f"{self._actor(before)} moves to {cell_name(*target)}"
        slot, dealt, taken = _losses(before, target)
        verb = "destroys" if dealt == before.units[slot].health else "attacks"
        losses = f"deals {dealt}, takes {taken}"
        losses += " and is destroyed" * int(taken == before.units[before.actor].health)
        return f"{self._actor(before)} {verb} the {_unit_name(self.game, before, slot)}: {losses}"

    def _actor(self, state: Record) -> str:
        return _unit_name(self.game, state, state.actor)

    def _ground(self, state: Record) -> tuple[str, ...]:
        """The map's rows. They are kept, since a map lasts a whole game."""
        key = state.towns.tobytes() + state.forest.tobytes() + state.land.tobytes()
        if key != self._map[0]:
            columns = range(self.columns)
            rows = ("".join(ground_at(state, r, c) for c in columns) for r in range(self.rows))
            self._map = key, tuple(rows)
        return self._map[1]

    def _choices(self, state: Record) -> list[Cell]:
        rows = state.choices[: self.rows].tolist() if state.end == RUNNING else []
        columns = range(self.columns)
        return [(r, c) for r, bits in enumerate(rows) if bits for c in columns if bits >> c & 1]


@lru_cache(maxsize=4)
def _map_shapes(rows: tuple[str, ...]) -> list[Shape]:
    canvas = Canvas()
    for row, grounds in enumerate(rows):
        for column, ground in enumerate(grounds):
            artwork.draw_ground(canvas, row, column, ground)
    return canvas.shapes


def _cell_of(state: Record, slot: int) -> Cell:
    return int(state.units[slot].row), int(state.units[slot].column)


def _kind(game: Wargame, state: Record, slot: int) -> str:
    return list(game.setting.types)[state.units[slot].kind]


def _unit_name(game: Wargame, state: Record, slot: int) -> str:
    return f"{_kind(game, state, slot)} on {cell_name(*_cell_of(state, slot))}"


def _losses(state: Record, cell: Cell) -> tuple[int, int, int]:
    """For an attack on a cell: the target's slot, its loss, and the attacker's."""
    target = slot_at(state, 1 - state.player, *cell)
    attacker = state.units[state.actor]
    return target, *combat(state, attacker, *_cell_of(state, state.actor), state.units[target])
