"""Nested data in a checkpoint: its arrays as tensors, and JSON that says where they belong."""

import json
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...common.errors import UsageError

_CPU = torch.device("cpu")
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "list": list}


def packed(value: Any, name: str, tensors: dict[str, Tensor], device: torch.device = _CPU) -> Any:
    """JSON for `value`, of a run on this `device`. Its arrays go into `tensors`."""
    value = value.state_dict() if hasattr(value, "state_dict") else value
    if isinstance(value, np.floating):  # a plain float would round differently beside a float32
        return {"float": [value.dtype.name, float(value)]}
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, np.ndarray):
        tensors[name] = torch.tensor(value.copy())
        return {"array": name}
    if isinstance(value, Tensor):
        tensors[name] = value
        return {"host" if value.is_cpu and device != _CPU else "tensor": name}
    if isinstance(value, Mapping):
        items = [packed(item, f"{name}.{key}", tensors, device) for key, item in value.items()]
        return {"dict": [[packed(k, name, {}), item] for k, item in zip(value, items, strict=True)]}
    if isinstance(value, list | tuple | set | deque):
        items = [packed(item, f"{name}.{n}", tensors, device) for n, item in enumerate(value)]
        kind = next((k for k, kind in _COLLECTIONS.items() if isinstance(value, kind)), "list")
        return {kind: items}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, int | float | str | None):
        return value
    raise UsageError(
        f"cannot save {name}, a {type(value).__name__}: give it state_dict and load_state_dict, "
        "or start its name with an underscore if a resumed run can do without it"
    )


def unpacked(value: Any, tensors: Mapping[str, Tensor]) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        return tensors[content].numpy()
    if kind in ("tensor", "host"):
        vars(tensors[content])["_is_kept_on_host"] = kind == "host"
        return tensors[content]
    if kind == "float":
        return np.dtype(content[0]).type(content[1])
    if kind == "bytes":
        return bytes.fromhex(content)
    if kind == "dict":
        return {unpacked(key, tensors): unpacked(item, tensors) for key, item in content}
    return _COLLECTIONS[kind](unpacked(item, tensors) for item in content)


def is_kept_on_host(tensor: Tensor) -> bool:
    """Whether an unpacked tensor was on the host, though its run was on a GPU."""
    return vars(tensor).get("_is_kept_on_host", False)


def as_tensors(value: Any, name: str) -> dict[str, Tensor]:
    """With the JSON as the bytes of the tensor `name`: a header has too little room for tables."""
    tensors: dict[str, Tensor] = {}
    text = json.dumps(packed(value, name, tensors))
    return tensors | {name: torch.tensor(np.frombuffer(text.encode(), np.uint8))}


def from_tensors(tensors: Mapping[str, Tensor], name: str) -> Any:
    return unpacked(json.loads(tensors[name].numpy().tobytes()), tensors)
