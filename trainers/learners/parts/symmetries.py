"""Showing a network each position in a random orientation."""

import torch
from torch import Tensor

from ....envs.core.game import Game
from ....envs.core.rectangles import turnings_of


class Symmetries:
    """The turns and mirrorings of a `symmetric` game, for one of its kinds of observation.

    For any other game, or an observation that cannot be turned, it changes nothing.
    """

    def __init__(self, game: Game, observation: str, device: torch.device) -> None:
        orders = turnings_of(game, observation) if game.symmetric else ()
        self._orders = [torch.as_tensor(each, dtype=torch.int64, device=device) for each in orders]

    def apply(self, boards: list[Tensor], by_action: list[Tensor]) -> list[list[Tensor]]:
        """Draw a symmetry for each row, and apply it to that row of all these tensors.

        `boards` are shaped like observations, and `by_action` like masks.
        """
        if not self._orders:
            return [boards, by_action]
        chosen = torch.randint(len(self._orders[0]), (len(boards[0]),), device=boards[0].device)
        orders = (order.index_select(0, chosen) for order in self._orders)
        return [
            [rows.flatten(1).gather(1, order).view(rows.shape) for rows in tensors]
            for order, tensors in zip(orders, (boards, by_action), strict=True)
        ]
