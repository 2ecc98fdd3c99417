"""What Gymnasium and PettingZoo call to make an environment."""

from typing import Any

from gymnasium.vector import AutoresetMode

from .common.errors import UsageError
from .common.options import whole_number
from .envs.adapters.aec_env import GameAECEnv
from .envs.adapters.gym_env import GameEnv
from .envs.adapters.vector_env import GameVectorEnv
from .envs.registry import game_class
from .envs.rendering.renderer import METADATA
from .rollouts.environments import make_batch


def make_env(game: str, **options: Any) -> GameEnv:
    kind = game_class(game)
    if "frameskip" in options.keys() - kind.declared():
        # TorchRL's `GymEnv` offers it to every env, and takes only Python's own words for a no.
        raise TypeError("got an unexpected keyword argument 'frameskip'")
    return GameEnv(make_batch(kind, 1, options))


make_env.metadata = METADATA  # type: ignore[attr-defined]  # gym.make reads the render modes here


def make_vector_env(
    game: str,
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> GameVectorEnv:
    if options.get("max_episode_steps") == -1:  # Gymnasium's way to say "no limit"
        del options["max_episode_steps"]
    return GameVectorEnv(make_batch(game_class(game), num_envs, options), autoreset_mode)


def make_aec_env(game: str, max_cycles: int | None = None, **options: Any) -> GameAECEnv:
    if "opponent" in options or "seat" in options:
        raise UsageError("a PettingZoo env takes no opponent or seat: you play both agents")
    if max_cycles is not None:
        options.setdefault("max_episode_steps", 2 * whole_number("max_cycles", max_cycles, 1))
    batch = make_batch(
        game_class(game), 1, options | {"opponent": None, "mask_in_observation": True}
    )
    batch.given = options
    return GameAECEnv(batch)
