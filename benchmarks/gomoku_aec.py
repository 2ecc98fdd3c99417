"""The PettingZoo loop that is timed, for our Gomoku and their Connect Four alike."""

import random
from typing import Any

from timing import Meter, meter


def aec_steps(env: Any) -> Meter:
    """Moves a second of random legal play, each with its observation."""
    rng = random.Random(0)

    def work() -> int:
        moves = 0
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            running = not (terminated or truncated)
            env.step(rng.choice(observation["action_mask"].nonzero()[0]) if running else None)
            moves += running
        return moves

    return meter(work)
