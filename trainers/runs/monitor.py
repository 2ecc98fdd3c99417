"""Watching a run as it trains: its tests of strength, its validation scores and its pictures."""

from collections.abc import Callable
from copy import copy, deepcopy

from ...common.options import describe_options
from ...envs.core.game import Game
from ...envs.rendering.picture import Scene
from ...envs.task import Task
from ...evaluation.replays.recording import filmstrip, record, save_gif
from ...policies.networks.agent import Agent
from ...policies.networks.policy import NetworkPolicy
from ...policies.policy import Policy
from ...policies.runs.checkpoint import under
from ...policies.runs.events import SCORE, STRENGTH
from ...policies.runs.metadata import Progress
from ...policies.runs.run import Run
from ..learners.learner import Learner
from ..selfplay.ladder import Ladder
from ..selfplay.strength import measure_strength, rivals_of
from .config import Config, storable
from .folders import ANIMATION
from .history import Validation
from .metrics import MetricWriter, save_curve
from .resuming import fraction_done, is_due

_PICTURES = 5  # in TensorBoard, over a whole run
_RECORDED_STEPS = 200
_TESTS = 10  # of strength, over a whole run of self-play


class Monitor:
    """Nothing here changes what is learned. `greedy` gives the agent's policy, with no search."""

    def __init__(
        self,
        config: Config,
        self_play: Task | None,
        game: Game | None,
        learner: Learner,
        greedy: Callable[[], Policy],
    ) -> None:
        self._task, self._settings, self._game = config.task, config.settings, game
        self._learner, self._greedy = learner, greedy
        self._self_play = self_play if config.settings.strength_games else None
        self.ladder = Ladder(self._self_play, self._settings) if self._self_play else None
        self._validation = (
            Validation(self._task, self._settings) if self._settings.eval_every else None
        )

    def measure(
        self, run: Run, log: MetricWriter, before: Progress, now: Progress
    ) -> dict[str, float]:
        """Do what has fallen due in the update from `before` to `now`."""
        settings, metrics = self._settings, dict[str, float]()
        began, done = fraction_done(settings, before), fraction_done(settings, now)

        def kept_policy(which: int | str, greedy: bool = False) -> Policy | None:
            agent = self._learner.agent if which == now.steps else self._kept_agent(run, which)
            return None if agent is None else self._under_wrappers(NetworkPolicy(agent, greedy))

        if self._self_play and (began == 0 or int(done * _TESTS) > int(began * _TESTS)):
            player = self._under_wrappers(self._learner.policy)
            metrics |= measure_strength(self._self_play, settings, player)
        if self.ladder and is_due(settings.checkpoint_every, settings, before, now):
            metrics |= self.ladder.rate(now.steps, kept_policy)
        if self._validation and is_due(settings.eval_every, settings, before, now):
            metrics |= self._validation.metrics(self._greedy(), lambda: kept_policy("best", True))
        if self._game and int(done * _PICTURES) > int(began * _PICTURES):
            log.add_picture("play", filmstrip(self._record()), now.steps)
        return metrics

    def draw_results(self, run: Run, config: Config) -> None:
        """The learning curve, and a GIF of the agent's play."""
        task, game = config.task, self._game
        title = f"{config.algo} on {task.label} {describe_options(storable(task.options))}"
        tag, label = SCORE, f"{game.score_name if game else 'return'} per training episode"
        if self._self_play:
            rival = rivals_of(task.kind)[-1]
            tag, label = STRENGTH + rival, f"fraction of the points against {rival}"
        save_curve(run, title, tag, label)
        if game:
            save_gif(self._record(), run.path / ANIMATION)

    def _kept_agent(self, run: Run, which: int | str) -> Agent | None:
        if not run.has_checkpoint(which):
            return None
        agent = deepcopy(self._learner.agent)
        agent.load_state_dict(under("agent.", run.read_checkpoint(which).tensors))
        return agent

    def _under_wrappers(self, policy: Policy) -> Policy:
        """For new envs, whose wrappers will take the present state."""
        if wrappers := self._greedy().agent_wrappers:
            policy = copy(policy)
            policy.agent_wrappers = wrappers
        return policy

    def _record(self) -> list[Scene]:
        return record(self._task, self._greedy(), self._settings.seed, _RECORDED_STEPS)
