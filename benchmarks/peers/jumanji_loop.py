"""How Jumanji's environments are timed."""

from typing import Any

import jax
import jax.numpy as jnp
from jumanji.wrappers import AutoResetWrapper

from timing import BATCH, Meter, meter


def jumanji_steps(env: Any, steps: int = 50) -> Meter:
    """Random legal play with autoreset: jitted, vmapped and scanned, with observations kept."""
    env = AutoResetWrapper(env)

    def step(carry: Any, key: Any) -> Any:
        state, observation = carry
        mask = observation.action_mask
        choice = jax.random.categorical(key, jnp.where(mask.reshape(BATCH, -1), 0.0, -1e9))
        if mask.ndim > 2:
            choice = jnp.stack(jnp.unravel_index(choice, mask.shape[1:]), axis=1)
        state, timestep = jax.vmap(env.step)(state, choice)
        return (state, timestep.observation), None

    run = jax.jit(lambda carry, key: jax.lax.scan(step, carry, jax.random.split(key, steps))[0])
    key = jax.random.PRNGKey(0)
    state, timestep = jax.vmap(env.reset)(jax.random.split(key, BATCH))
    carry = state, timestep.observation

    def work() -> int:
        nonlocal carry, key
        key, own = jax.random.split(key)
        carry = jax.block_until_ready(run(carry, own))
        return steps * BATCH

    return meter(work)
