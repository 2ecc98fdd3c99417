"""The checkpoint: one safetensors file, with JSON in its header. Loading it runs nothing."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from ...common.errors import UsageError, unknown
from ...common.files import write_atomically
from ...common.memory import require_memory
from ...common.options import whole_number
from ...trainers.algorithms.settings import Settings
from .agent import AGENTS, Architecture

FORMAT_VERSION = 1
MAX_BYTES = 8 * 2**30

_MAX_COUNT, _MAX_SIDE, _MAX_AXES, _MAX_PER_CELL = 2**62, 2**31, 32, 2**14
_AXES = {"scorer": 2, "cnn": 3, "board_scorer": 4}  # of the observation; other kinds take any


@dataclass
class Progress:
    """How far a run has come."""

    updates: int = 0
    steps: int = 0
    episodes: int = 0
    seconds: float = 0.0


@dataclass
class Checkpoint:
    architecture: Architecture
    progress: Progress
    tensors: dict[str, Tensor]  # "agent.*" are the weights; the rest is the learner's own

    def save(self, path: Path) -> None:
        header = {
            "format": FORMAT_VERSION,
            "architecture": asdict(self.architecture),
            "progress": asdict(self.progress),
        }
        tensors = {
            name: value.detach().cpu().contiguous().clone() for name, value in self.tensors.items()
        }
        write_atomically(path, safetensors.torch.save(tensors, {"gridplay": json.dumps(header)}))

    def diverged_tensor(self) -> str | None:
        """The name of one with a NaN, or with an infinite weight of a built-in network."""
        is_ours = self.architecture.kind != "custom"
        for name, tensor in self.tensors.items():
            strict = is_ours and name.startswith("agent.")
            if (~tensor.isfinite() if strict else tensor.isnan()).any():
                return name
        return None

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            if (size := path.stat().st_size) > MAX_BYTES:
                raise UsageError(f"it is larger than the limit of {MAX_BYTES >> 30} GiB")
            require_memory(size, "it", "load it on a larger one")
            with safetensors.safe_open(path, "pt") as file:
                header = json.loads((file.metadata() or {})["gridplay"])
                if whole_number("format", header["format"], 1) > FORMAT_VERSION:
                    raise UsageError(f"format {header['format']} needs a newer gridplay")
                described = _architecture(header["architecture"]), _progress(header["progress"])
                tensors = {name: file.get_tensor(name).clone() for name in list(file.keys())}
            if name := (checkpoint := cls(*described, tensors)).diverged_tensor():
                raise UsageError(f"{name} is not finite")
        except KeyError as error:
            raise UsageError(
                f"cannot read the checkpoint {path}: its header lacks {error}"
            ) from None
        except (OSError, RuntimeError, safetensors.SafetensorError, TypeError, ValueError) as error:
            raise UsageError(f"cannot read the checkpoint {path}: {error}") from None
        return checkpoint


def _architecture(given: Any) -> Architecture:
    read = Architecture(**given | {"shape": tuple(given["shape"])})
    if read.kind not in AGENTS:
        raise unknown("kind of network", read.kind, AGENTS)
    if len(read.shape) != _AXES.get(read.kind, min(len(read.shape), _MAX_AXES)):
        raise UsageError(f"a {read.kind} cannot read observations of {len(read.shape)} axes")
    for side in read.shape:
        whole_number("shape", side, 1, _MAX_SIDE)
    whole_number("num_actions", read.num_actions, 1, _MAX_SIDE)
    whole_number("per_cell", read.per_cell, 0, _MAX_PER_CELL)
    Settings(hidden=read.hidden, layers=read.layers, critic_hidden=read.critic_hidden)
    if not isinstance(read.follows_policy, bool):
        raise UsageError("follows_policy must be true or false")
    return read


def _progress(given: dict[str, Any]) -> Progress:
    for name in ("updates", "steps", "episodes"):
        whole_number(name, given[name], 0, _MAX_COUNT)
    if not 0 <= given["seconds"] < _MAX_COUNT:
        raise UsageError(f"seconds must be a number from 0 up, not {given['seconds']!r:.40}")
    return Progress(**given)


def checked(
    tensors: dict[str, Tensor], name: str, shape: Sequence[int | None], *dtypes: torch.dtype
) -> Tensor:
    """The named tensor, if it has that shape and one of those types. `None` is any length.

    Torch's fused steps check nothing, and NumPy would broadcast a short array silently.
    """
    if name not in tensors:
        raise UsageError(f"the checkpoint is damaged: it lacks {name}")
    tensor = tensors[name]
    sides = zip(tensor.shape, shape, strict=False)
    fits = tensor.ndim == len(shape) and all(wanted in (None, side) for side, wanted in sides)
    if not fits or tensor.dtype not in dtypes:
        raise UsageError(
            f"the checkpoint is damaged: {name} cannot be {tensor.dtype} {list(tensor.shape)}"
        )
    return tensor


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, without it."""
    return {
        name[len(prefix) :]: value for name, value in tensors.items() if name.startswith(prefix)
    }
