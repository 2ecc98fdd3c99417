"""OpenSpiel at its quickest: an observer that overwrites one array at each step."""

from open_spiel.python.observation import make_observation
from open_spiel_loop import GAME, steps

from timing import serve

observer = make_observation(GAME)
serve(steps(lambda state: observer.set_from(state, state.current_player())))
