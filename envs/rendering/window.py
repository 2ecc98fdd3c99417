"""A window that shows pictures and reports keys and the mouse. Only this module uses pygame."""

import os
from typing import Any, NamedTuple

import gymnasium as gym
from PIL import Image

from .controls import CLICK, POINT

QUIT, RIGHT_CLICK = "quit", "right click"
_BUTTONS = {1: CLICK, 3: RIGHT_CLICK}
_SCREEN_FRACTION = 0.88  # the most of the desktop that a new window takes
_REPEAT_MS = 280, 70  # before a held key repeats, and between repeats
_LONGEST_WAIT = 0.1  # seconds; Ctrl-C is heard only in between


class Input(NamedTuple):
    name: str  # a key's, such as "left" or "u", or one of the four above
    point: tuple[float, float] | None = None  # the mouse's x and y, in pixels of the image shown
    is_repeat: bool = False  # of a key that is held down


class Window:
    """It opens with the first picture, at `zoom` times its size, and the user may resize it."""

    def __init__(self, title: str, zoom: float = 1) -> None:
        self._pygame, self._zoom = _import_pygame(), zoom
        self._pygame.display.init()
        self._pygame.display.set_caption(f"gridplay: {title}")
        self._pygame.key.set_repeat(*_REPEAT_MS)
        self._picture: Any = None
        self._held: set[str] = set()
        self._area = self._pygame.Rect(0, 0, 1, 1)

    @property
    def lacks_display(self) -> bool:
        """With no display, SDL quietly draws to nowhere."""
        is_hidden = self._pygame.display.get_driver() in ("offscreen", "dummy")
        return is_hidden and not os.environ.get("SDL_VIDEODRIVER")

    def show(self, image: Image.Image) -> None:
        pygame = self._pygame
        self._picture = pygame.image.frombytes(image.tobytes(), image.size, "RGB")
        pygame.display.init()  # another window's `close` may have ended it
        if pygame.display.get_surface() is None:
            desktop = pygame.display.get_desktop_sizes()[0]
            room = min(whole / side for whole, side in zip(desktop, image.size, strict=True))
            zoom = min(self._zoom, _SCREEN_FRACTION * room)
            pygame.display.set_mode([round(side * zoom) for side in image.size], pygame.RESIZABLE)
        self._paint()

    def inputs(self, seconds: float = _LONGEST_WAIT) -> list[Input]:
        """What the user has done, waiting a moment for the first of it."""
        pygame, milliseconds = self._pygame, int(1000 * min(seconds, _LONGEST_WAIT))
        events = [pygame.event.wait(milliseconds)] if milliseconds > 0 else []
        inputs = [found for event in events + pygame.event.get() if (found := self._read(event))]
        # While the caller is busy, repeats pile up, even of a key that was let go long ago.
        repeats = {each for each in inputs if each.is_repeat and each.name in self._held}
        return [*(each for each in inputs if not each.is_repeat), *repeats]

    def close(self) -> None:
        self._pygame.display.quit()

    def _read(self, event: Any) -> Input | None:
        pygame = self._pygame
        if event.type == pygame.QUIT:
            return Input(QUIT)
        if event.type == pygame.KEYDOWN:
            name = pygame.key.name(event.key)
            pressed = Input(name, is_repeat=name in self._held)
            self._held.add(name)
            return pressed
        if event.type == pygame.KEYUP:
            self._held.discard(pygame.key.name(event.key))
        if event.type == pygame.MOUSEMOTION:
            return Input(POINT, self._in_image(*event.pos))
        if event.type == pygame.MOUSEBUTTONDOWN and event.button in _BUTTONS:
            return Input(_BUTTONS[event.button], self._in_image(*event.pos))
        if event.type in (pygame.VIDEORESIZE, pygame.WINDOWEXPOSED) and self._picture is not None:
            self._paint()
        return None

    def _in_image(self, x: int, y: int) -> tuple[float, float]:
        scale = self._picture.get_width() / max(1, self._area.width)
        return (x - self._area.left) * scale, (y - self._area.top) * scale

    def _paint(self) -> None:
        pygame, screen = self._pygame, self._pygame.display.get_surface()
        self._area = self._picture.get_rect().fit(screen.get_rect())
        screen.fill(self._picture.get_at((0, 0)))
        screen.blit(pygame.transform.smoothscale(self._picture, self._area.size), self._area)
        pygame.display.flip()


def _import_pygame() -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError:
        message = "the gui extra is not installed: pip install pygame-ce"
        raise gym.error.DependencyNotInstalled(message) from None
    return pygame
