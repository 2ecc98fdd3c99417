"""rejax's PPO on Jumanji's Snake, which is 12x12, at the settings of comparisons/ppo.py."""

import jax
from rejax import PPO

from timing import meter, serve

ppo = PPO.create(
    env="jumanji/Snake-v1",
    num_envs=256,
    num_steps=32,
    num_epochs=2,
    num_minibatches=4,
    agent_kwargs={"hidden_layer_sizes": (64, 64), "activation": "relu"},
)
update, state = jax.jit(ppo.train_iteration), ppo.init_state(jax.random.PRNGKey(0))


def work() -> int:
    global state
    state = jax.block_until_ready(update(state))
    return ppo.iteration_size


work()  # its first state has other types than the later ones, so it compiles twice
serve(meter(work))
