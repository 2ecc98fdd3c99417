"""Letting the name of an episode's end pass through Gymnasium's `NumpyToTorch` and its kin.

They convert every value in `info`: text becomes the `repr` of a generator, and an array of text
raises. Their conversion is a `singledispatch` function, so it can be told to leave both alone.
"""

import sys
from functools import cache
from typing import Any

import numpy as np

_MODULE = "gymnasium.wrappers.array_conversion"


def keep_text_in_infos() -> None:
    if _MODULE in sys.modules:  # else no such wrapper exists, and it may not even be importable
        _register(sys.modules[_MODULE].array_conversion)


@cache
def _register(conversion: Any) -> None:
    usual = conversion.dispatch(np.ndarray)

    def of_array(value: np.ndarray, *args: Any, **kwargs: Any) -> Any:
        return value if value.dtype == object else usual(value, *args, **kwargs)

    conversion.register(np.ndarray, of_array)
    conversion.register(str, lambda text, *args, **kwargs: text)
