"""Where a network runs, and fetching numbers from there."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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


@contextmanager
def within_memory() -> Iterator[None]:
    """A full GPU gets one line. Torch's allocator, CUDA, cuBLAS and MPS each raise their own."""
    try:
        yield
    except RuntimeError as error:
        if not re.search("out of memory|_ALLOC_FAILED", str(error)):
            raise
        remedy = "use a smaller network or minibatch, fewer envs, or in a sweep fewer workers"
        raise UsageError(f"the GPU is out of memory: {remedy}") from None


def as_floats(metrics: Mapping[str, Any]) -> dict[str, float]:
    """Those on a GPU are fetched together, since each fetch waits for it."""
    remote = {k: v for k, v in metrics.items() if isinstance(v, Tensor) and not v.is_cpu}
    if remote:
        fetched = torch.stack([value.reshape(()) for value in remote.values()]).tolist()
        metrics = {**metrics, **dict(zip(remote, fetched, strict=True))}
    return {k: float(v.item() if isinstance(v, Tensor) else v) for k, v in metrics.items()}
