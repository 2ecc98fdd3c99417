"""Calling Python from a kernel, which can neither hold a Python object nor pass an exception on."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import float64, int64

from .primitives import lowers

_C_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_double)
_this_thread = threading.local()


class Callback:
    """While this object lives, `call_back(address)` calls `function`.

    Once that has raised, calls give 0 until the kernel's caller has called `raise_deferred`.
    """

    def __init__(self, function: Callable[[], float]) -> None:
        def guarded() -> float:
            try:
                return 0.0 if "error" in vars(_this_thread) else function()
            except BaseException as error:
                _this_thread.error = error
                return 0.0

        self._c_function = _C_FUNCTION(guarded)
        self.address = ctypes.cast(self._c_function, ctypes.c_void_p).value or 0


def raise_deferred() -> None:
    if (error := vars(_this_thread).pop("error", None)) is not None:
        raise error


def call_back(address: int) -> float:
    return _C_FUNCTION(int(address))()


@lowers(call_back, lambda address: float64(int64))
def _lower_call_back(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer = ir.FunctionType(ir.DoubleType(), []).as_pointer()
    return builder.call(builder.inttoptr(args[0], pointer), [])
