"""PPO against sb3-contrib's, which runs on our envs and so is installed beside us."""

from functools import partial

from timing import Comparison, Meter, Peer

UPDATES = 3  # in one reading


def speed(trainer: str) -> Meter:
    import ppo_speed  # only now, since it imports torch

    return lambda: getattr(ppo_speed, trainer)(UPDATES).steps_a_second


ours = partial(speed, "ours")
NATIVE = Peer("MaskablePPO on our native batch", partial(speed, "on_native_batch"))
DUMMY = Peer("MaskablePPO on `DummyVecEnv`", partial(speed, "on_dummy_vec_env"))

COMPARISONS = [Comparison("PPO steps", ours, NATIVE, 2), Comparison("PPO steps", ours, DUMMY, 2)]
