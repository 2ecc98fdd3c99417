"""Putting a learner's state from a checkpoint back into its attributes."""

from collections import defaultdict, deque
from itertools import chain, repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...common.errors import UsageError
from ...policies.runs.packing import is_kept_on_host

_MOMENTS = ("exp_avg", "exp_avg_sq")


def restored(current: Any, saved: Any, name: str, device: torch.device) -> Any:
    """`saved`, put into `current` where that is an object that others may refer to."""
    if isinstance(current, torch.optim.Adam):
        _load_adam(current, saved, name)
    elif hasattr(current, "load_state_dict"):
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


def from_format_4(state: dict[str, Any], learner: Any) -> dict[str, Any]:
    """Until then, a built-in learner kept its optimiser's state as `adam.PART.N.NAME`."""
    if "adam" not in state or hasattr(learner, "adam"):
        return state
    others = {name: value for name, value in state.items() if name != "adam"}
    if not state["adam"]:
        return others
    groups = learner.optimizer.state_dict()["param_groups"]
    moments = defaultdict[int, dict[str, Tensor]](dict)
    for key, tensor in state["adam"].items():
        part, number, name = key.split(".")
        moments[groups[("actor", "critic").index(part)]["params"][int(number)]][name] = tensor
    return others | {"optimizer": {"state": moments, "param_groups": groups}}


def _load_adam(optimizer: torch.optim.Adam, saved: dict[str, Any], name: str) -> None:
    """The fused step checks nothing, and is for the present device to choose."""
    groups = zip(saved["param_groups"], optimizer.param_groups, strict=True)
    optimizer.load_state_dict(
        saved | {"param_groups": [then | {"fused": now["fused"]} for then, now in groups]}
    )
    for weights, state in optimizer.state.items():
        shapes = [state[key].shape for key in ("step", *_MOMENTS)]
        is_negative = (state["step"] < 0).any() or (state["exp_avg_sq"] < 0).any()
        if is_negative or shapes != [(), weights.shape, weights.shape]:
            raise UsageError(f"{name} has a moment that is negative, or of the wrong shape")
        for key in _MOMENTS:  # laid out in memory as the weights are
            state[key] = torch.empty_like(weights).copy_(state[key])
