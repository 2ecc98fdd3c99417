"""Random playouts in the games that have no peer, beside our own Gomoku's."""

from functools import partial

import gridplay
from playouts import playout_moves
from timing import Comparison, Meter, Peer


def moves(game: str) -> Meter:
    return playout_moves(gridplay.make_game(game))


GOMOKU = Peer("our Gomoku", partial(moves, "gomoku"))

COMPARISONS = [
    Comparison("Jiaqi, playout moves", partial(moves, "jiaqi"), GOMOKU, "2M a second"),
    Comparison("Wargame, playout moves", partial(moves, "wargame"), GOMOKU, "1M a second"),
]
