"""Choosing a run's network from what its envs observe."""

import math

import numpy as np
import torch
from torch import nn

from ..common.errors import UsageError
from ..common.seeds import Stream, game_seeds
from ..envs.core.game import Game
from ..policies.networks.agent import Agent, Architecture, make_agent
from ..policies.networks.policy import require_memory_for_pass
from ..rollouts.drivers import Envs, driver_of
from ..rollouts.rollout import rollout
from .config import Config

_CALIBRATION_STEPS = 4096
_CALIBRATION_VALUES = 2**26  # bounds the steps, where an observation is large


def new_agent(
    config: Config, envs: Envs, module: nn.Module | None, saved: Architecture | None = None
) -> Agent:
    """An untrained agent, scaled to random play. A resumed run keeps its `saved` architecture."""
    settings, game = config.settings, driver_of(envs).game
    shape = envs.single_observation_space.shape or ()
    count = min(_CALIBRATION_STEPS, _CALIBRATION_VALUES // max(1, math.prod(shape)))
    seeds = game_seeds(settings.seed, Stream.TRAINING, settings.num_envs, 0)
    sample = rollout(envs, "random", steps=max(1, math.ceil(count / settings.num_envs)), seed=seeds)
    observations = torch.as_tensor(sample.flat_observations, dtype=torch.float32)
    masks = torch.as_tensor(sample.flat_masks, dtype=torch.bool)
    agent = make_agent(saved or _architecture(config, game, shape, masks.shape[1]), module)
    agent.cpu().eval()
    if game is not None:
        agent.meet(game)
    if not agent.fits(shape, masks.shape[1]):
        raise UsageError("the checkpoint's network does not fit the env that the config names")
    if agent.architecture.kind == "scorer":  # calibrating it scores the whole sample
        require_memory_for_pass(agent, shape, len(observations))
    with torch.no_grad():
        if settings.standardise:
            agent.calibrate(observations, masks)
        agent(observations[:2], masks[:2])  # a misfit network fails before a folder is made
    return agent


def _architecture(
    config: Config, game: Game | None, shape: tuple[int, ...], num_actions: int
) -> Architecture:
    settings = config.settings
    has_rows = game is not None and game.view(config.observation).has_row_per_action()
    has_planes = len(shape) == 3 + has_rows
    kind: str = settings.network
    if kind == "auto":  # an outside env's three axes need not be planes
        kind = "cnn" if game and has_planes and settings.layers else "scorer" if has_rows else "mlp"
    if kind == "scorer" and not (has_rows and len(shape) == 2):
        raise UsageError("network=scorer needs an observation with a row of features an action")
    if kind == "cnn" and not has_planes:
        raise UsageError(f"network=cnn needs planes, [planes, height, width], not {list(shape)}")
    per_cell = 0
    if game and kind == "cnn" and shape[1:] == game.layout("board")[1][1:] and not has_rows:
        places = game.action_places()
        # An action that stands for a whole column or row must see all of it.
        if len(places) and np.ptp(places[:, :2], axis=0).all():
            per_cell = int(places[:, 2].max()) + 1
    return Architecture(
        "board_scorer" if kind == "cnn" and has_rows else kind,
        shape,
        num_actions,
        settings.hidden,
        settings.layers,
        settings.critic_hidden,
        settings.critic_follows_policy,
        per_cell,
    )
