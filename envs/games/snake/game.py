"""Snake as a `Game`: its options, and the text of its positions."""

from collections.abc import Mapping
from types import MappingProxyType

import numpy as np

from ....common.errors import UsageError
from ....common.options import option
from ...core.positions import Position, settle_end
from ...core.rectangles import RectangularGame
from ...core.rules import RUNNING, Record, View
from .rules import (
    DIRECTIONS,
    ENDS,
    FIELDS,
    FREE,
    HEAD,
    HIT_BODY,
    HIT_WALL,
    MAX_SIDE,
    MIN_SIDE,
    NO_NECK,
    NOWHERE,
    STARVED,
    WON,
    SnakeRules,
)
from .views import RAW_VIEWS, VIEWS

_SYMBOLS = "^>v<@.*"  # what a cell of the board can hold, in the order of its codes; then the food
_FOOD = _SYMBOLS.index("*")


class Snake(RectangularGame):
    """Steer a snake to the food; it grows with each, until it dies or fills the board."""

    name = "snake"
    chance = True
    rule_options = ("solid_tail",)
    ends = ENDS
    fields = MappingProxyType(FIELDS)
    num_actions = DIRECTIONS
    score_name = "food"
    evaluation_cap = None  # hunger bounds every game
    default_size = 15
    _picture = "gridplay.envs.games.snake.picture:SnakePicture"

    size: int | None = option(None, "both width and height; 15 if not given", MIN_SIDE, MAX_SIDE)
    width: int = option(None, "columns", MIN_SIDE, MAX_SIDE)
    height: int = option(None, "rows", MIN_SIDE, MAX_SIDE)
    start_length: int = option(3, "the first length, at most width // 2 + 1", 1, MAX_SIDE // 2 + 1)
    solid_tail: bool = option(False, "entering the cell that the tail is leaving is fatal")
    hunger_limit: int | None = option(
        None, "truncate after this many steps without food; none is 2 x width x height", 1, 10**15
    )
    view_radius: int | None = option(
        None, "hide the cells that lie more rows or columns than this from the head", 1, MAX_SIDE
    )

    @property
    def views(self) -> Mapping[str, View]:
        return VIEWS if self.view_radius is None else RAW_VIEWS

    def view(self, kind: str) -> View:
        if kind in VIEWS and kind not in self.views:
            raise UsageError(
                f"the observation {kind} describes the whole board, which view_radius hides: "
                "use board, centred or pixels"
            )
        return super().view(kind)

    @property
    def score_range(self) -> tuple[int, int]:
        return 0, self.width * self.height - self.start_length

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start_length > (longest := self.width // 2 + 1):
            raise UsageError(
                f"start_length must be from 1 to {longest} on a board {self.width} wide, "
                f"not {self.start_length}"
            )

    def make_rules(self) -> SnakeRules:
        limit = self.hunger_limit or 2 * self.width * self.height
        radius = self.view_radius or max(self.width, self.height) - 1
        sizes = self.width, self.height, self.start_length
        return SnakeRules(*sizes, self.solid_tail, limit, radius)

    def action_name(self, action: int) -> str:
        return ("up", "right", "down", "left")[action]

    def grid(self, cells: np.ndarray) -> np.ndarray:
        """The `[height, width]` view, without the walls, of an array with an entry a cell."""
        stride = self.width + 1
        return cells[stride : stride * (self.height + 1)].reshape(self.height, stride)[:, 1:]

    def body(self, state: Record) -> list[tuple[int, int]]:
        """The snake's rows and columns, from its tail to its head."""
        rules, cells = self.make_rules(), [int(state.tail)]
        for _ in range(state.length - 1):
            cells.append(int(rules.beside(cells[-1], state.cells[cells[-1]])))
        return list(map(rules.place_of, cells))

    def write_position(self, state: Record, position: Position) -> None:
        cells = state.cells.copy()
        cells[state.food] = _FOOD
        position.fields["hunger"] = str(state.hunger)
        position.rows = ["".join(_SYMBOLS[code] for code in row) for row in self.grid(cells)]

    def read_position(self, position: Position, state: Record) -> None:
        rules, codes = self.make_rules(), position.grid(self.height, self.width, _SYMBOLS)
        if state.score < 0:
            raise UsageError("the score is negative")
        state.hunger = position.number("hunger", 0, rules.hunger_limit, default=0)
        state.length = np.count_nonzero(codes <= HEAD)
        rules.clear(state)
        self.grid(state.cells)[:] = np.where(codes == _FOOD, FREE, codes)
        state.head = _only_cell(rules, codes, HEAD, "head")
        body = _trace_body(rules, state)
        state.tail = body[-1]
        state.to_neck = rules.direction_to(*body[:2]) if len(body) > 1 else NO_NECK
        if state.length == codes.size:
            state.food = NOWHERE
            settle_end(state, WON)
            return
        state.food = _only_cell(rules, codes, _FOOD, "food")
        if state.hunger == rules.hunger_limit:
            settle_end(state, STARVED)
        elif state.end not in (HIT_WALL, HIT_BODY):  # a fatal move leaves the board as it was
            settle_end(state, RUNNING)


def _only_cell(rules: SnakeRules, codes: np.ndarray, code: int, name: str) -> int:
    places = np.argwhere(codes == code)
    if len(places) != 1:
        raise UsageError(f"the board needs one {name} ({_SYMBOLS[code]}), but has {len(places)}")
    return rules.cell_at(*places[0])


def _trace_body(rules: SnakeRules, state: Record) -> list[int]:
    """Follow the arrows backward from the head; they must all lie on that one line."""
    body = [int(state.head)]
    for _ in range(state.length - 1):
        cell = body[-1]
        neighbours = [rules.beside(cell, side) for side in range(DIRECTIONS)]
        behind = [
            other
            for other in neighbours
            if state.cells[other] < HEAD and rules.beside(other, state.cells[other]) == cell
        ]
        if len(behind) != 1:
            row, column = rules.place_of(cell)
            raise UsageError(
                "the arrows must form one line to the head, "
                f"but {len(behind)} point to row {row}, column {column}"
            )
        body += behind
    return body
