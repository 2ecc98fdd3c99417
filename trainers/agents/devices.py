"""Where a network runs, and fetching numbers from there."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from ...common.errors import UsageError
from ...policies.networks.agent import Agent
from ...policies.networks.compiled import MAX_WEIGHTS

# In one step's pass of the network, for each CPU thread. With less, waiting for a GPU takes longer
# than the arithmetic; benchmarks/gpu_check.py measures both sides of it.
_FLOPS_FOR_A_GPU = 100e6


def choose_device(name: str) -> torch.device:
    """For any name but `auto`."""
    backend: Any = {"cuda": torch.cuda, "mps": torch.backends.mps}.get(name)
    if backend is not None and not backend.is_available():
        raise UsageError(f"device {name} is not available to this build of torch; use cpu")
    return torch.device(name)


def faster_device(agent: Agent, num_envs: int, threads: int) -> str:
    """What `auto` stands for. Unlike `is_available`, counting the GPUs does not start CUDA."""
    layers = agent.architecture.actor_layers
    if layers and layers.is_sparse and layers.weights <= MAX_WEIGHTS:  # a GPU's would be dense
        return "cpu"
    if not torch.cuda.device_count() or flops_of(agent) * num_envs < _FLOPS_FOR_A_GPU * threads:
        return "cpu"
    return "cuda" if torch.cuda.is_available() else "cpu"


def flops_of(agent: Agent) -> int:
    """Of a pass for one observation, on the CPU."""
    from torch.utils.flop_counter import FlopCounterMode

    built = agent.architecture
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        masks = torch.ones(1, built.num_actions, dtype=torch.bool)
        agent.values(agent.step(torch.zeros(1, *built.shape), masks, None)[1])
    return counter.get_total_flops()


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
