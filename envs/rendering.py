"""The render modes that all adapters share. No drawing library is imported until one is used."""

from typing import Any

import gymnasium as gym
import numpy as np

from .state import State

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 10}


class Renderer:
    def __init__(self, mode: str | None) -> None:
        self.mode = mode
        self._clock: Any = None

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
        if self._clock is not None:
            _pygame().display.quit()
            self._clock = None

    def _show(self, picture: np.ndarray, title: str) -> None:
        pygame = _pygame()
        surface = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        if self._clock is None or not pygame.display.get_init():
            pygame.display.init()
            pygame.display.set_caption(f"gridplay: {title}")
            pygame.display.set_mode(surface.get_size())
            self._clock = pygame.time.Clock()
        pygame.display.get_surface().blit(surface, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(METADATA["render_fps"])


def _pygame() -> Any:
    try:
        import pygame
    except ImportError:
        message = "render_mode='human' needs the gui extra: pip install pygame-ce"
        raise gym.error.DependencyNotInstalled(message) from None
    return pygame
