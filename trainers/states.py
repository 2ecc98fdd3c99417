"""Putting a learner's state from a checkpoint back into its attributes."""

from collections import deque
from itertools import chain, repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..common.errors import UsageError
from ..policies.networks.checkpoint import Checkpoint, under
from ..policies.networks.packing import is_kept_on_host, unpacked


def learners_state(checkpoint: Checkpoint) -> dict[str, Any]:
    if checkpoint.origin is not None:
        return unpacked(checkpoint.learner, checkpoint.tensors)
    # Format 1 had `adam.PART.N.NAME` and `memory.NAME`.
    state = {name: saved.numpy() for name, saved in under("memory.", checkpoint.tensors).items()}
    return state | {"adam": under("adam.", checkpoint.tensors)}


def restored(current: Any, saved: Any, name: str, device: torch.device) -> Any:
    """`saved`, put into `current` where that is an object that others may refer to."""
    if hasattr(current, "load_state_dict"):
        current.load_state_dict(saved)
    elif isinstance(current, Tensor | np.ndarray) and 0 not in current.shape:
        if current.shape != saved.shape:  # NumPy would broadcast a short one silently
            raise UsageError(f"{name} has shape {list(current.shape)}, not {list(saved.shape)}")
        (current.detach() if isinstance(current, Tensor) else current)[...] = saved
    elif isinstance(saved, dict):
        known = current if isinstance(current, dict) else {}
        items = {k: restored(known.get(k), v, f"{name}.{k}", device) for k, v in saved.items()}
        known.clear()
        known.update(items)
        return known
    elif isinstance(saved, list | tuple):
        places = zip(chain(current or (), repeat(None)), saved, strict=False)
        row = [restored(own, item, name, device) for own, item in places]
        return deque(row, current.maxlen) if isinstance(current, deque) else type(saved)(row)
    elif isinstance(saved, Tensor) and not is_kept_on_host(saved):
        return saved.to(current.device if isinstance(current, Tensor) else device)
    else:
        return saved
    return current
