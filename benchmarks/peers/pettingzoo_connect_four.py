"""PettingZoo's Connect Four under random legal play."""

from pettingzoo.classic import connect_four_v3

from gomoku_aec import aec_steps
from timing import serve

serve(aec_steps(connect_four_v3.env()))
