"""OpenSpiel with a new NumPy array at each step, made from `observation_tensor()`."""

import numpy as np
from open_spiel_loop import steps

from timing import serve

serve(steps(lambda state: np.fromiter(state.observation_tensor(), np.float32)))
