"""Jumanji's Snake on our default board."""

from jumanji.environments import Snake
from jumanji_loop import jumanji_steps

from timing import serve

serve(jumanji_steps(Snake(num_rows=15, num_cols=15)))
