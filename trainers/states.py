"""A learner's state in a checkpoint: its tensors, and JSON that says where they belong."""

from collections import deque
from collections.abc import Mapping
from itertools import chain, repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..common.errors import UsageError
from ..policies.networks.checkpoint import Checkpoint, under


def packed(value: Any, name: str, tensors: dict[str, Tensor]) -> Any:
    """JSON for `value`. Its arrays go into `tensors`."""
    value = value.state_dict() if hasattr(value, "state_dict") else value
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Tensor | np.ndarray):
        tensors[name] = value if isinstance(value, Tensor) else torch.tensor(value.copy())
        return {"tensor" if isinstance(value, Tensor) else "array": name}
    if isinstance(value, Mapping):
        pairs = [(key, packed(item, f"{name}.{key}", tensors)) for key, item in value.items()]
        return {"dict": [[packed(key, name, {}), item] for key, item in pairs]}
    if isinstance(value, list | tuple | deque):
        items = [packed(item, f"{name}.{place}", tensors) for place, item in enumerate(value)]
        return {"tuple" if isinstance(value, tuple) else "list": items}
    if isinstance(value, int | float | str | None):
        return value
    raise UsageError(
        f"cannot save {name}, a {type(value).__name__}: give it state_dict and load_state_dict, "
        "or start its name with an underscore if a resumed run can do without it"
    )


def learners_state(checkpoint: Checkpoint) -> dict[str, Any]:
    if checkpoint.origin is not None:
        return _unpacked(checkpoint.learner, checkpoint.tensors)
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
    else:
        return saved.to(device) if isinstance(saved, Tensor) else saved
    return current


def _unpacked(value: Any, tensors: dict[str, Tensor]) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in ("tensor", "array"):
        return tensors[content] if kind == "tensor" else tensors[content].numpy()
    if kind == "dict":
        return {_unpacked(key, tensors): _unpacked(item, tensors) for key, item in content}
    return (tuple if kind == "tuple" else list)(_unpacked(item, tensors) for item in content)
