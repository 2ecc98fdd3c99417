"""The checkpoint: one safetensors file, with JSON in its header. Loading it runs nothing."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from ..envs.errors import UsageError
from ..envs.files import write_atomically
from ..policies.agents import Architecture

FORMAT_VERSION = 1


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

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["gridplay"])
                if header["format"] > FORMAT_VERSION:
                    raise UsageError(f"format {header['format']} needs a newer gridplay")
                tensors = {name: file.get_tensor(name).clone() for name in list(file.keys())}
            shape = tuple(header["architecture"]["shape"])
            architecture = Architecture(**header["architecture"] | {"shape": shape})
            return cls(architecture, Progress(**header["progress"]), tensors)
        except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise UsageError(f"cannot read the checkpoint {path}: {error}") from None


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, without it."""
    return {
        name[len(prefix) :]: value for name, value in tensors.items() if name.startswith(prefix)
    }
