"""A `pretrained` that is one of several agents, by the game's options."""

from collections.abc import Callable, Mapping
from typing import Any

from ...envs.core.game import Game
from .policy import NetworkPolicy


class ChosenByOptions(NetworkPolicy):
    """`load` gives the policy for these options. Until it is prepared, it is the usual one."""

    def __init__(self, load: Callable[[Mapping[str, Any]], Any]) -> None:
        vars(self).update(vars(load({})), _load=load, _game=None)

    def prepare(self, game: Game | None) -> None:
        if game is not None and game.name == self.trained_on and game != vars(self)["_game"]:
            chosen = vars(self)["_load"](game.as_dict())
            vars(self).pop("module", None)
            vars(self).update(vars(chosen), _game=game, env_options=self.env_options)
        super().prepare(game)
