"""The policy that plays by a network."""

import math
from collections.abc import Sequence
from contextlib import closing
from copy import copy
from functools import cached_property, partial
from itertools import dropwhile
from typing import Any, Self

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from ...common.errors import UsageError
from ...envs.core.game import Game
from ...envs.core.rng import checked_rngs, random_fractions
from ...envs.jit.compiled import is_compiled
from ...envs.registry import game_class
from ...envs.task import game_under
from ...envs.wrappers.saved import SavedWrapper, Scaling, names_in, scaling_of
from ..actions import DISCRETE
from ..choice import best_actions, sample_actions
from ..memory import Memory
from ..policy import OBSERVATION, Extras, Scoring, Turn
from ..search.chance import Payoff
from ..search.evaluations import UNPROVEN
from .agent import Agent
from .compiled import MAX_WEIGHTS, MAX_WEIGHTS_IN_SEARCH, CompiledMlp, compile_mlp, identity
from .distributions import log_policy
from .footprint import require_memory_for_pass
from .in_search import KINDS_OF_OUTPUT, LeafNetwork, Leaves, rows_as_action_values
from .lines.in_search import CompiledLines
from .lines.network import Lines
from .module import PolicyModule
from .recurrence import Sequences


class NetworkPolicy(Scoring):
    """Plays an agent's most likely legal action or, with `greedy=False`, draws from its softmax.

    It `reads` the env's own observations, or else that kind of a game's. `gamma` is the discount
    of the agent's values, which a search needs to know. If the agent has memory, the extras of a
    move are its state before and after: `"memory"` and `"next_memory"`.
    """

    scaling: Scaling | None = None  # in place of the run's wrappers, where the env lacks them

    def __init__(
        self, agent: Agent, greedy: bool = True, reads: str = OBSERVATION, gamma: float = 1.0
    ) -> None:
        self.agent, self.greedy, self.reads, self.gamma = agent, greedy, reads, gamma
        self.objective, self._memory = agent.architecture.objective, Memory()
        self._rows_checked: dict[tuple[Any, ...], int] = {}  # the most, for each pair of shapes
        self._kernels: dict[tuple[str, int], tuple[Any, CompiledMlp | None]] = {}
        self._lines = CompiledLines()

    @cached_property
    def module(self) -> PolicyModule:
        """The network as a plain torch module, which shares its weights."""
        built, task, scaling = self.agent.architecture, self.training_task, self.exported_scaling()
        if not self.agent.fits(built.shape, built.num_actions):  # a CNN must see where actions lie
            self.prepare(game_under(game_class(str(self.trained_on)), self.env_options))
        # Only the env knows whether it shows choices. Making one by its id runs no untrusted code.
        if task is None or task.label not in gym.registry:
            return PolicyModule(self.agent, None, scaling)
        with closing(task.make_source()) as env:
            return PolicyModule(self.agent, env.observation_space, scaling)

    def exported_scaling(self) -> Scaling | None:
        """For a graph that reads what the run's env shows, before any running statistics."""
        known = self.agent_wrappers
        wrappers = list(dropwhile(lambda each: each.is_in_env and not each.state, known or ()))
        in_python = names_in([each for each in wrappers if not each.is_portable])
        if in_python or (known is None and self.needs_wrappers):
            raise UsageError(
                f"this run plays through {in_python or 'its wrappers'}, whose Python code cannot "
                "go into a torch module or ONNX: play it by make_policy, in the wrapped env"
            )
        return scaling_of(wrappers, self.agent.architecture.shape)

    def standing_in_for(self, wrappers: Sequence[SavedWrapper]) -> Self:
        """The same policy, for an env that lacks just these of its wrappers."""
        policy = copy(self)
        policy.scaling = scaling_of(wrappers, self.agent.architecture.shape)
        vars(policy).setdefault("_original", self)
        return policy

    def with_memory(self, memory: Memory) -> Self:
        if not self.agent.recurrence:
            return self
        policy = copy(self)
        policy._memory = memory
        return policy

    def reset(self, games: np.ndarray) -> None:
        self._memory.forget(games)

    def prepare(self, game: Game | None) -> None:
        if game is None:
            return
        if self.trained_on not in (None, game.name):
            raise UsageError(f"this policy was trained on {self.trained_on}, not {game.name}")
        self.agent.prepare(game)
        if self.reads != OBSERVATION:  # shows a misfit, and compiles
            states = game.new_state().batch
            best_actions(self._outputs(states.observe(self.reads), states.masks()), states.masks())

    def scores(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        self.agent.require_plain()
        outputs = self._outputs(observations, masks)
        return outputs * np.float32(self.agent.value_units[1]) if self.objective else outputs

    def _outputs(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        """The actor's own, without any memory."""
        return self._outputs_of(*self._checked(observations, masks))

    def _outputs_of(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if (actor := self._compiled_for(observations)) is None:
            with torch.inference_mode():
                return _as_array(self.agent.logits(*self._tensors(observations, masks)))
        if self.agent.architecture.channels_last:
            observations = np.moveaxis(observations, -1, 1)
        wanted = masks.reshape(-1) if self.agent.by_rows else np.ones(len(masks), np.int8)
        rows = observations.reshape(len(wanted), actor.layers.inputs)
        outputs = actor(rows, wanted)
        return outputs.reshape(masks.shape) if self.agent.by_rows else outputs

    @torch.inference_mode()
    def evaluate(self, observations: Any, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability of each action, and the critic's values, in units of reward.

        A network of action values gives those and the best of them; a risk of dying is negated.
        """
        self.agent.require_plain()
        arrays, (mean, std) = self._checked(observations, masks), self.agent.value_units
        if self.objective:
            outputs, values = self._outputs_of(*arrays), np.empty(len(masks))
            rows_as_action_values(outputs, arrays[1], KINDS_OF_OUTPUT[self.objective], std, values)
            return outputs, values
        tensors, critic = self._tensors(*arrays), self._compiled("critic")
        reads_actor = self.agent.architecture.critic_reads_actor
        if critic is None or reads_actor or self._compiled_for(arrays[0]) is None:
            log_probabilities, outputs = self.agent(*tensors)
            return _as_array(log_probabilities.softmax(-1)), mean + std * _as_array(outputs)
        logits = torch.from_numpy(self._outputs_of(*arrays))
        summary = self.agent.summary_from(logits, *tensors).numpy()
        probabilities = log_policy(logits, tensors[1]).softmax(-1).numpy()
        return probabilities, mean + std * critic(summary, np.ones(len(summary), np.int8))[:, 0]

    def payoff(self, game: Game) -> Payoff:
        """What its values are the values of. Two players' are those of the result, undiscounted."""
        return Payoff.of(game, self.gamma if game.players == 1 else 1, self.objective == "risk")

    def act(self, turn: Turn) -> np.ndarray | tuple[np.ndarray, Extras]:
        built, given = self.agent.architecture, turn.action_layout
        if built.actions != (None if given.kind == DISCRETE else given):
            own = built.actions.space if built.actions else DISCRETE
            raise UsageError(f"this network's actions are {own}, but here they are {given.space}")
        inputs = built.inputs(turn.observation_space, turn.inputs)
        if not built.recurrent:
            outputs = (self._outputs if built.actions else self.scores)(inputs, turn.masks)
            return self._choose(outputs, turn)
        before = self._memory.recall(turn.games, turn.players, built.memory_size)
        with torch.inference_mode():
            observations, masks = self._tensors(*self._checked(inputs, turn.masks))
            memory = Sequences(torch.as_tensor(before, device=masks.device))
            outputs, after = map(_as_array, self.agent.step(observations, masks, memory)[::2])
        self._memory.keep(turn.games, turn.players, after)
        return self._choose(outputs, turn), {"memory": before, "next_memory": after}

    def _choose(self, outputs: np.ndarray, turn: Turn) -> np.ndarray:
        """`Discrete` actions are chosen by kernels, which fused rollouts share."""
        if (layout := self.agent.architecture.actions) is None:
            if self.greedy:
                return best_actions(outputs, turn.masks)
            return sample_actions(outputs, turn.masks, turn.rngs)
        with torch.inference_mode():
            tensor = partial(torch.as_tensor, device=self.agent.device)
            policy = self.agent.distribution(tensor(outputs), tensor(turn.masks != 0))
            if self.greedy:
                return policy.mode().cpu().numpy()
            fractions = random_fractions(checked_rngs(turn.rngs, len(outputs)), len(layout.low))
            return policy.sample(tensor(fractions.astype(np.float32))).cpu().numpy()

    @property
    def plays_by_network(self) -> bool:  # type: ignore[override]
        methods = {name: getattr(self, name) for name in ("act", "scores", "reset")}
        return all(
            getattr(v, "__func__", v) is getattr(NetworkPolicy, k) for k, v in methods.items()
        )

    def in_search(self, game: Game) -> Leaves | None:
        """The weights as they are now, for one thread's kernels; `None` if torch must run them."""
        agent, (mean, std) = self.agent, self.agent.value_units
        units = float(mean), float(std), UNPROVEN if game.players == 2 else math.inf
        if isinstance(agent, Lines):
            is_plain = agent.suits_kernels and not (self.objective or agent.recurrence)
            is_plain = is_plain and self._kernel_observes(game, self.reads)
            return self._lines.in_search(agent, game, self.reads, units) if is_plain else None
        actor = self.compiled_actor(game, self.reads, MAX_WEIGHTS_IN_SEARCH)
        built, critic = agent.architecture, self._compiled("critic", MAX_WEIGHTS_IN_SEARCH)
        if actor is None or critic is None:
            return None
        reads_actor = built.critic_reads_actor and not self.objective
        if agent.by_rows and not self.objective and (reads_actor or not built.follows_policy):
            return None  # the kernel gives such a critic only the mean row under the policy
        if reads_actor and not built.layers:
            return None
        view, shape, dtype = game.layout(self.reads)
        observation = np.zeros(shape, dtype)
        rows = observation.reshape(-1, actor.layers.inputs)
        sizes = game.num_actions, critic.layers.inputs, 1
        priors, summary, output = (np.zeros(size, np.float32) for size in sizes)
        weights = actor.as_it_is_now(summary if reads_actor else summary[:0]), critic.as_it_is_now()
        arrays = observation, rows, summary, output
        kind = KINDS_OF_OUTPUT[self.objective]
        return LeafNetwork(*units, priors, view, *weights, agent.by_rows, kind, *arrays)

    def compiled_actor(self, game: Game, kind: str, most: int = MAX_WEIGHTS) -> CompiledMlp | None:
        """If a kernel can observe that game and score its actions just as `scores` would."""
        if not self._kernel_observes(game, kind):
            return None
        _, shape, dtype = game.layout(kind)
        actor = self._compiled("actor", most)
        is_whole = actor and math.prod(shape[self.agent.by_rows :]) == actor.layers.inputs
        return actor if actor and is_whole and actor.reads(dtype) else None

    def _kernel_observes(self, game: Game, kind: str) -> bool:
        view, shape, _ = game.layout(kind)
        if self.scaling or not (is_compiled(game.rules) and is_compiled(view)):
            return False
        if np.any(getattr(game.observation_spaces[kind], "start", 0)):
            return False
        self.agent.require_fit(shape, game.num_actions)
        return True

    def _compiled_for(self, observations: np.ndarray) -> CompiledMlp | None:
        actor = self._compiled("actor")
        return actor if actor and actor.reads(observations.dtype) else None

    def _compiled(self, part: str, most: int = MAX_WEIGHTS) -> CompiledMlp | None:
        """The actor or the critic as a kernel, where that can be and is quicker."""
        built = self.agent.architecture
        if built.actor_layers is None or built.recurrent or not self.agent.is_on_cpu:
            return None
        now = identity(module := getattr(self.agent, part))
        if self._kernels.get((part, most), (None,))[0] != now:
            orders = built.action_orders if part == "actor" else ()
            layers = getattr(built, f"{part}_layers")
            self._kernels[part, most] = now, compile_mlp(module, layers, most, orders)
        return self._kernels[part, most][1]

    def __copy__(self) -> Self:
        """It shares the kernels, which a pickle leaves out."""
        policy = object.__new__(type(self))
        vars(policy).update(vars(self))
        return policy

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kernels": {}, "_lines": CompiledLines()}

    def _checked(self, observations: Any, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        observations, masks = np.asarray(observations), (np.asarray(masks) != 0).view(np.int8)
        if self.scaling:
            observations = self.scaling(observations)
        observations = self.agent.architecture.inputs(None, observations)
        shapes = (observations.shape[1:], masks.shape[1])
        if len(masks) > self._rows_checked.get(shapes, -1):
            self.agent.require_fit(*shapes)
            require_memory_for_pass(self.agent, shapes[0], len(masks))
            self._rows_checked[shapes] = len(masks)
        return observations, masks

    def _tensors(self, observations: np.ndarray, masks: np.ndarray) -> tuple[Tensor, Tensor]:
        device = self.agent.device
        inputs = self.agent.as_read(torch.as_tensor(observations, device=device))
        return inputs, torch.as_tensor(masks.view(bool), device=device)


def _as_array(tensor: Any) -> np.ndarray:
    return tensor.float().contiguous().cpu().numpy()
