"""The games by name. A game's module is imported when the game is first used."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from ..common.errors import unknown

if TYPE_CHECKING:
    from .core.game import Game


class Entry(NamedTuple):
    env_id: str
    players: int
    source: "str | type[Game]"

    def load(self) -> "type[Game]":
        return resolve_name(self.source) if isinstance(self.source, str) else self.source


GAMES = {
    "tetris": Entry("gridplay/Tetris-v0", 1, "gridplay.envs.games.tetris.game:Tetris"),
    "gomoku": Entry("gridplay/Gomoku-v0", 2, "gridplay.envs.games.gomoku.game:Gomoku"),
    "snake": Entry("gridplay/Snake-v0", 1, "gridplay.envs.games.snake.game:Snake"),
    "jiaqi": Entry("gridplay/Jiaqi-v0", 2, "gridplay.envs.games.jiaqi.game:Jiaqi"),
    "wargame": Entry("gridplay/Wargame-v0", 2, "gridplay.envs.games.wargame.game:Wargame"),
    "tetris_modern": Entry(
        "gridplay/TetrisModern-v0", 1, "gridplay.envs.games.tetris_modern.game:TetrisModern"
    ),
    "tetris_versus": Entry(
        "gridplay/TetrisVersus-v0", 2, "gridplay.envs.games.tetris_versus.game:TetrisVersus"
    ),
}


def find_name(name: str) -> str | None:
    """The registered game that a name, in any case, or an env id stands for."""
    wanted = str(name).strip().lower().removeprefix("gridplay:")
    return next(
        (key for key, entry in GAMES.items() if wanted in (key, entry.env_id.lower())), None
    )


def game_class(name: str) -> "type[Game]":
    found = find_name(name)
    if found is None:
        raise unknown("game", name, GAMES)
    return GAMES[found].load()


def make_game(name: str, /, **options: Any) -> "Game":
    """A game for hand-written search: see `Game.new_state`.

    Args:
        name: The game's name, such as `"gomoku"`.
        **options: The game's options, such as `size`.
    """
    kind = game_class(name)
    return kind.build(options, kind.name)
