"""Jumanji's Tetris on our default board."""

from jumanji.environments import Tetris
from jumanji_loop import jumanji_steps

from timing import serve

serve(jumanji_steps(Tetris(num_rows=20, num_cols=10)))
