"""The render modes that all adapters share. No drawing library is imported until one is used."""

import math
import time
from typing import Any

import gymnasium as gym
import numpy as np

from ..core.state import State

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 10}


class Renderer:
    def __init__(self, mode: str | None) -> None:
        self.mode = mode
        self._window: Any = None
        self._shown_at = -math.inf

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.mode,)  # a copy opens its own window

    def render(self, state: State) -> str | np.ndarray | None:
        if self.mode is None:
            gym.logger.warn("render() needs a render_mode, given when the env is made")
            return None
        if self.mode == "ansi":
            return state.to_text()
        picture = state.game.draw(state.record)
        if self.mode == "rgb_array":
            return picture
        self._show(picture, state.game.name)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def _show(self, picture: np.ndarray, title: str) -> None:
        from PIL import Image

        from .window import Window

        self._window = self._window or Window(title)
        self._window.show(Image.fromarray(picture))
        self._window.inputs(0)  # or the desktop takes the window for hung
        time.sleep(max(0, self._shown_at + 1 / METADATA["render_fps"] - time.monotonic()))
        self._shown_at = time.monotonic()
