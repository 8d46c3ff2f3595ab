"""Accumulating eligibility traces (Sutton & Barto, section 12.2), of states or of pairs.

Only those above zero are listed, so a step costs no more than the episode has touched.
"""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Floats, Ints
from mcpure.jit.compiling import inlined

_NEGLIGIBLE = 1e-20


class Traces(NamedTuple):
    """The trace of `key[i]` is `value[i]`, for i below `size[0]`."""

    key: Ints
    value: Floats
    size: Ints

    @staticmethod
    def empty(keys: int) -> "Traces":
        return Traces(np.empty(keys, np.int64), np.empty(keys), np.zeros(1, np.int64))


@inlined
def bump(z: Traces, key: Any) -> None:
    """z(key) += 1."""
    i = 0
    while i < z.size[0] and z.key[i] != key:
        i += 1
    if i == z.size[0]:
        z.key[i], z.value[i], z.size[0] = key, 0.0, i + 1
    z.value[i] += 1


@inlined
def decay(z: Traces, factor: float) -> None:
    kept = 0
    for i in range(z.size[0]):
        z.key[kept], z.value[kept] = z.key[i], z.value[i] * factor
        kept += z.value[kept] > _NEGLIGIBLE
    z.size[0] = kept


@inlined
def clear(z: Traces) -> None:
    z.size[0] = 0
