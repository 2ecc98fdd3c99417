"""The game contract: a game declares its options, its `Rules` and its `View`s."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from ...common.errors import UsageError, unknown
from ...common.options import Options
from ..jit.primitives import record_dtype
from .pixels import PIXELS, Pixels, can_draw
from .positions import Position
from .rules import FORFEIT, Record, Rules, View


class GameSpec(Options):
    """All of a `Game` that its states and pictures depend on. `Game` adds the making of those."""

    name: ClassVar[str]
    players: ClassVar[int] = 1
    chance: ClassVar[bool] = False  # `play` draws random numbers
    num_outcomes: ClassVar[int] = 0  # of chance after a move, if the rules list them; td needs that
    repeated_turns: ClassVar[bool] = False  # one of two players may move twice in a row
    symmetric: ClassVar[bool] = False  # turning or mirroring the board changes nothing
    ends: ClassVar[Mapping[int, str]]
    info_fields: ClassVar[tuple[str, ...]] = ()  # fields that `info` repeats; they are int64
    score_name: ClassVar[str] = "score"
    rule_options: ClassVar[tuple[str, ...]] = ()  # a position's text may state these
    evaluation_cap: ClassVar[int | None] = 500_000  # steps, for games that can go on for ever
    _picture: ClassVar[str | None] = None  # its "module:Class", imported only to draw
    _record_formats: ClassVar[Mapping[str, str]] = {}  # a `RecordFormat` likewise, by file suffix

    @property
    def fields(self) -> Mapping[str, Any]:
        """The game's own part of a position: a dtype, or `(dtype, shape)`, for each name."""
        raise NotImplementedError

    @property
    def num_actions(self) -> int:
        raise NotImplementedError

    @property
    def views(self) -> Mapping[str, View]:
        """The kinds of observation, `"board"` among them. `"pixels"` are drawn from that one."""
        raise NotImplementedError

    def make_rules(self) -> Rules:
        raise NotImplementedError

    @property
    def forfeit_reward(self) -> float:
        """The reward for an illegal action: that of a death or a loss."""
        return -1.0

    @property
    def score_range(self) -> tuple[float | None, float | None]:
        """The least and the most that a score can be, if known. Intervals stay within it."""
        return (-1, 1) if self.players == 2 else (None, None)

    @property
    def pays_result(self) -> bool:
        """With two players: whether the only reward is the result, at the end."""
        return True

    def stated_rules(self) -> dict[str, Any]:
        """Those of the `rule_options` that a position's text states: all that are unusual."""
        rules = {name: getattr(self, name) for name in self.rule_options}
        return {k: v for k, v in rules.items() if v != self.declared()[k].default}

    def write_position(self, state: Record, position: Position) -> None:
        """Add the game's own fields and rows to the text of a position."""
        for name in self.fields:
            position.fields[name] = " ".join(map(str, np.ravel(state[name])))

    def read_position(self, position: Position, state: Record) -> None:
        """Undo `write_position` into a zeroed record whose common fields are already read.

        Compiled code trusts a record, so an override refuses whatever is impossible.
        """
        for name in self.fields:
            state[name] = position.array(name, self.dtype[name])

    def draw(self, state: Record) -> np.ndarray:
        """An RGB picture, `[height, width, 3]`, of one size for every position."""
        raise NotImplementedError

    def action_name(self, action: int) -> str:
        return str(action)

    def outcome_name(self, outcome: int) -> str:
        """Of one of chance's `num_outcomes`, as a search's tree shows it."""
        return f"outcome {outcome}"

    def plane_label(self, plane: int) -> str | None:
        """What a picture writes in the cells of a `"board"` plane; `""` leaves them empty.

        With `None`, the first two planes are drawn as pieces, and the others by their numbers.
        """
        return None

    def action_cell(self, action: int) -> tuple[int, int] | None:
        """The row and column that an action points at in the `"board"` planes, if it has one."""
        return None

    def _numeric_opening(self, line: str) -> list[int] | None:
        """The actions of an opening that is all numbers, if the game has a notation for such."""
        return None

    def action_places(self) -> np.ndarray:
        """For each action, its row, its column, and how many earlier actions share that cell.

        Empty unless every action has a cell.
        """
        places, earlier = [], Counter[tuple[int, int]]()
        for action in range(self.num_actions):
            if (cell := self.action_cell(action)) is None:
                return np.zeros((0, 3), np.int64)
            places.append((*cell, earlier[cell]))
            earlier[cell] += 1
        return np.array(places, np.int64)

    @cached_property
    def rules(self) -> Rules:
        return self.make_rules()

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        common = dict.fromkeys(("player", "end", "score"), np.int64)
        for name in self.fields:
            if name in common or hasattr(np.record, name):
                raise UsageError(f"{self.name} cannot have a field named {name!r}: it is taken")
        for name in set(self.info_fields) - {*common, *self.fields}:
            raise unknown(f"{self.name} field", name, self.fields)
        return record_dtype({**common, **self.fields, **dict.fromkeys(self.info_fields, np.int64)})

    @cached_property
    def end_names(self) -> dict[int, str]:
        return {**self.ends, FORFEIT: "forfeit"}

    @cached_property
    def observation_spaces(self) -> dict[str, spaces.Space[Any]]:
        own = {kind: view.space(self) for kind, view in self.views.items()}
        is_drawn = PIXELS not in own and can_draw(own.get("board"))
        return own | ({PIXELS: self._pixels.space(self)} if is_drawn else {})

    def view(self, kind: str) -> View:
        if kind in (views := self.views):
            return views[kind]
        if kind != PIXELS:
            raise unknown(f"{self.name} observation", kind, self.observation_spaces)
        if not can_draw(board := self.view("board").space(self)):
            raise UsageError(f"pixels need a bounded board of up to three axes, not {board}")
        return self._pixels

    @cached_property
    def _pixels(self) -> Pixels:
        board = self.view("board")
        return Pixels(board, board.space(self), board.sprites(self))

    def layout(self, kind: str) -> tuple[View, tuple[int, ...], Any]:
        """The view, shape and dtype of one observation. Every step asks, so they are kept."""
        if kind not in self._layouts:
            view = self.view(kind)
            space = view.space(self)  # its own: users may change `observation_spaces`
            self._layouts[kind] = view, space.shape or (), space.dtype
        return self._layouts[kind]

    @cached_property
    def _layouts(self) -> dict[str, tuple[View, tuple[int, ...], Any]]:
        return {}
