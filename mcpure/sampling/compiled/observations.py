"""Finding an observation's number inside compiled code."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from mcpure.core.record import Codes, Ints
from mcpure.jit.compiling import inlined, kernel

UNKNOWN = -1
_ODD = np.uint64(0x9E37_79B9_7F4A_7C15)


class Observations(NamedTuple):
    """A hash table with open addressing, never more than a quarter full."""

    slots: Codes
    """A number plus 1, or 0."""
    keys: Ints
    """By number: the observation's parts."""

    @staticmethod
    def empty(size: int, width: int) -> Observations:
        return Observations(np.zeros(4 * size, np.uint32), np.zeros((size, width), np.int64))

    def with_one_more(self, number: int, observation: Any) -> Observations:
        known = self
        if number == len(self.keys):
            known = Observations.empty(2 * number, self.keys.shape[1])
            known.keys[:number] = self.keys
            _enter(*known, 0, number)
        parts = observation if isinstance(observation, tuple) else (observation,)
        known.keys.view(np.uint64)[number] = [part % 2**64 for part in parts]
        _enter(*known, number, number + 1)
        return known


@intrinsic  # type: ignore[untyped-decorator]
def _as_key(_: Any, observation: Any) -> Any:
    """An int, a bool or a tuple of any of those, as a tuple of 64-bit ints."""
    is_tuple = isinstance(observation, types.BaseTuple)
    kinds = list(observation) if is_tuple else [observation]
    key = types.UniTuple(types.int64, len(kinds))

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        (value,) = arguments
        parts = (
            [builder.extract_value(value, i) for i in range(len(kinds))] if is_tuple else [value]
        )
        cast = [context.cast(builder, p, k, types.int64) for p, k in zip(parts, kinds, strict=True)]
        return context.make_tuple(builder, key, cast)

    return key(observation), build


@inlined
def _first_slot(slots: Codes, key: Any) -> Any:
    mixed = np.uint64(0)
    for part in key:
        mixed = (mixed ^ (mixed >> np.uint64(29)) ^ np.uint64(part)) * _ODD
    return (mixed >> np.uint64(32)) & np.uint64(len(slots) - 1)


@inlined
def find(known: Observations, observation: Any) -> Any:
    """Its number, or UNKNOWN."""
    key = _as_key(observation)
    slot = _first_slot(known.slots, key)
    while known.slots[slot]:
        number, same = np.uint32(known.slots[slot] - 1), True
        for i in range(len(key)):
            same &= known.keys[number, i] == key[i]
        if same:
            return np.int64(number)
        slot = (slot + np.uint64(1)) & np.uint64(len(known.slots) - 1)
    return UNKNOWN


@kernel
def _enter(slots: Codes, keys: Ints, start: int, stop: int) -> None:
    for number in range(start, stop):
        slot = _first_slot(slots, keys[number])
        while slots[slot]:
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        slots[slot] = number + 1
