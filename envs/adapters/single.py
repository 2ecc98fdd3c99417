"""What the two adapters of a single game share."""

from typing import Any

import numpy as np

from ...common.options import whole_number
from ..core.batch import Batch
from ..core.state import State
from ..rendering.renderer import Renderer


class SingleGame:
    """A batch of one, so that it cannot differ from the vector environment."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.game, self.both_seats = batch, batch.game, batch.both_seats
        self.render_mode: str | None = batch.options.render_mode
        self._renderer = Renderer(self.render_mode)

    def action_masks(self) -> np.ndarray:
        """The legal actions, as sb3-contrib asks for them."""
        return self.batch.require_started().states.masks()[0].view(bool)

    def snapshot(self) -> State:
        """A copy of the position, without the game's random generator."""
        return self.batch.require_started().states[0]

    def render(self) -> Any:
        return self._renderer.render(self.snapshot())

    def close(self) -> None:
        self._renderer.close()

    def _begin(self, seed: int | None, options: dict[str, Any] | None) -> None:
        batch = self.batch
        position = batch.read_position(options)
        if seed is not None:
            batch.seed(batch.everyone, [whole_number("seed", seed, 0)])
        batch.start(batch.everyone, position)
