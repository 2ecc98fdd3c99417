"""What can be set about training. Nothing here imports torch, so `--help` stays quick."""

import math
from dataclasses import Field, field
from typing import ClassVar, Literal

from ...common.errors import UsageError, unknown
from ...common.imports import has_scheme
from ...common.options import Options, option, option_like
from ...policies.networks.architecture import MAX_HIDDEN, MAX_LAYERS

# These change nothing that is learned, but for the last bits that a device decides.
FREE_ON_RESUME = ("device", "checkpoint_seconds", "checkpoint_every", "eval_every")
NETWORKS = ("auto", "mlp", "scorer", "patterns", "lines", "cnn")


class Settings(Options):
    """The settings that every learner has."""

    critic_follows_policy: ClassVar[bool] = False
    self_play_only: ClassVar[bool] = False
    discrete_only: ClassVar[bool] = False  # it needs a score for each action
    sparse_inputs: ClassVar[bool] = True  # where the observation allows
    decaying: ClassVar[tuple[str, ...]] = ("learning_rate",)  # the settings that fall over a run

    seed: int = option(0, "decides the first weights and every game played", 0, 2**63 - 1)
    steps: int | None = option(1_000_000, "stop after this many env steps", 1)
    episodes: int | None = option(None, "stop after this many episodes", 1)
    init: str | None = option(None, "start from the weights of this run, or of pretrained")
    num_envs: int = option(32, "games played at once", 1, 65_536)
    episode_steps: int | None = option(1000, "truncate a training episode after this many steps", 1)
    device: Literal["auto", "cpu", "cuda", "mps"] = option("auto", "where the network runs")
    threads: int = option(1, "torch's CPU threads; the weights' last bits depend on it", 1, 256)
    network: str = option("auto", "auto, mlp, scorer, patterns, lines, cnn, or py:module.name")
    hidden: int = option(64, "width of the hidden layers; a CNN's channels", 1, MAX_HIDDEN)
    layers: int = option(1, "number of hidden layers; 0 is a linear policy", 0, MAX_LAYERS)
    later_hidden: int | None = option(
        None, "width of the hidden layers after the first; none is the network's own", 1, MAX_HIDDEN
    )
    channels: int = option(16, "of the CNN that auto gives an outside env's image", 1, MAX_HIDDEN)
    activation: Literal["relu", "tanh"] = option("relu", "of the hidden layers; not in a CNN")
    layer_norm: bool = option(False, "normalise the first hidden layer; not in a CNN")
    shared_trunk: bool = option(False, "an MLP's critic is a linear map of its last hidden layer")
    critic_hidden: int = option(64, "width of the critic's two hidden layers", 1, MAX_HIDDEN)
    standardise: bool = option(True, "scale inputs by their standard deviation under random play")
    running_statistics: bool = option(False, "and go on scaling them by all that training shows")
    gamma: float = option(0.99, "discount", 0, 1)
    learning_rate: float = option(0.01, "Adam's first rate; it falls linearly", 0, 1e6)
    final_rate: float = option(0.1, "the fraction of the learning rates that is left at last", 0, 1)
    decay_steps: int | None = option(None, "the rate has fallen by then; none is the run's end", 1)
    strength_games: int = option(
        64, "in self-play, games against each fixed rival a test", 0, 65_536
    )
    checkpoint_seconds: float = option(5.0, "time between checkpoints", 0)
    checkpoint_every: int | None = option(None, "keep the weights after every so many steps", 1)
    eval_every: int | None = option(None, "score the greedy policy after every so many steps", 1)
    eval_games: int = option(32, "episodes in each such score", 1, 1_000_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps is None and self.episodes is None:
            raise UsageError("training needs a budget: give steps or episodes")
        if not has_scheme(self.network, "py"):
            vars(self)["network"] = kind = self.network.strip().lower()
            if kind not in (*NETWORKS, "custom"):
                raise unknown("network", kind, [*NETWORKS, "py:module.name"])

    def __init_subclass__(cls) -> None:
        """A setting that is only given a new default keeps its type, its help and its range."""
        for name, item in cls.__dataclass_fields__.items():
            if name in vars(cls) and item.metadata and not isinstance(vars(cls)[name], Field):
                cls.__annotations__.setdefault(name, item.type)
                setattr(cls, name, field(default=vars(cls)[name], metadata=item.metadata))
        super().__init_subclass__()


class PoolSettings(Settings):
    """Of the learners that can play their past selves."""

    opponent_pool: int = option(0, "self-play against up to this many past selves", 0, 256)
    pool_updates: int = option(10, "updates before the agent joins that pool again", 1)


class REINFORCESettings(PoolSettings):
    """Monte Carlo policy gradient; each update plays one whole episode in each env."""

    baseline: Literal["none", "episode", "recent", "value"] = option(
        "value", "what is subtracted from the returns"
    )
    time_aware: bool = option(True, "the value baseline allows for the steps left before the cap")
    value_learning_rate: float = option(0.003, "Adam's rate for the critic", 0, 1e6)
    entropy_bonus: float = option(0.0, "weight of the policy's entropy in the objective", 0)
    gradient_variance: bool = option(False, "log the variance of the gradient's estimate")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gradient_variance and self.num_envs < 2:
            raise UsageError(
                "gradient_variance compares episodes, so it needs num_envs of 2 or more"
            )


class SegmentSettings(Settings):
    """Of the learners that play a few steps between updates."""

    critic_follows_policy = True
    decaying = ("learning_rate", "value_learning_rate")

    layers = 2
    learning_rate = 0.002
    segment_steps: int = option(32, "steps in each env between updates", 1, 1_000_000)
    gae_lambda: float = option(
        0.9, "0 trusts the critic after one step; 1, only where it must", 0, 1
    )
    value_learning_rate: float = option_like(REINFORCESettings, "value_learning_rate", 0.002)
    value_weight: float = option(0.5, "weight of the critic's loss; a CNN's body feels it", 0)
    max_gradient_norm: float = option(1.0, "longer gradients are shortened to this", 1e-9)


class ActorCriticSettings(SegmentSettings, PoolSettings):
    entropy_bonus: float = option_like(REINFORCESettings, "entropy_bonus", 0.01)
    final_entropy: float = option(1.0, "the fraction of that weight that is left at last", 0, 1)
    recurrent: Literal["gru", "lstm"] | None = option(None, "give the agent a memory")
    recurrent_hidden: int = option(64, "width of that memory", 1, MAX_HIDDEN)
    sequence_steps: int = option(32, "steps that its gradient flows back through, at most", 1)


class A2CSettings(ActorCriticSettings):
    """Advantage actor-critic; one gradient step for each segment."""

    epochs: ClassVar[int] = 1
    minibatch: ClassVar[float] = math.inf  # the whole segment

    segment_steps = 16


class PPOSettings(ActorCriticSettings):
    """Proximal policy optimisation; several clipped steps for each segment."""

    steps = 300_000
    segment_steps = 64
    epochs: int = option(4, "passes over each segment", 1, 1000)
    minibatch: int = option(512, "steps in one gradient step, about", 1)
    clip: float = option(
        0.2, "how far an action's probability may usefully change, as a fraction", 0
    )


class AlphaZeroSettings(SegmentSettings):
    """Self-play by a Gumbel tree search, whose findings train the network that guides it."""

    self_play_only = discrete_only = True

    steps = 100_000
    num_envs = 128
    gamma = 1.0
    segment_steps = 16
    value_weight = 1.0
    epochs: int = option_like(PPOSettings, "epochs", 3)
    minibatch: int = option_like(PPOSettings, "minibatch", 128)
    simulations: int = option(16, "of the search, for each move of self-play", 1, 50_000)
    considered: int = option(8, "root actions that share the simulations", 1, 4096)
    random_share: float = option(0.1, "of the moves, so that games do not all go one way", 0, 1)
    opening_moves: int = option(0, "a game begins with up to this many random moves", 0, 1000)
    candidate_share: float = option(
        0.0, "of the random moves, those drawn from the candidates of the game's searches", 0, 1
    )
    temperature: float | None = option(
        None, "flattens the root's prior; none is 1.3, or 1.05 with over 64 actions", 1, 1000
    )
    symmetries: bool = option(True, "turn and mirror the positions of a symmetric game")
    buffer_size: int | None = option(
        None, "positions kept to be learned again; none learns each segment alone", 1, 2**31 - 1
    )
    window: float = option(0.2, "the latest fraction of the run that is drawn from", 0, 1)
    ownership_weight: float = option(0.0, "of a CNN's loss for foreseeing the last board", 0, 1e6)
    settle_nodes: bool = option(True, "search no further where the children prove a node's result")
    reuse_tree: bool = option(False, "keep what the search found under the move that is played")


class DQNSettings(Settings):
    """Double DQN with n-step returns; it learns from a replay buffer after each segment."""

    objective: ClassVar[str] = "return"
    discrete_only = True

    steps = 100_000
    num_envs: int = option_like(Settings, "num_envs", 16)
    layers = 2
    learning_rate = 0.002
    checkpoint_seconds = 30.0  # each holds the buffer
    segment_steps: int = option_like(SegmentSettings, "segment_steps", 16)
    n_step: int = option(
        5, "rewards before a target bootstraps; a segment's end is sooner", 1, 1000
    )
    gradient_steps: int = option(16, "after each segment", 1, 1_000_000)
    minibatch: int = option(128, "samples in one gradient step", 1, 1_000_000)
    buffer_size: int = option(100_000, "observations that the replay buffer holds", 2, 2**31 - 1)
    learning_starts: int = option(1000, "learn once the buffer holds this many", 0)
    target_rate: float = option(0.5, "how far the target network follows in an update", 0, 1)
    first_epsilon: float = option(1.0, "the probability of a random move, at first", 0, 1)
    final_epsilon: float = option(0.02, "the probability of a random move, at last", 0, 1)
    exploration: float = option(0.2, "the fraction of the run over which epsilon falls", 0, 1)
    max_gradient_norm: float = option_like(SegmentSettings, "max_gradient_norm", 10.0)
    scale_rewards: bool = option(False, "learn Q-values in units of the rewards' running size")

    def __post_init__(self) -> None:
        super().__post_init__()
        least = max(self.learning_starts, 2 * self.num_envs * self.segment_steps)
        if self.buffer_size < least:
            raise UsageError(
                f"buffer_size must be at least {least:,}: "
                "learning_starts, and twice num_envs x segment_steps"
            )


class CEMSettings(Settings):
    """The noisy cross-entropy method; each env tries weights of its own for an episode."""

    decaying = ("noise",)
    discrete_only = True
    sparse_inputs = False  # its trials run as dense layers anyway, and need inputs that are centred

    num_envs = 100
    layers = 0
    elite_share: float = option(0.1, "the fraction of the trials that the next follow", 0, 1)
    noise: float = option(0.04, "added to each weight's variance; it falls to a tenth", 0, 1e6)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("gamma", "learning_rate"):
            if getattr(self, name) != getattr(Settings, name):
                raise UsageError(f"cem has no use for {name}; see noise and elite_share")


class TDSettings(Settings):
    """Afterstate values by temporal differences, exact over chance where the game lists it."""

    discrete_only = True

    final_rate = 0.01  # the targets are exact, so what noise is left is the steps' own

    num_envs = 128
    episode_steps = None
    layers = 2
    learning_rate = 0.002
    objective: Literal["return", "risk"] = option(
        "return", "what is learned: the discounted return, or the log of the risk of dying"
    )
    focus: float = option(0.4, "under risk, how much chance favours dangerous outcomes", 0, 10)
    random_share: float = option_like(AlphaZeroSettings, "random_share", 0.02)
    segment_steps: int = option_like(SegmentSettings, "segment_steps", 4)
    epochs: int = option_like(PPOSettings, "epochs", 1)
    minibatch: int = option_like(PPOSettings, "minibatch", 128)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.objective == "risk" and not 0 < self.gamma < 1:
            raise UsageError("under risk, gamma must lie between 0 and 1: in the end all must die")
