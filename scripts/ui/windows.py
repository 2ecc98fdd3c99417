"""A game in a window: watched, or played with mouse and keys."""

import math
import os
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import gymnasium as gym

from ...common.errors import UsageError
from ...envs.rendering import colours, raster
from ...envs.rendering.controls import CLICK, POINT
from ...envs.rendering.picture import Picture, Scene
from ...envs.rendering.window import QUIT, RIGHT_CLICK, Input, Window
from .session import REPLY_SECONDS, PlaySession, name_players

_ZOOM = 1.4 / raster.OVERSAMPLE
_LEAVING = (QUIT, "q", "escape")
_HISTORY = 2000  # scenes that can be stepped back through
_QUEUED_TURNS = 2
_SYNONYMS = {"return": "space", "enter": "space", "backspace": "u", RIGHT_CLICK: "r"}
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
_NO_DISPLAY = "cannot open a window: there is no display; drop --window"
_WATCH_HELP = "Space pauses, Left and Right step, Up and Down set the speed, Q quits."
_ARE_YOU_SURE = "Press N again to give this game up."
_PLAY_HELP = "H hint, U undo, N new game, Q quit."


@contextmanager
def open_window(title: str) -> Iterator[Window]:
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES)):
        raise UsageError(_NO_DISPLAY)  # before SDL's search for one can print errors of its own
    try:
        window = Window(title, _ZOOM)
    except (gym.error.DependencyNotInstalled, RuntimeError) as error:  # pygame.error is one
        raise UsageError(f"cannot open a window: {error}") from None
    with closing(window):
        if window.lacks_display:
            raise UsageError(_NO_DISPLAY)
        yield window


def watch(
    window: Window, scenes: Iterator[Scene], picture: Picture, fps: float, footer: Sequence[str]
) -> None:
    """Until the user closes the window."""
    seen, back = deque([next(scenes)], _HISTORY), 0  # `back` counts from the newest
    is_paused, is_stale, due = False, True, time.monotonic() + 1 / fps
    while True:
        if is_stale:
            canvas = picture.draw(seen[-1 - back])
            canvas.footer(["Paused" if is_paused else f"{fps:g} a second"], colours.YELLOW)
            canvas.footer([*footer, _WATCH_HELP])
            window.show(canvas.image)
        inputs = window.inputs(math.inf if is_paused else due - time.monotonic())
        keys = [
            each.name
            for each in inputs
            if each.point is None and (each.name in ("left", "right") or not each.is_repeat)
        ]
        if not is_paused and not keys and time.monotonic() >= due:
            keys, due = ["tick"], max(due + 1 / fps, time.monotonic() + 0.5 / fps)
        is_stale = bool(keys)
        for key in keys:
            if key in _LEAVING:
                return
            is_paused = not is_paused if key == "space" else is_paused or key in ("left", "right")
            if key in ("up", "down"):
                fps, due = min(max(fps * (2 if key == "up" else 0.5), 0.1), 1000), 0
            elif key == "left":
                back = min(back + 1, len(seen) - 1)
            elif key in ("right", "tick") and back:
                back -= 1
            elif key in ("right", "tick"):
                following = next(scenes, None)
                seen.extend([following] if following else [])
                is_paused = is_paused or following is None


class WindowPlay:
    """With a `speed`, a game that can drift moves by the clock, from the first key on."""

    def __init__(self, window: Window, session: PlaySession, speed: float) -> None:
        self._window, self._session, self._live = window, session, session.live
        self._picture, self._controls = session.picture, session.controls
        is_timed = speed > 0 and self._controls.drift(self._live.state) is not None
        self._period = 1 / speed if is_timed else None
        self._queued: deque[int] = deque()
        self._due, self._message = math.inf, ""  # `_due` is when the game moves by itself
        self._begin_turn()
        self._draw()

    def run(self) -> None:
        while True:
            for each in self._window.inputs(self._due - time.monotonic()):
                if each.name in _LEAVING:
                    return
                try:
                    self._obey(each)
                except UsageError as error:
                    self._message = str(error)
            if time.monotonic() >= self._due and not self._tick():
                return
            if self._view() != self._shown:
                self._draw()

    def _view(self) -> tuple[object, ...]:
        return self._live.seed, self._live.moves, self._session.aim, self._status()

    def _begin_turn(self) -> None:
        self._message = ""
        if self._session.waits_for_policy:
            self._due = time.monotonic() + REPLY_SECONDS

    def _tick(self) -> bool:
        """Make the move that is due. False if the user left meanwhile."""
        due, self._due = self._due, math.inf
        if self._session.waits_for_policy:
            self._session.let_policy_move()
            self._begin_turn()
            # Clicks made while it thought were aimed at another position.
            return not any(each.name in _LEAVING for each in self._window.inputs(0))
        assert self._period is not None and self._session.aim is not None
        turn = self._queued.popleft() if self._queued else self._session.aim
        self._play(turn if self._live.allows(turn) else self._session.aim)
        if self._session.aim is not None:
            self._due = max(due + self._period, time.monotonic() + self._period / 2)
        return True

    def _obey(self, given: Input) -> None:
        key = _SYNONYMS.get(given.name, given.name)
        key = self._controls.synonyms.get(key, key)
        if given.is_repeat and given.name not in self._controls.repeating_keys:
            return
        if key == "n" and self._session.is_at_stake and self._message != _ARE_YOU_SURE:
            self._due = self._due if self._session.waits_for_policy else math.inf
            self._message = _ARE_YOU_SURE
        elif key in ("u", "n"):
            (self._session.undo if key == "u" else self._session.new_game)()
            self._pause()
            self._begin_turn()
        elif (aim := self._session.aim) is None:
            return
        elif key == "h":
            self._pause()
            self._message = "Looking for a hint..."
            self._draw()
            self._session.hint()
            self._message = ""
        elif self._period and key == self._controls.pause_key and self._due < math.inf:
            self._pause()
        else:
            self._aim_or_play(key, given.point if key in (POINT, CLICK) else None, aim)

    def _aim_or_play(self, key: str, point: tuple[float, float] | None, aim: int) -> None:
        controls, pointer = self._controls, point and self._canvas.place_of(*point)
        if (action := controls.meant(self._live.state, aim, key, pointer)) is None:
            return
        if controls.plays(key):
            self._give(action)
        elif action != aim and not controls.keys:
            self._session.aim, self._message = action, ""

    def _give(self, action: int) -> None:
        if self._period is None:
            self._play(action)
            return
        if not self._controls.waits_for_clock:
            self._play(action)
            if self._session.aim is None or self._due == math.inf:
                self._due = (
                    math.inf if self._session.aim is None else time.monotonic() + self._period
                )
            return
        # Two quick turns make a U-turn, so the second must wait for the first.
        is_paused = self._due == math.inf
        if is_paused or action != (self._queued or [self._session.aim])[-1]:
            self._queued.extend([action][: _QUEUED_TURNS - len(self._queued)])
        self._due = 0 if is_paused else self._due

    def _play(self, action: int) -> None:
        self._session.move(action)
        self._begin_turn()

    def _pause(self) -> None:
        self._due = math.inf
        self._queued.clear()

    def _status(self) -> str:
        if (aim := self._session.aim) is None:
            return self._message or self._session.status
        if self._due < math.inf:
            return f"{self._controls.pause_key.capitalize()} pauses."
        forecast = self._controls.forecast(self._live.state, aim)
        return self._message or forecast or self._session.status

    def _draw(self) -> None:
        self._shown = self._view()
        self._canvas = canvas = self._picture.draw(self._session.scene)
        canvas.footer([self._status()], colours.YELLOW, rows=2)
        names = self._session.names
        players = name_players(self._live.game, names) if len(names) > 1 else []
        canvas.footer([*players, self._controls.help, _PLAY_HELP])
        self._window.show(canvas.image)
