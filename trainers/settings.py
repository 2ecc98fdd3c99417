"""What can be set about training. Nothing here imports torch, so `--help` stays quick."""

from pkgutil import resolve_name
from typing import Any, ClassVar, Literal

from ..envs.errors import UsageError, unknown
from ..envs.options import Options, option


class Settings(Options):
    """The settings that every learner has."""

    learner: ClassVar[str]  # where its `Learner` class lives

    seed: int = option(0, "decides the first weights and every game played", 0, 2**63 - 1)
    steps: int | None = option(1_000_000, "stop after this many env steps", 1)
    episodes: int | None = option(None, "stop after this many episodes", 1)
    num_envs: int = option(32, "games played at once", 1, 65_536)
    episode_steps: int | None = option(1000, "cut a training episode after this many steps", 1)
    device: Literal["auto", "cpu", "cuda", "mps"] = option("auto", "where the network runs")
    threads: int = option(1, "torch's CPU threads; the weights' last bits depend on it", 1, 256)
    network: Literal["auto", "mlp", "scorer", "custom"] = option(
        "auto", "a scorer if the observation has a row an action, else an MLP"
    )
    hidden: int = option(64, "width of the hidden layers", 1, 8192)
    layers: int = option(1, "number of hidden layers; 0 is a linear policy", 0, 16)
    standardise: bool = option(True, "scale inputs by their spread under random play")
    gamma: float = option(0.99, "discount", 0, 1)
    learning_rate: float = option(0.01, "Adam's first rate; it falls linearly to a tenth", 0, 1e6)
    checkpoint_seconds: float = option(5.0, "time between checkpoints", 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps is None and self.episodes is None:
            raise UsageError("training needs a budget: give steps or episodes")

    def learner_class(self) -> Any:
        return resolve_name(f"{__package__}.{self.learner}")


class ReinforceSettings(Settings):
    """Monte Carlo policy gradient; each update plays one whole episode in each env."""

    learner = "reinforce:Reinforce"

    baseline: Literal["none", "episode", "recent", "value"] = option(
        "value", "what is subtracted from the returns"
    )
    value_learning_rate: float = option(0.003, "Adam's rate for the value baseline", 0, 1e6)
    entropy_bonus: float = option(0.0, "weight of the policy's entropy in the objective", 0)


ALGORITHMS: dict[str, type[Settings]] = {"reinforce": ReinforceSettings}


def settings_class(algo: object) -> type[Settings]:
    if algo not in list(ALGORITHMS):
        raise unknown("algo", algo, ALGORITHMS)
    return ALGORITHMS[str(algo)]
