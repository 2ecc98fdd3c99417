"""The process's global generators, lent to one seeded computation at a time.

Users' networks, learners and envs draw from them, and so does every layer of torch's as it is made.
"""

import os
import random
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

_CPU = torch.device("cpu")
_turn = threading.RLock()

if hasattr(os, "register_at_fork"):  # the thread that had the turn does not exist in the child
    os.register_at_fork(after_in_child=lambda: globals().update(_turn=threading.RLock()))


@contextmanager
def seeded(seed: int, device: torch.device = _CPU) -> Iterator[None]:
    """Torch's, NumPy's and Python's generators start from `seed`, and are then put back."""
    with _turn, ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        random.seed(seed)
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        np.random.seed(seed % 2**32)  # noqa: NPY002
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        torch.default_generator.manual_seed(seed)
        if device.type in ("cuda", "mps"):
            module = getattr(torch, device.type)
            stack.callback(module.set_rng_state, module.get_rng_state())
            module.manual_seed(seed)
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        yield
