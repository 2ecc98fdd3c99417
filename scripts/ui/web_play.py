"""A game that is played from a browser: what its inputs do, and the view that it is sent."""

import math
import queue
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from ...common.errors import UsageError, as_usage_error
from ...common.options import Options, option
from ...envs.rendering.controls import CLICK, POINT
from ...evaluation.pages.reels import sketch_json
from .session import REPLY_SECONDS, PlaySession

_LOGGED_MOVES, _MAX_BUTTONS, _MAX_WAITING = 50, 200, 32
_ANSWER_SECONDS = 0.5  # after which a page is sent the view as it is, and asks again
_LONGEST_WAIT = 0.2  # on Windows, Ctrl-C is heard only in between
_TOO_LATE = "that came too late: the position has changed"


class Input(Options):
    """All that a page can say. It names no path and no policy."""

    name: str | None = option(None, "its own, so that it counts once however often it is sent")
    server: str | None = option(None, "the one whose game the page was showing")
    turn: int = option(0, "the position that it was meant for", 0)
    command: Literal["hint", "undo", "new", "quit"] | None = None
    key: str | None = None
    row: float | None = option(None, "of the pointer", -1e4, 1e4)
    column: float | None = option(None, "of the pointer", -1e4, 1e4)
    action: int | None = option(None, "from a button", 0)
    drifts: bool = option(False, "the clock has struck: failing a legal move, go straight on")


class WebPlay:
    """`run` keeps the game in one thread. The server's threads only `submit`, and read `view`."""

    def __init__(self, session: PlaySession) -> None:
        self._session, self._live, self._controls = session, session.live, session.controls
        self._inputs = queue.SimpleQueue[tuple[Input, threading.Event]]()
        self._known, self._lock = OrderedDict[object, threading.Event](), threading.Lock()
        self._log = list[tuple[int, str]]()
        self._server, self._serial, self._turn, self._has_quit = secrets.token_hex(4), 0, 0, False
        self._begin_turn()
        self._publish()

    def submit(self, given: Input) -> dict[str, Any]:
        """The view, and whether the input `is_done`. If it is not, the page sends it again."""
        with self._lock:
            done = self._known.get(given.name)
            if done is None and self._inputs.qsize() < _MAX_WAITING:
                done = self._known[given.name or object()] = threading.Event()
                self._inputs.put((given, done))
                if len(self._known) > 2 * _MAX_WAITING:
                    self._known.popitem(last=False)
        is_done = (done or threading.Event()).wait(_ANSWER_SECONDS)
        return self.view | {"is_done": is_done}

    def run(self) -> None:
        while not self._has_quit:
            wait = min(self._reply_at - time.monotonic(), _LONGEST_WAIT)
            try:
                given, done = self._inputs.get(timeout=max(wait, 0))
            except queue.Empty:
                if wait <= 0:
                    self._attempt(self._reply)
            else:
                self._attempt(partial(self._obey, given))
                done.set()

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:
            if (mistake := as_usage_error(error)) is None:
                raise
            self._message = f"{mistake}."
        self._publish()

    def _reply(self) -> None:
        self._reply_at = math.inf  # a policy that fails is not asked again and again
        self._session.let_policy_move()
        self._note_move()

    def _obey(self, given: Input) -> None:
        session = self._session
        if given.server not in (None, self._server):
            raise UsageError(_TOO_LATE)
        if given.command == "quit":
            self._has_quit, self._reply_at, session.aim = True, math.inf, None
            self._message = "The server has stopped."
        elif given.command == "hint":
            self._publish("Looking for a hint...")
            session.hint()
            self._message = ""
        elif given.command is not None:
            (session.undo if given.command == "undo" else session.new_game)()
            kept = self._live.moves if given.command == "undo" else 0
            self._log = [each for each in self._log if each[0] <= kept]
            self._begin_turn()
        elif given.turn == self._turn and session.aim is not None:
            self._aim_or_play(given, session.aim)
        elif given.key != POINT:
            raise UsageError(_TOO_LATE)

    def _aim_or_play(self, given: Input, aim: int) -> None:
        controls, state, action = self._controls, self._live.state, given.action
        key = controls.synonyms.get(given.key or "", given.key or "")
        if action is None:
            has_pointer = key in (POINT, CLICK)
            pointer = (given.row or 0, given.column or 0) if has_pointer else None
            action = controls.meant(state, aim, key, pointer)
        if action is not None and action >= state.game.num_actions:
            raise UsageError("there is no such move")
        if given.drifts:
            self._drift(action)
        elif action is not None and (given.action is not None or controls.plays(key)):
            self._move(action)
        elif action not in (None, aim) and not controls.keys:
            self._session.aim, self._message = action, ""

    def _drift(self, action: int | None) -> None:
        """A turn that is refused is told of, and the game goes straight on."""
        straight_on: Any = self._controls.drift(self._live.state)
        try:
            self._move(straight_on if action is None else action)
            if not self._controls.waits_for_clock:  # there, a tick is no move of the player's
                self._log.pop()
        except UsageError:
            if straight_on is not None:
                self._move(straight_on)
            raise

    def _move(self, action: int) -> None:
        self._session.move(action)
        self._note_move()

    def _note_move(self) -> None:
        told = self._session.picture.last_move(self._live.scene).removeprefix("last: ")
        if not self._log or self._log[-1][0] < self._live.moves:  # a forfeit is no move
            self._log.append((self._live.moves, told))
        self._begin_turn()

    def _begin_turn(self) -> None:
        self._turn, self._message = self._turn + 1, ""
        is_due = self._session.waits_for_policy
        self._reply_at = time.monotonic() + REPLY_SECONDS if is_due else math.inf

    def _publish(self, occupation: str = "") -> None:
        """A new view replaces the last in one step, so its readers need no lock."""
        session, live, controls, aim = self._session, self._live, self._controls, self._session.aim
        state, name = live.state, live.game.action_name
        scene = session.scene._replace(shows_choices=aim is not None)
        is_steered = aim is None or controls.buttons
        has_places = is_steered or (controls.place(state, aim or 0) and session.picture.is_board)
        legal = [] if has_places else state.legal_actions()[:_MAX_BUTTONS]
        self._serial += 1
        self.replay = live.replay(session.names)
        self.view = {
            "server": self._server,
            "serial": self._serial,
            "turn": self._turn,
            "played": live.moves,
            "sketch": sketch_json(session.picture.sketch(scene)),
            "status": occupation or self._message or session.status,
            "is_refusal": bool(self._message),
            "is_busy": bool(occupation) or self._reply_at < math.inf,
            "is_your_move": aim is not None,
            "is_at_stake": session.is_at_stake,
            "has_quit": self._has_quit,
            "forecasts": session.forecasts(),
            "moves": [(action, name(action)) for action in legal],
            "log": self._log[: -_LOGGED_MOVES - 1 : -1],
        }
