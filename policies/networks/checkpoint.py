"""The checkpoint: one safetensors file, with JSON in its header. Loading it runs nothing."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.torch
import torch
from gymnasium import spaces
from safetensors import SafetensorError
from torch import Tensor

from ...common.errors import UsageError, unknown
from ...common.files import when_unshared, write_atomically
from ...common.limits import require_memory
from ...common.options import whole_number
from ...common.reading import check_format
from ...envs.wrappers.saved import SavedWrapper
from .agent import Agent, Architecture
from .custom import Network, make_module
from .packing import as_tensors, from_tensors
from .registry import MAX_HIDDEN, MAX_LAYERS, network_class
from .seeding import seeded

FORMAT_VERSION = 4
MAX_BYTES = 8 * 2**30
WRAPPERS = "wrappers"  # begins the names of the tensors that hold their state

_MAX_COUNT, _MAX_SIDE, _MAX_AXES, _MAX_PER_CELL = 2**62, 2**31, 32, 2**14
_RETURN_MOMENTS = ("learner.return_moments", "memory.return_moments")  # the second, in format 1
_MAX_CATEGORY = 2**24  # which a float32 still holds exactly
_FOR_PLAYING = ("agent.", "bounds", *_RETURN_MOMENTS)
_AGENT_WRAPPERS = f"{WRAPPERS}.agent"


@dataclass
class Progress:
    """How far a run has come."""

    updates: int = 0
    steps: int = 0
    episodes: int = 0
    seconds: float = 0.0
    last_steps: int = 0  # of the latest update; formats before 4 do not say

    def first_reached(self, steps: int) -> bool:
        """Whether the latest update was the first to reach so many steps."""
        usual = 2 * self.steps / (self.updates + 1)  # whole episodes grow, from nearly nothing
        return 0 <= self.steps - steps < (self.last_steps or usual)


class Origin(NamedTuple):
    """What playing needs to know about training, and would have to run users' code to find out."""

    game: str  # our game under any wrappers; else the env, as the config names it
    env: dict | None  # that game's options, where they are not the config's
    reads: str | None  # as for a `Policy`; `None` if it cannot play without its wrappers
    simulations: int | None  # of the search that it plays by; `None` if it cannot guide one
    wrappers: tuple | None = None  # the agent's `SavedWrapper`s; formats before 4 do not say


@dataclass
class Checkpoint:
    architecture: Architecture
    progress: Progress
    tensors: dict[str, Tensor]  # "agent.*" are the weights
    origin: Origin | None = None  # format 1 has none
    learner: Any = None  # the learner's state, with names in place of its tensors
    score: float | None = None  # of the greedy policy, where `eval_every` found these the best

    @property
    def return_moments(self) -> np.ndarray:
        """As an `Agent`'s. Only PPO and A2C keep their critic in other units than the reward's."""
        for name in self.tensors.keys() & _RETURN_MOMENTS:
            return checked(self.tensors, name, (2,), torch.float64)
        return np.array([0.0, 1.0])

    def for_playing(self) -> Self:
        """Without what only resuming needs."""
        kept = {k: v for k, v in self.tensors.items() if k.startswith(_FOR_PLAYING)}
        return replace(self, tensors=kept, learner=None)

    def make_agent(self, network: Network | None, trained: bool = True) -> Agent:
        """On the CPU. Untrained, its last layers are zero: a uniform policy, and no values."""
        built, module = self.architecture, []
        with seeded(0):
            if built.kind == "custom":
                module = [make_module(network, self._input_space(), built.num_actions)]
            agent: Agent = network_class(built.kind)(built, *module)
        try:
            if trained:
                agent.load_state_dict(under("agent.", self.tensors))
                agent.return_moments[:] = self.return_moments
        except RuntimeError as error:
            reason = " ".join(str(error).split())
            raise UsageError(f"the checkpoint does not fit the network: {reason}") from None
        return agent.cpu().eval()

    def _input_space(self) -> spaces.Box:
        shape = self.architecture.shape
        if "bounds" not in self.tensors:
            return spaces.Box(-np.inf, np.inf, shape)
        return spaces.Box(*checked(self.tensors, "bounds", (2, *shape), torch.float32))

    def save(self, path: Path) -> None:
        origin, tensors = self.origin._asdict() if self.origin else {}, self.tensors
        if wrappers := origin.get("wrappers"):
            tensors = tensors | as_tensors([each._asdict() for each in wrappers], _AGENT_WRAPPERS)
            origin["wrappers"] = [each.name for each in wrappers]
        header = {
            "format": FORMAT_VERSION,
            "architecture": asdict(self.architecture),
            "progress": asdict(self.progress),
            "origin": origin or None,
            "learner": self.learner,
            "score": self.score,
        }
        tensors = {k: v.detach().cpu().contiguous().clone() for k, v in tensors.items()}
        write_atomically(path, safetensors.torch.save(tensors, {"gridplay": json.dumps(header)}))

    def diverged_tensor(self) -> str | None:
        """The name of one with a NaN, or with an infinite weight of a built-in network."""
        is_ours = self.architecture.kind != "custom"
        for name, tensor in self.tensors.items():
            strict = is_ours and name.startswith("agent.")
            if name.startswith(WRAPPERS):  # a wrapper may mean something by a NaN
                continue
            if (~tensor.isfinite() if strict else tensor.isnan()).any():
                return name
        return None

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            if (size := path.stat().st_size) > MAX_BYTES:
                raise UsageError(f"it is larger than the limit of {MAX_BYTES >> 30} GiB")
            require_memory(size, "it", "load it on a larger one")
            # Read at once and not mapped, since a run may be about to replace the file.
            data = when_unshared(path.read_bytes)
            tensors = safetensors.torch.load(data)
            entries = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            header = json.loads((entries.get("__metadata__") or {})["gridplay"])
            check_format(header["format"], FORMAT_VERSION)
            described = _architecture(header["architecture"]), _progress(header["progress"])
            score = None if header.get("score") is None else float(header["score"])
            origin = _origin(header, tensors)
            tensors = {k: v for k, v in tensors.items() if not k.startswith(_AGENT_WRAPPERS)}
            checkpoint = cls(*described, tensors, origin, header.get("learner"), score)
            if name := checkpoint.diverged_tensor():
                raise UsageError(f"{name} is not finite")
        except (KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
            cause = f"its header lacks {error}" if isinstance(error, KeyError) else error
            raise UsageError(f"cannot read the checkpoint {path}: {cause}") from None
        return checkpoint


def _architecture(given: Any) -> Architecture:
    lists = {name: tuple(given.get(name, ())) for name in ("categories", "keys")}
    read = Architecture(**given | lists | {"shape": tuple(given["shape"])})
    if not all(isinstance(key, str) for key in read.keys):
        raise UsageError("keys must be text")
    for size in read.categories:
        whole_number("categories", size, 1, _MAX_CATEGORY)
    if read.categories and len(read.categories) >= read.shape[-1]:
        raise UsageError("it has more categories than inputs")
    if read.objective not in ("", "return", "risk"):
        raise unknown("objective", read.objective, ["return", "risk"])
    if len(read.shape) != (network_class(read.kind).axes or min(len(read.shape), _MAX_AXES)):
        raise UsageError(f"a {read.kind} cannot read observations of {len(read.shape)} axes")
    for side in read.shape:
        whole_number("shape", side, 1, _MAX_SIDE)
    whole_number("num_actions", read.num_actions, 1, _MAX_SIDE)
    whole_number("per_cell", read.per_cell, 0, _MAX_PER_CELL)
    whole_number("hidden", read.hidden, 1, MAX_HIDDEN)
    whole_number("critic_hidden", read.critic_hidden, 1, MAX_HIDDEN)
    whole_number("layers", read.layers, 0, MAX_LAYERS)
    for name in ("follows_policy", "own_critic", "channels_last", "scales_planes"):
        if not isinstance(getattr(read, name), bool):
            raise UsageError(f"{name} must be true or false")
    return read


def _origin(header: dict[str, Any], tensors: dict[str, Tensor]) -> Origin | None:
    if header.get("origin") is None:
        return None
    origin = Origin(**header["origin"])
    if origin.wrappers is not None:
        saved = from_tensors(tensors, _AGENT_WRAPPERS) if origin.wrappers else []
        origin = origin._replace(wrappers=tuple(SavedWrapper(**each) for each in saved))
    for part in (origin, *(origin.wrappers or ())):
        if not all(map(isinstance, part, type(part).__annotations__.values())):
            raise UsageError("its origin is damaged")
    return origin


def _progress(given: dict[str, Any]) -> Progress:
    given = {"last_steps": 0} | given
    for name in ("updates", "steps", "episodes", "last_steps"):
        whole_number(name, given[name], 0, _MAX_COUNT)
    if not 0 <= given["seconds"] < _MAX_COUNT:
        raise UsageError(f"seconds must be a number from 0 up, not {given['seconds']!r:.40}")
    return Progress(**given)


def checked(
    tensors: dict[str, Tensor], name: str, shape: tuple[int, ...], dtype: torch.dtype
) -> np.ndarray:
    """The named tensor, if it has that shape and type. NumPy would broadcast a short one."""
    if name not in tensors or (tensors[name].shape, tensors[name].dtype) != (shape, dtype):
        raise UsageError(f"the checkpoint is damaged: {name} must be {dtype} {list(shape)}")
    return tensors[name].numpy()


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, without it."""
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
