"""What `train`'s `on_update` is told, and what it can do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, SupportsFloat

from ...common.errors import UsageError
from ...policies.policy import Policy


@dataclass
class Controls:
    """The trainer's side of an `Update`. It lapses when `on_update` returns."""

    copy_policy: Callable[[], Policy]
    log: Callable[[Mapping[str, float]], None]
    is_stopped: bool = False


@dataclass(frozen=True)
class Update:
    path: Path
    share_done: float
    steps: int
    episodes: int
    figures: Mapping[str, float]  # the metrics, by their TensorBoard tags

    @cached_property
    def policy(self) -> Policy:
        """As `load` would give it now. It is a copy: it can be kept, and play does not train it."""
        return self._controls("policy").copy_policy()

    def log(self, tag: str, value: SupportsFloat) -> None:
        """Add a metric of your own to TensorBoard, at this update's step."""
        if not isinstance(tag, str) or not tag.strip() or tag in self.figures:
            raise UsageError(f"log needs a tag that the run does not use itself, not {tag!r:.80}")
        try:
            number = value.__float__()
        except (AttributeError, RuntimeError, TypeError, ValueError):
            raise UsageError(f"{tag} must be one number, not {value!r:.80}") from None
        self._controls("log").log({tag: number})

    def stop(self) -> None:
        """End training after this update. The run is saved whole, and can be resumed."""
        self._controls("stop").is_stopped = True

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != _CONTROLS}

    def _controls(self, use: str) -> Controls:
        if _CONTROLS not in vars(self):
            raise UsageError(f"the run has moved on: use Update.{use} inside on_update")
        return vars(self)[_CONTROLS]


OnUpdate = Callable[[Update], object]

_CONTROLS = "_lent"


def tell(on_update: OnUpdate, update: Update, controls: Controls) -> None:
    vars(update)[_CONTROLS] = controls
    try:
        on_update(update)
    finally:
        del vars(update)[_CONTROLS]
