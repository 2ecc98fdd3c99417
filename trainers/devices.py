"""Where a network runs, and fetching numbers from there."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ..common.errors import UsageError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and not torch.get_device_module(name).is_available():
        raise UsageError(f"device {name} is not available to this build of torch; use cpu")
    return torch.device(name)


def as_floats(metrics: Mapping[str, Any]) -> dict[str, float]:
    """Those on a GPU are fetched together, since each fetch waits for it."""
    remote = {k: v for k, v in metrics.items() if isinstance(v, Tensor) and not v.is_cpu}
    if remote:
        fetched = torch.stack([value.reshape(()) for value in remote.values()]).tolist()
        metrics = {**metrics, **dict(zip(remote, fetched, strict=True))}
    return {k: float(v.item() if isinstance(v, Tensor) else v) for k, v in metrics.items()}
