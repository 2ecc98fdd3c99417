"""PPO against sb3-contrib's, which runs on our envs, and against rejax's on Jumanji's Snake."""

from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import gridplay
from timing import Comparison, Meter, Peer

UPDATES = 3  # in one reading
SNAKE = {"num_envs": 256, "segment_steps": 32, "epochs": 2, "minibatch": 2048}
SNAKE |= {"network": "mlp", "hidden": 64, "layers": 2, "critic_hidden": 64}


def speed(trainer: str) -> Meter:
    import ppo_speed  # only now, since it imports torch

    return lambda: getattr(ppo_speed, trainer)(UPDATES).steps_a_second


def on_snakes_board() -> float:
    with TemporaryDirectory() as folder:
        env, steps = {"size": 12, "observation": "board"}, 2 * UPDATES * 256 * 32
        run = gridplay.train("snake", "ppo", env=env, steps=steps, out=folder, **SNAKE)
        return median(run.metrics("train/steps_per_second")["value"][1:])


ours = partial(speed, "ours")
NATIVE = Peer("MaskablePPO on our native batch", partial(speed, "on_native_batch"))
DUMMY = Peer("MaskablePPO on `DummyVecEnv`", partial(speed, "on_dummy_vec_env"))
REJAX = Peer("rejax on Jumanji's Snake", "rejax_ppo")

COMPARISONS = [
    Comparison("PPO steps, Gomoku", ours, NATIVE, 2),
    Comparison("PPO steps, Gomoku", ours, DUMMY, 2),
    Comparison("PPO steps, Snake's 12x12 board", lambda: on_snakes_board, REJAX, 3),
]
