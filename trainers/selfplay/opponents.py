"""Self-play against past selves: prioritised fictitious self-play (Vinyals et al., 2019).

Every `pool_updates` the agent joins the pool, in the place of the rival that it beats most often
once that is full, and the envs are dealt out again. A past self is drawn in proportion to the
square of the fraction of the points that it takes; a quarter of the envs meet the agent itself.
"""

from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ...envs.core.game import Game
from ...policies.memory import Memory
from ...policies.networks.agent import Agent
from ...policies.networks.policy import NetworkPolicy
from ...policies.policy import Policy, Turn, ask
from ...policies.runs.checkpoint import checked, under
from ...rollouts.loop import Episode

_ITSELF_EVERY = 4  # envs


class OpponentPool(Policy):
    """Plays each env by its own rival. The first is the agent; the others begin as it does."""

    def __init__(self, agent: Agent, size: int, num_envs: int) -> None:
        copies = [deepcopy(agent).requires_grad_(False) for _ in range(size)]
        self._rivals = [NetworkPolicy(each, greedy=False) for each in (agent, *copies)]
        self._rival_of = np.zeros(num_envs, np.int64)
        self._results = np.zeros((1 + size, 2))  # a rival's points, and its games
        self._added, self._memory = 0, Memory()

    def prepare(self, game: Game | None) -> None:
        for rival in self._rivals:
            rival.prepare(game)

    def with_memory(self, memory: Memory) -> Self:
        """A rival that is dealt an env in mid-game goes on from what the last one remembered."""
        pool = copy(self)
        pool._memory = memory
        return pool

    def reset(self, games: np.ndarray) -> None:
        self._memory.forget(games)

    def act(self, turn: Turn) -> np.ndarray:
        actions, rivals = turn.action_layout.first_legal(turn.masks), self._rival_of[turn.games]
        for rival in np.unique(rivals):
            rows = rivals == rival
            actions[rows] = ask(self._rivals[rival].with_memory(self._memory), turn.take(rows))[0]
        return actions

    def record(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            self._results[self._rival_of[episode.env]] += (1 - np.sign(episode.score)) / 2, 1

    def add_agent(self) -> None:
        size = len(self._rivals) - 1
        place = 1 + (self._added if self._added < size else int(self._strengths()[1:].argmin()))
        self._rivals[place].agent.load_state_dict(self._rivals[0].agent.state_dict())
        self._results /= 2  # they are of an agent that has since changed
        self._results[place], self._added = 0, self._added + 1
        weights = torch.from_numpy(self._strengths()[1 : 1 + self._added] ** 2)
        self._rival_of[:] = 1 + torch.multinomial(weights, len(self._rival_of), True).numpy()
        self._rival_of[_ITSELF_EVERY - 1 :: _ITSELF_EVERY] = 0

    def _strengths(self) -> np.ndarray:
        points, games = self._results.T
        return (points + 1) / (games + 2)

    def state_dict(self) -> dict[str, Tensor]:
        state = {
            f"{place}.{name}": value
            for place, rival in enumerate(self._rivals[1:], 1)
            for name, value in rival.agent.state_dict().items()
        }
        arrays = {"rival_of": self._rival_of, "results": self._results, "added": self._added}
        return state | {name: torch.tensor(array) for name, array in arrays.items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for place, rival in enumerate(self._rivals[1:], 1):
            rival.agent.load_state_dict(under(f"{place}.", state))
        rivals = checked(state, "rival_of", self._rival_of.shape, torch.int64)
        self._rival_of[:] = rivals.clip(0, len(self._rivals) - 1)
        self._results[:] = checked(state, "results", self._results.shape, torch.float64)
        self._added = max(0, int(checked(state, "added", (), torch.int64)))
