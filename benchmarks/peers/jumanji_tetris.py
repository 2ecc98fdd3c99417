"""Jumanji's Tetris on our default board."""

from jumanji.environments import Tetris
from jumanji_loop import jumanji_steps

print(jumanji_steps(Tetris(num_rows=20, num_cols=10)))
