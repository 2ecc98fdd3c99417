"""Choosing a run's network from what its envs observe."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch

from ...common.errors import UsageError
from ...common.limits import require_memory
from ...common.seeds import Stream
from ...envs.core.pixels import PIXELS
from ...envs.wrappers.effects import Effect
from ...envs.wrappers.stack import WrapperStack
from ...policies.networks.agent import Agent
from ...policies.networks.architecture import Architecture
from ...policies.networks.custom import Custom, make_module
from ...policies.networks.inputs import as_inputs, input_keys, input_space
from ...policies.networks.kinds import make_agent
from ...policies.networks.policy import require_memory_for_pass
from ...policies.networks.seeding import seeded
from ...policies.runs.checkpoint import Checkpoint
from ...rollouts.environments import make_envs
from ...rollouts.rollout import rollout
from ...rollouts.steppers import Envs, Stepper, stepper_of
from ..learners.settings import Settings
from ..runs.config import Config
from .devices import faster_device

_CALIBRATION_STEPS = 4096
_CALIBRATION_VALUES = 2**26  # bounds the steps, where an observation is large
_BYTES_A_WEIGHT = 40  # itself, its gradient, Adam's two moments, and copies while it is saved


def new_agent(
    config: Config, envs: Envs, wrappers: WrapperStack, saved: Checkpoint | None
) -> Agent:
    """A checkpoint's agent, or a new one scaled to random play."""
    settings, stepper, space = config.settings, stepper_of(envs), envs.single_observation_space
    shape = input_space(space).shape
    count = min(_CALIBRATION_STEPS, _CALIBRATION_VALUES // max(1, math.prod(shape)))
    seeds = config.task.seeds(settings.seed, Stream.TRAINING, settings.num_envs, 0)
    sample = rollout(envs, "random", steps=max(1, math.ceil(count / settings.num_envs)), seed=seeds)
    shape = saved.architecture.shape if saved else shape
    earlier = saved or config.source
    keys = earlier.architecture.keys if earlier else input_keys(space)
    observations = torch.as_tensor(as_inputs(space, sample.flat_observations, shape, keys)).float()
    masks, reads = torch.as_tensor(sample.flat_masks).bool(), games_observation(stepper, wrappers)
    sizes = settings.hidden, settings.layers, settings.critic_hidden, settings.critic_follows_policy
    objective = getattr(settings, "objective", "")
    objective = objective if objective in ("return", "risk") else ""  # a user's may mean anything
    built = Architecture("custom", shape, masks.shape[1], *sizes, objective=objective, keys=keys)
    if saved is not None:
        agent = saved.make_agent(config.network)
    elif config.network is not None or settings.network == "custom":
        module = make_module(config.network, input_space(space), masks.shape[1]).cpu().eval()
        own_critic = isinstance(module(observations[:2]), tuple | list)
        agent = Custom(replace(built, own_critic=own_critic), module).eval()
    else:
        kind, per_cell = _design(settings, stepper, reads, shape)
        game, categories = stepper.game, tuple[int, ...]()
        if kind == "scorer" and game is not None and reads is not None:
            categories = tuple(game.view(reads).categories(game))
        built = replace(built, kind=kind, per_cell=per_cell, categories=categories)
        if kind == "cnn":
            built = _for_images(built, stepper, reads, config.source)
        agent = make_agent(built).eval()
    if stepper.game is not None:
        agent.prepare(stepper.game)
    if not agent.fits(observations.shape[1:], masks.shape[1]):
        raise UsageError("the checkpoint's network does not fit the env that the config names")
    weights = sum(parameter.numel() for parameter in agent.parameters())
    require_memory(weights * _BYTES_A_WEIGHT, "training this network", "lower hidden or layers")
    is_scored = agent.by_rows and not agent.by_cells  # calibrating it scores the whole sample
    require_memory_for_pass(agent, shape, len(masks) if is_scored else stepper.size)
    with torch.no_grad():
        if settings.standardise and saved is None:
            agent.calibrate(observations, masks)
        agent(observations[:2], masks[:2])  # a misfit network fails before a folder is made
    return agent


def device_of(config: Config) -> str:
    """The name of the one that a run of this loaded config will train on."""
    settings = config.settings
    if settings.device != "auto" or not torch.cuda.device_count():
        return settings.device.replace("auto", "cpu")
    with closing(make_envs(config.task, settings.num_envs)) as envs, seeded(0):
        wrappers = WrapperStack(envs, config.task.own_wrappers, config.task.kind is not None)
        agent = new_agent(config, envs, wrappers, None)
    return faster_device(agent, settings.num_envs, settings.threads)


def games_observation(stepper: Stepper, wrappers: WrapperStack) -> str | None:
    """Its kind, if the agent plays one of our games just as the game itself is shown and moved."""
    if stepper.game is None or wrappers.names(Effect.AGENT):
        return None
    return stepper.batches[0].options.observation


def _for_images(
    built: Architecture, stepper: Stepper, reads: str | None, source: Checkpoint | None
) -> Architecture:
    """Where a CNN finds the channels, and whether it scales them."""
    first, second, third = built.shape
    if source is not None:
        is_last, is_scaled = source.architecture.channels_last, source.architecture.scales_planes
    elif reads is not None:
        is_last = is_scaled = reads == PIXELS
    elif stepper.game and built.shape[1:] == stepper.game.layout("board")[1][1:]:
        is_last, is_scaled = False, True
    else:  # most images are square, and the others have fewer channels than rows
        is_last, is_scaled = second != third and (first == second or third < first), True
    return replace(built, channels_last=is_last, scales_planes=is_scaled)


def _design(
    settings: Settings, stepper: Stepper, reads: str | None, shape: tuple[int, ...]
) -> tuple[str, int]:
    """The kind of network, and a CNN's actions for each cell."""
    game, kind, has_rows = stepper.game, settings.network, False
    if game is not None:  # a wrapper that scales the rows, or adds to them, leaves them rows
        view = game.view(stepper.batches[0].options.observation)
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
        raise UsageError(f"network=cnn needs planes or an image, of three axes, not {list(shape)}")
    if has_rows:
        return "board_scorer", 0
    if game and reads not in (None, PIXELS) and shape[1:] == game.layout("board")[1][1:]:
        places = game.action_places()
        # An action that stands for a whole column or row must see all of it.
        if len(places) and np.ptp(places[:, :2], axis=0).all():
            return kind, int(places[:, 2].max()) + 1
    return kind, 0
