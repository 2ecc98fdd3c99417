"""A person's games, with hints and undo: what the terminal, window and browser share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...common.errors import UsageError
from ...common.paths import short_names
from ...envs.core.game import Game, picture_of
from ...envs.registry import GAMES
from ...envs.rendering.drawing import Place
from ...envs.rendering.picture import Scene, player_names
from ...envs.task import Task
from ...evaluation.replays.format import ReplayFolder
from ...evaluation.replays.live_game import LiveGame
from ...policies.policy import Policy
from ...policies.registry import declared_for

PERSON = "human"
REPLY_SECONDS = 0.35  # for which a position stays in view before a policy moves on


def hint_policy_spec(game: str) -> str | None:
    """The usual opponent and source of hints: the game's `HINT_POLICY`, or a search."""
    search = "mcts" if GAMES[game].players == 2 else None
    return declared_for(game, "HINT_POLICY") or search


def name_players(game: Game, names: Sequence[str]) -> list[str]:
    """A line for each seat."""
    seats = player_names(type(game)) if len(names) > 1 else ("Player",)
    return [f"{seat}: {name}" for seat, name in zip(seats, short_names(names), strict=False)]


@dataclass
class PlaySession:
    live: LiveGame
    names: Sequence[str]
    seats: Sequence[Policy | None]  # prepared; `None` is a person
    hint_policy: Policy | None
    folder: ReplayFolder | None

    def __post_init__(self) -> None:
        self.games: list[dict[str, Any]] = []  # those that have been put away
        self.picture = picture_of(self.live.game)
        self.controls = self.picture.controls(self.live.game)
        self._place: Place | None = None  # of the person's last move
        LiveGame(Task(self.live.game), 0).move(self.live.game.new_state().legal_actions()[0])
        self.live.allows(0)  # these two compile now what the first move would wait for
        self._begin()
        self._begin_turn()

    def _begin(self) -> None:
        self._decisions: list[int] = []  # how many moves had been made before each of a person's
        self._hints = self._undos = 0
        self._is_policy_seated = False  # whether it has seen this line of play so far

    def _begin_turn(self) -> None:
        """The `aim` is the move that a person's pointer and arrows have chosen so far."""
        self.aim: int | None = None
        self._hint: int | None = None
        if self.waits_for_person:
            self.aim = self.controls.first_aim(self.live.state, self._place)

    @property
    def scene(self) -> Scene:
        """Where keys play at once, no aim is marked."""
        return self.live.scene._replace(
            aim=None if self.controls.keys else self.aim, hint=self._hint
        )

    @property
    def is_at_stake(self) -> bool:
        """Whether a new game would end one that the person is in the middle of."""
        return bool(self._decisions) and not self.live.over

    @property
    def status(self) -> str:
        if self.aim is None:
            return "The game is over." if self.live.over else "Thinking..."
        name = self.live.game.action_name
        hint = "" if self._hint is None else f" (hint: {name(self._hint)})"
        return f"Your move{'' if self.controls.keys else f': {name(self.aim)}'}{hint}"

    @property
    def waits_for_policy(self) -> bool:
        return not self.live.over and self.seats[self.live.state.player] is not None

    @property
    def waits_for_person(self) -> bool:
        return not self.live.over and not self.waits_for_policy

    def forecasts(self) -> list[str]:
        state = self.live.state
        legal = state.legal_actions() if self.waits_for_person else []
        return [text for action in legal if (text := self.controls.forecast(state, action))]

    def let_policy_move(self) -> None:
        policy = self.seats[self.live.state.player]
        assert policy is not None
        self.live.move(self.live.ask(policy, is_new=not self._is_policy_seated))
        self._is_policy_seated = True
        self._begin_turn()

    def move(self, action: int) -> None:
        """The person's move. A mistake costs nothing."""
        self._require_turn()
        if not self.live.allows(action):
            why = self.controls.refusal(self.live.state, action)
            name = self.live.game.action_name(action)
            raise UsageError(f"{name} is not allowed{f': {why}' if why else ' here'}")
        self._decisions.append(self.live.moves)
        self._place = self.controls.place(self.live.state, action)
        self.live.move(action)
        self._begin_turn()

    def undo(self) -> None:
        """Take back a person's last move, and the replies to it."""
        if not self._decisions:
            raise UsageError("there is no move of yours to undo")
        self.live.rewind(self._decisions.pop())
        self._undos += 1
        self._is_policy_seated = False
        self._begin_turn()

    def hint(self) -> int:
        self._require_turn()
        if self.hint_policy is None:
            raise UsageError("this game has no policy for hints: name one with --hint")
        self.hint_policy.prepare(self.live.game)  # not sooner, since it may have to compile
        if not self.live.allows(action := self.live.ask(self.hint_policy)):
            raise UsageError(f"the policy for hints chose the illegal action {action}")
        self._hints += 1
        self._hint = action
        self.aim = self.aim if self.controls.keys else action
        return action

    def new_game(self) -> None:
        self.put_away()
        self.live.restart(self.live.seed + 1)
        self._begin_turn()

    def put_away(self) -> None:
        """Note how the game stands, and save it, unless the person never took part."""
        live = self.live
        if self._decisions:
            path = self.folder.save(live.replay(self.names)) if self.folder else None
            counts = {"moves": live.moves, "hints": self._hints, "undos": self._undos}
            outcome = {"seed": live.seed, **live.result._asdict()}
            self.games.append(outcome | counts | {"replay": path})
        self._begin()

    def _require_turn(self) -> None:
        if self.live.over:
            raise UsageError("the game is over")
        if self.waits_for_policy:
            raise UsageError("it is not your move")
