"""Choosing a run's network from what its envs observe."""

import math
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from gymnasium.utils.env_checker import data_equivalence

from ..common.errors import UsageError
from ..common.limits import require_memory
from ..common.seeds import Stream, game_seeds
from ..envs.task import Task
from ..policies.networks.agent import Agent, Architecture
from ..policies.networks.checkpoint import Checkpoint
from ..policies.networks.custom import Custom, make_module
from ..policies.networks.inputs import as_inputs, input_space
from ..policies.networks.policy import require_memory_for_pass
from ..policies.networks.registry import network_class
from ..policies.policy import OBSERVATION, RandomPolicy
from ..rollouts.drivers import Driver, Envs, NativeDriver, driver_of
from ..rollouts.environments import make_envs
from ..rollouts.loop import play
from ..rollouts.rollout import rollout
from .algorithms.settings import Settings
from .config import Config

_CALIBRATION_STEPS = 4096
_CALIBRATION_VALUES = 2**26  # bounds the steps, where an observation is large
_COMPARED_STEPS = 32
_BYTES_A_WEIGHT = 40  # itself, its gradient, Adam's two moments, and copies while it is saved


def new_agent(config: Config, envs: Envs, saved: Checkpoint | None) -> tuple[Agent, str | None]:
    """A checkpoint's agent, or a new one scaled to random play; and what its policy `reads`."""
    settings, driver, space = config.settings, driver_of(envs), envs.single_observation_space
    shape = input_space(space).shape
    count = min(_CALIBRATION_STEPS, _CALIBRATION_VALUES // max(1, math.prod(shape)))
    seeds = game_seeds(settings.seed, Stream.TRAINING, settings.num_envs, 0)
    sample = rollout(envs, "random", steps=max(1, math.ceil(count / settings.num_envs)), seed=seeds)
    shape = saved.architecture.shape if saved else shape
    observations = torch.as_tensor(as_inputs(space, sample.flat_observations, shape)).float()
    masks, reads = torch.as_tensor(sample.flat_masks).bool(), _reads(config.task, driver, shape)
    sizes = settings.hidden, settings.layers, settings.critic_hidden, settings.critic_follows_policy
    objective = getattr(settings, "objective", "")
    objective = objective if objective in ("return", "risk") else ""  # a user's may mean anything
    built = Architecture("custom", shape, masks.shape[1], *sizes, objective=objective)
    if saved is not None:
        agent = saved.make_agent(config.network)
    elif config.network is not None or settings.network == "custom":
        module = make_module(config.network, input_space(space), masks.shape[1]).cpu().eval()
        own_critic = isinstance(module(observations[:2]), tuple | list)
        agent = Custom(replace(built, own_critic=own_critic), module).eval()
    else:
        kind, per_cell = _design(settings, driver, reads, shape)
        game, categories = driver.game, tuple[int, ...]()
        if kind == "scorer" and game is not None and reads is not None:
            categories = tuple(game.view(reads).categories(game))
        built = replace(built, kind=kind, per_cell=per_cell, categories=categories)
        agent = network_class(kind)(built).eval()
    if driver.game is not None:
        agent.prepare(driver.game)
    if not agent.fits(observations.shape[1:], masks.shape[1]):
        raise UsageError("the checkpoint's network does not fit the env that the config names")
    weights = sum(parameter.numel() for parameter in agent.parameters())
    require_memory(weights * _BYTES_A_WEIGHT, "training this network", "lower hidden or layers")
    is_scored = agent.by_rows and not agent.by_cells  # calibrating it scores the whole sample
    require_memory_for_pass(agent, shape, len(masks) if is_scored else driver.size)
    with torch.no_grad():
        if settings.standardise and saved is None:
            agent.calibrate(observations, masks)
        agent(observations[:2], masks[:2])  # a misfit network fails before a folder is made
    return agent, reads


def _reads(task: Task, driver: Driver, shape: tuple[int, ...]) -> str | None:
    """The game's kind of observation, or an outside env's own; `None` if wrappers change it."""
    space = driver.envs.single_observation_space
    if driver.game is None:
        if not task.is_wrapped:
            return OBSERVATION
        bare = task.but(wrappers=(), vector_wrappers=())
        return OBSERVATION if data_equivalence(_first_look(task), _first_look(bare)) else None
    kind = driver.batches[0].options.observation
    if isinstance(driver, NativeDriver):
        return kind
    for _ in islice(play(driver, [RandomPolicy()]), _COMPARED_STEPS):
        games = driver.ready(np.arange(driver.size))
        seen = as_inputs(space, driver.observe(games)[0], shape)
        if not np.array_equal(seen, driver.states().observe(kind, games)):
            return None
    return kind if driver.find_masks.num_actions == driver.game.num_actions else None


def _first_look(task: Task) -> tuple[Any, Any]:
    with closing(make_envs(task, 1)) as envs:
        return envs.reset(seed=0)[0], envs.single_action_space


def _design(
    settings: Settings, driver: Driver, reads: str | None, shape: tuple[int, ...]
) -> tuple[str, int]:
    """The kind of network, and a CNN's actions for each cell."""
    game, kind, has_rows = driver.game, settings.network, False
    if game is not None:  # a wrapper that scales the rows, or adds to them, leaves them rows
        view = game.view(driver.batches[0].options.observation)
        has_rows = view.has_row_per_action() and shape[1:] != () and shape[0] == game.num_actions
    has_planes = len(shape) == 3 + has_rows
    if kind == "auto":  # three axes need not be planes, unless they are our own
        is_board = game and reads and has_planes and settings.layers
        kind = "cnn" if is_board else "scorer" if has_rows else "mlp"
    if kind == "scorer" and not (has_rows and len(shape) == 2):
        raise UsageError("network=scorer needs an observation with a row of features an action")
    if kind != "cnn":
        return kind, 0
    if not has_planes:
        raise UsageError(f"network=cnn needs planes, [planes, height, width], not {list(shape)}")
    if has_rows:
        return "board_scorer", 0
    if game and reads and shape[1:] == game.layout("board")[1][1:]:
        places = game.action_places()
        # An action that stands for a whole column or row must see all of it.
        if len(places) and np.ptp(places[:, :2], axis=0).all():
            return kind, int(places[:, 2].max()) + 1
    return kind, 0
