"""The checkpoint: one safetensors file, with JSON in its header. Loading it runs nothing."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from gymnasium import spaces
from safetensors import SafetensorError
from torch import Tensor

from ...common.errors import UsageError
from ...common.files import when_unshared, write_atomically
from ...common.limits import require_memory
from ...common.reading import check_format
from ...envs.wrappers.saved import SavedWrapper
from ..networks.agent import Agent
from ..networks.architecture import Architecture
from ..networks.custom import Custom, Network, make_module
from ..networks.kinds import make_agent
from ..networks.seeding import seeded
from .metadata import Progress, RunMetadata
from .packing import as_tensors, from_tensors, unpacked

FORMAT_VERSION = 7
MAX_BYTES = 8 * 2**30
WRAPPERS = "wrappers"  # begins the names of the tensors that hold their state

_RETURN_MOMENTS = ("learner.return_moments", "memory.return_moments")  # the second, in format 1
_FOR_PLAYING = ("agent.", "bounds", *_RETURN_MOMENTS)
_AGENT_WRAPPERS = f"{WRAPPERS}.agent"
_DAMAGE = AttributeError, KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError


@dataclass
class Checkpoint:
    architecture: Architecture
    progress: Progress
    tensors: dict[str, Tensor]  # "agent.*" are the weights
    metadata: RunMetadata
    learner: Any = None  # the learner's state, with names in place of its tensors
    score: float | None = None  # of the greedy policy, where `eval_every` found these the best
    version: int = FORMAT_VERSION  # of the file that it came from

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
        built = self.architecture
        with seeded(0):
            agent = (
                Custom(built, make_module(network, self._input_space(), built))
                if built.kind == "custom"
                else make_agent(built)
            )
        try:
            if trained:
                agent.load_state_dict(under("agent.", self.tensors))
                agent.return_moments[:] = self.return_moments
        except RuntimeError as error:
            reason = " ".join(str(error).split())
            raise UsageError(f"the checkpoint does not fit the network: {reason}") from None
        return agent.cpu().eval()

    def learners_state(self) -> dict[str, Any]:
        if self.version > 1:
            return unpacked(self.learner, self.tensors)
        state = {name: saved.numpy() for name, saved in under("memory.", self.tensors).items()}
        return state | {"adam": under("adam.", self.tensors)}

    def _input_space(self) -> spaces.Box:
        shape = self.architecture.shape
        if "bounds" not in self.tensors:
            return spaces.Box(-np.inf, np.inf, shape)
        return spaces.Box(*checked(self.tensors, "bounds", (2, *shape), torch.float32))

    def save(self, path: Path) -> None:
        origin, tensors = dict(vars(self.metadata)), self.tensors
        if wrappers := origin.get("wrappers"):
            tensors = tensors | as_tensors([each._asdict() for each in wrappers], _AGENT_WRAPPERS)
            origin["wrappers"] = [each.name for each in wrappers]
        header = {
            "format": FORMAT_VERSION,
            "architecture": asdict(self.architecture),
            "progress": asdict(self.progress),
            "origin": origin,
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
    def load(cls, path: Path, metadata_of_format_1: Callable[[], RunMetadata]) -> "Checkpoint":
        try:
            if (size := path.stat().st_size) > MAX_BYTES:
                raise UsageError(f"it is larger than the limit of {MAX_BYTES >> 30} GiB")
            require_memory(size, "it", "load it on a larger one")
            # Read at once and not mapped, since a run may be about to replace the file.
            data = when_unshared(path.read_bytes)
            tensors = safetensors.torch.load(data)
            entries = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            header = json.loads((entries.get("__metadata__") or {})["gridplay"])
            version = check_format(header["format"], FORMAT_VERSION)
            built = Architecture.from_json(header["architecture"])
            progress = Progress.from_json(header["progress"])
            score = None if header.get("score") is None else float(header["score"])
            metadata = _metadata(header.get("origin"), tensors) or metadata_of_format_1()
            tensors = {k: v for k, v in tensors.items() if not k.startswith(_AGENT_WRAPPERS)}
            checkpoint = cls(
                built, progress, tensors, metadata, header.get("learner"), score, version
            )
            if name := checkpoint.diverged_tensor():
                raise UsageError(f"{name} is not finite")
        except _DAMAGE as error:
            cause = f"its header lacks {error}" if isinstance(error, KeyError) else error
            raise UsageError(f"cannot read the checkpoint {path}: {cause}") from None
        return checkpoint


def _metadata(stored: Any, tensors: dict[str, Tensor]) -> RunMetadata | None:
    if stored is not None and stored.get("wrappers") is not None:
        saved = from_tensors(tensors, _AGENT_WRAPPERS) if stored["wrappers"] else []
        stored = stored | {"wrappers": tuple(SavedWrapper(**each) for each in saved)}
    return None if stored is None else RunMetadata(**stored)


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
