"""What a state holds: how much, and whether that has changed."""

import gc
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

_ATOMS = int, float, str, bytes
_MOST_PARTS = 1000


def _compares_by_identity(value: object) -> bool:
    return type(value).__eq__ is object.__eq__


def _parts(value: object) -> Iterator[Any]:
    """Breadth first. An object that compares by identity is taken to be shared, and not entered."""
    parts, entered = [value], set()
    for part in parts:  # Grows as it goes.
        if isinstance(part, _ATOMS) or _compares_by_identity(part):
            yield part
        elif id(part) not in entered:
            entered.add(id(part))
            yield part
            parts += gc.get_referents(part)


def bytes_in(state: object) -> int:
    """Roughly. Small numbers and strings are taken to be shared too."""
    return sum(
        max(sys.getsizeof(part) - 64, 0) if isinstance(part, _ATOMS) else sys.getsizeof(part)
        for part in _parts(state)
        if not _compares_by_identity(part)
    )


def contents_of(state: Any) -> object:
    """Something that changes if the state is changed in place."""
    if not _compares_by_identity(state):
        return hash(state)
    return [
        part.tobytes() if isinstance(part, np.ndarray) else part
        for part in islice(_parts(object.__getstate__(state)), _MOST_PARTS)
        if isinstance(part, (*_ATOMS, np.ndarray)) or _compares_by_identity(part)
    ]
