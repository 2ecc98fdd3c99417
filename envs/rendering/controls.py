"""How a person learns a game and gives a move. The defaults suit any game."""

import inspect
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar

from ..core.spec import GameSpec
from ..core.state import State
from .drawing import Cell, Place

POINT, CLICK = "point", "click"
ARROWS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
_SIDEWAYS = 3  # how much further a step across an arrow's direction counts than one along it


def actions_by_name(game: GameSpec) -> dict[str, int]:
    """Every action under its number and its name, as `plain_name` gives them."""
    actions = range(game.num_actions)
    names = {plain_name(game.action_name(action)): action for action in actions}
    return {str(action): action for action in actions} | names


def plain_name(text: str) -> str:
    return "".join(text.lower().split())


class Controls:
    """The *aim* is a legal action that pointer and arrows move about, until it is played.

    Actions at one place are *variants*, such as a piece's turns; moving the aim keeps its variant.
    """

    help: ClassVar[str] = "Point or use the arrows to choose; click or Space plays."
    typing: ClassVar[str] = "Type a move"
    keys: Mapping[str, int] = MappingProxyType({})  # that play an action at once, pressed or typed
    other_keys: ClassVar[tuple[str, ...]] = ()  # that `steer` knows, beside the arrows and R
    waits_for_clock: ClassVar = True  # if the game drifts: a key takes effect at the next tick
    synonyms: ClassVar[Mapping[str, str]] = {}  # keys that stand for others
    reach: ClassVar[float] = 0.5  # how many rows or columns the pointer may miss a move by
    buttons: ClassVar[Mapping[str, str]] = {}  # for a screen without keys: each label's key

    def __init__(self, game: Any) -> None:
        self.game = game

    @property
    def known_keys(self) -> list[str]:
        own = self.keys or (*ARROWS, "r", *self.other_keys)
        return [*own, *self.synonyms, "space"]

    @property
    def repeating_keys(self) -> list[str]:
        """Those that may be held down: the arrows, unless each press would place a piece."""
        are_moves = self.keys and self.waits_for_clock
        return [] if are_moves else [key for key in ARROWS if key not in self.synonyms]

    @property
    def pause_key(self) -> str:
        return "p" if "space" in self.keys else "space"

    def rules(self) -> list[str]:
        """In brief, a paragraph each. By default, the game's docstring."""
        text = inspect.cleandoc(type(self.game).__doc__ or "")
        is_signature = text.startswith(f"{type(self.game).__name__}(")  # which a dataclass gets
        return [] if is_signature else [" ".join(part.split()) for part in text.split("\n\n")]

    def refusal(self, state: State, action: int) -> str:
        """Why an action is illegal, if the game can say."""
        return ""

    def forecast(self, state: State, action: int) -> str:
        """What a player should know before making a legal move, if anything."""
        return ""

    def place(self, state: State, action: int) -> Place | None:
        return self.game.action_cell(action)

    def variant(self, action: int) -> int:
        return self._variants[action]

    def drift(self, state: State) -> int | None:
        """In a game that can run by the clock, the move that is made when none is given."""
        return None

    def first_aim(self, state: State, earlier: Place | None) -> int:
        """As near as can be to where the aim was before the last move, or else to the middle."""
        places = self._places(state, min(map(self.variant, state.legal_actions())))
        if not places:
            return state.legal_actions()[0]
        rows, columns = zip(*places.values(), strict=True)
        return _nearest(places, earlier or (sum(rows) / len(rows), sum(columns) / len(columns)))

    def point(self, state: State, aim: int, pointer: Place) -> int | None:
        """The legal move under the pointer. Where moves have no places, that is the aim."""
        places = self._places(state, self.variant(aim))
        return self._under(pointer, places) if places else aim

    def click(self, state: State, aim: int, pointer: Place) -> int | None:
        """As `point`; failing that, an illegal move, so that the player can be told why."""
        if (action := self.point(state, aim, pointer)) is not None:
            return action
        return self._under(pointer, self._places(state, self.variant(aim), only_legal=False))

    def steer(self, state: State, aim: int, key: str) -> int:
        """The aim after a key: an arrow, `r` for the next variant, or `tab` for the next move."""
        legal, here = state.legal_actions(), self.place(state, aim)
        if key == "tab" or (here is None and key in ARROWS):
            return _following(legal, aim, -1 if key in ("left", "up") else 1)
        if here is not None and key == "r":
            following = _following(map(self.variant, legal), self.variant(aim), 1)
            return _nearest(self._places(state, following) or {aim: here}, here)
        if here is None or key not in ARROWS:
            return aim
        (down, right), costs = ARROWS[key], {}
        for action, (row, column) in self._places(state, self.variant(aim)).items():
            row, column = row - here[0], column - here[1]
            if (along := row * down + column * right) > 0:
                costs[action] = along + _SIDEWAYS * abs(row * right + column * down)
        return min(costs, key=costs.__getitem__, default=aim)

    def meant(self, state: State, aim: int, key: str, pointer: Place | None) -> int | None:
        """The action for a key, or for `POINT` or `CLICK` with a pointer."""
        if key in self.keys:
            return self.keys[key]
        if key == "space":
            return aim
        if pointer is not None:
            return (self.click if key == CLICK else self.point)(state, aim, pointer)
        return None if self.keys else self.steer(state, aim, key)

    def plays(self, key: str) -> bool:
        """Whether the action that is `meant` is played, and not just aimed at."""
        return key in (CLICK, "space", *self.keys)

    def _under(self, pointer: Place, places: Mapping[int, Place]) -> int | None:
        if self._is_one_row:
            pointer = next(iter(places.values()))[0], pointer[1]
        action = _nearest(places, pointer)
        away = max(abs(a - b) for a, b in zip(places[action], pointer, strict=True))
        return action if away <= self.reach else None

    def _places(self, state: State, variant: int, only_legal: bool = True) -> dict[int, Place]:
        """Where each action of a variant points."""
        actions = state.legal_actions() if only_legal else range(self.game.num_actions)
        actions = [action for action in actions if self.variant(action) == variant]
        return {action: place for action in actions if (place := self.place(state, action))}

    @cached_property
    def _variants(self) -> list[int]:
        seen, variants = Counter[Cell | None](), []
        for cell in map(self.game.action_cell, range(self.game.num_actions)):
            variants.append(seen[cell])
            seen[cell] += cell is not None
        return variants

    @cached_property
    def _is_one_row(self) -> bool:
        """Whether moves choose a column, so that the pointer's height does not matter."""
        cells = map(self.game.action_cell, range(self.game.num_actions))
        return len({cell[0] for cell in cells if cell}) == 1


class ArrowControls(Controls):
    """For a game whose actions are named after the arrows."""

    help = "Press an arrow, or swipe."
    buttons: ClassVar = {"Left": "left", "Up": "up", "Down": "down", "Right": "right"}

    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self.keys = {key: action for key, action in actions_by_name(game).items() if key in ARROWS}

    def point(self, state: State, aim: int, pointer: Place) -> None:
        """The pointer has no say."""

    def click(self, state: State, aim: int, pointer: Place) -> None:
        """Nor has a click."""

    def plays(self, key: str) -> bool:
        return key in self.keys


def _following(numbers: Iterable[int], number: int, step: int) -> int:
    """The next one up or down, going round. `number` may be a hint that the mask leaves out."""
    ring = sorted({*numbers, number})
    return ring[(ring.index(number) + step) % len(ring)]


def _nearest(places: Mapping[int, Place], target: Place) -> int:
    return min(places, key=lambda action: math.dist(places[action], target))
