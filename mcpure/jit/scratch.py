"""Working arrays that each thread reuses, since touching fresh memory costs more than sampling."""

import threading
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_LARGEST_KEPT = 1 << 21
_left_behind: deque[dict[str, NDArray[Any]]] = deque(maxlen=8)
_own = threading.local()


class _Shelf:
    """One thread's arrays. When the thread ends, they pass to the next one that starts."""

    def __init__(self) -> None:
        try:
            self.arrays = _left_behind.pop()
        except IndexError:
            self.arrays = {}
        weakref.finalize(self, _left_behind.append, self.arrays)


def scratch(name: str, size: int, dtype: DTypeLike) -> NDArray[Any]:
    """`size` items of rubbish, valid until this thread next asks for `name`."""
    if not hasattr(_own, "shelf"):
        _own.shelf = _Shelf()
    array: NDArray[Any] | None = _own.shelf.arrays.get(name)
    if array is None or len(array) < size:
        array = np.empty(size + size // 8, dtype)
        if size <= _LARGEST_KEPT:
            _own.shelf.arrays[name] = array
    return array[:size]
