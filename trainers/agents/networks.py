"""Making a run's agent, and scaling it to its envs."""

import math
from contextlib import closing
from dataclasses import replace

import torch

from ...common.arrays import row_of
from ...common.errors import UsageError
from ...common.limits import require_memory
from ...common.seeds import Stream
from ...envs.wrappers.effects import Effect
from ...envs.wrappers.stack import WrapperStack
from ...policies.actions import DISCRETE
from ...policies.networks.agent import Agent
from ...policies.networks.architecture import Architecture
from ...policies.networks.custom import Custom, make_module
from ...policies.networks.footprint import require_memory_for_pass
from ...policies.networks.inputs import input_keys, input_space
from ...policies.networks.kinds import make_agent
from ...policies.networks.seeding import seeded
from ...policies.runs.checkpoint import Checkpoint
from ...rollouts.environments import make_envs
from ...rollouts.rollout import rollout
from ...rollouts.steppers import Envs, Stepper, stepper_of
from ..learners.settings import Settings
from ..runs.config import Config
from .design import design
from .devices import faster_device

_CALIBRATION_STEPS = 4096
_CALIBRATION_VALUES = 2**26  # bounds the steps, where an observation is large
_BYTES_A_WEIGHT = 40  # itself, its gradient, Adam's two moments, and copies while it is saved


def new_agent(
    config: Config, envs: Envs, wrappers: WrapperStack, saved: Checkpoint | None
) -> Agent:
    """A checkpoint's agent, or a new one scaled to random play."""
    settings, stepper, space = config.settings, stepper_of(envs), envs.single_observation_space
    actions = None if stepper.actions.kind == DISCRETE else stepper.actions
    if actions and settings.discrete_only:
        raise UsageError(
            f"{config.algo} needs Discrete actions, not {actions.space}: use ppo, a2c or reinforce"
        )
    shape = input_space(space).shape
    count = min(calibration_steps(settings), _CALIBRATION_VALUES // max(1, math.prod(shape)))
    seeds = config.task.seeds(settings.seed, Stream.TRAINING, settings.num_envs, 0)
    sample = rollout(envs, "random", steps=max(1, math.ceil(count / settings.num_envs)), seed=seeds)
    shape = saved.architecture.shape if saved else shape
    earlier = saved or config.source
    keys = earlier.architecture.keys if earlier else input_keys(space)
    masks, reads = torch.as_tensor(sample.flat_masks).bool(), games_observation(stepper, wrappers)
    sizes = settings.hidden, settings.layers, settings.critic_hidden, settings.critic_follows_policy
    objective = getattr(settings, "objective", "")
    objective = objective if objective in ("return", "risk") else ""  # a user's may mean anything
    built = Architecture("custom", shape, masks.shape[1], *sizes, objective=objective, keys=keys)
    activation = "tanh" if settings.activation == "tanh" else "relu"
    built = replace(built, actions=actions, activation=activation)
    if (recurrent := getattr(settings, "recurrent", None)) in ("gru", "lstm"):
        width = getattr(settings, "recurrent_hidden", settings.hidden)
        built = replace(built, recurrent=recurrent, recurrent_hidden=width)
    if saved is not None:
        agent = saved.make_agent(config.network)
    elif config.network is not None or settings.network == "custom":
        module = make_module(config.network, input_space(space), built).cpu().eval()
        two = built.inputs(space, row_of(sample.flat_observations, slice(2)))
        own_critic = isinstance(module(torch.as_tensor(two).float()), tuple | list)
        agent = Custom(replace(built, own_critic=own_critic), module).eval()
    else:
        source = config.source.architecture if config.source else None
        built = design(built, settings, stepper, reads, sample.flat_observations, source)
        agent = make_agent(built).eval()
    inputs = agent.architecture.inputs(space, sample.flat_observations)
    observations = agent.as_read(torch.as_tensor(inputs))
    if stepper.game is not None:
        agent.prepare(stepper.game)
    is_fit = agent.fits(observations.shape[1:], masks.shape[1])
    if not is_fit or agent.architecture.actions != actions:
        raise UsageError("the checkpoint's network does not fit the env that the config names")
    weights = sum(parameter.numel() for parameter in agent.parameters())
    require_memory(weights * _BYTES_A_WEIGHT, "training this network", "lower hidden or layers")
    is_scored = agent.by_rows and not agent.by_cells  # calibrating it scores the whole sample
    require_memory_for_pass(agent, shape, len(masks) if is_scored else stepper.size)
    with torch.no_grad():
        if settings.standardise and saved is None:
            agent.calibrate(observations, masks)
            if settings.running_statistics:
                agent.track_inputs(observations, masks, weight=1)
        agent.step(observations[:2], masks[:2], None)  # a misfit fails before a folder is made
    return agent


def calibration_steps(settings: Settings) -> int:
    """Of random play. Statistics that will go on running need only a start."""
    return _CALIBRATION_STEPS // 4 if settings.running_statistics else _CALIBRATION_STEPS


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
