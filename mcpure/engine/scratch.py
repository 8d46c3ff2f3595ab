"""Working arrays that each thread reuses, since touching fresh memory costs more than sampling."""

import threading
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_LARGEST_KEPT = 1 << 21
_arrays = threading.local()


def scratch(name: str, size: int, dtype: DTypeLike) -> NDArray[Any]:
    """`size` items of rubbish, valid until this thread next asks for `name`."""
    array: NDArray[Any] | None = getattr(_arrays, name, None)
    if array is None or len(array) < size:
        array = np.empty(size + size // 8, dtype)
        if size <= _LARGEST_KEPT:
            setattr(_arrays, name, array)
    return array[:size]
