"""What compiled code knows of a game: its `Rules` play, and its `View`s observe.

A position is one NumPy record. It has the game's own `fields` and these three:

    player  whose turn it is, from 0
    end     0 while the game runs; else a key of `Game.ends`, positive if the rules
            terminated the game and negative if a limit truncated it
    score   the game's own score; with two players, player 0's result: 1, 0 or -1

The random generator is not part of the record, so no copy of a position can foretell the future.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ...common.errors import RulesError
from ..jit.compiled import Hooks, inline
from ..rendering.sprites import Sprite
from .rng import Rng, random_choice

Record = Any  # one element of an array of `Game.dtype`; its fields are attributes

RUNNING = 0
FORFEIT = 100
STUCK = (
    "the game's rules leave a position with no legal move and no ending: "
    "`play` must set `end` there; `gridplay check` finds such a position"
)


@inline
def utility(state: Record, player: int) -> int:
    """The score as `player` sees it."""
    return state.score if player == 0 else -state.score


class Rules(Hooks):
    """How a game is played. Mark a subclass `@compiled` to run it at full speed."""

    def start(self, state: Record, rng: Rng) -> None:
        """Set every one of the game's own fields for a new game. The common three are 0."""
        raise NotImplementedError

    def allows(self, state: Record, action: int) -> bool:
        """Whether `action`, which is inside the action space, may be played."""
        raise NotImplementedError

    def play(self, state: Record, action: int, rng: Rng) -> float:
        """Play an allowed action in place, and return the mover's reward.

        Keeps `player`, `end` and `score` true. An opponent's reward is its negative.
        """
        raise NotImplementedError

    def to_afterstate(self, state: Record, action: int) -> float:
        """The part of `play` before chance has its say, and its reward. See `Game.num_outcomes`."""
        raise NotImplementedError

    def write_outcomes(self, state: Record, probabilities: np.ndarray) -> None:
        """Write the probability of each outcome of chance in an afterstate into a zeroed array."""
        raise NotImplementedError

    def apply_outcome(self, state: Record, outcome: int) -> float:
        """The rest of `play`, for one possible outcome, and its reward."""
        raise NotImplementedError

    def write_mask(self, state: Record, mask: np.ndarray) -> None:
        """Mark the legal actions of a running game in a zeroed `mask`."""
        for action in range(len(mask)):
            mask[action] = bool(self.allows(state, action))

    def random_action(self, state: Record, rng: Rng, scratch: np.ndarray) -> int:
        """A uniform legal action in a running game. `scratch` is int8, an entry an action."""
        scratch[:] = 0
        self.write_mask(state, scratch)
        action = random_choice(rng, scratch)
        if not scratch[action]:
            raise RulesError(STUCK)
        return action

    def estimate(self, state: Record) -> float:
        """For the searches: how good a running game looks to the player to move, from -1 to 1.

        With one player, it is instead a guess at the discounted reward to come.
        """
        return 0.0


class View(Hooks):
    """One kind of observation."""

    def space(self, game: Any) -> spaces.Space[Any]:
        """A `Box`, `MultiBinary` or `MultiDiscrete`."""
        raise NotImplementedError

    def write(self, rules: Any, state: Record, player: int, out: np.ndarray) -> None:
        """Write what `player` observes into a zeroed `out`."""
        raise NotImplementedError

    def has_row_per_action(self) -> bool:
        """Whether the shape is `[actions, ...]`, with zeros in masked actions' rows.

        One small network can then score every row, on a board of any size.
        """
        return False

    def sprites(self, game: Any) -> list[Sprite]:
        """How `"pixels"` draws the `"board"` planes. With none, each gets a patch of a cell."""
        return []

    def categories(self, game: Any) -> Sequence[int]:
        """If an action's row begins with categories: how many values each has, counted from 0.

        The network then sums an embedding of each. At least one plain number must follow them.
        """
        return ()

    def action_orders(self, game: Any) -> Sequence[Sequence[int]]:
        """For a `MultiDiscrete` view that turns the board, and whose first entry says which way.

        For each value of that entry: what each action becomes on the turned board. The network
        then scores the turned actions, so it learns each situation once.
        """
        return ()

    def turned(self, game: Any, cells: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Where each entry of the flat observation comes from, when cells and actions so move.

        Without it, AlphaZero turns only `"board"`, which is planes of cells.
        """
        raise NotImplementedError


class RowPerAction(View):
    def has_row_per_action(self) -> bool:
        return True
