"""Numbering 64-bit keys by the million, for which a dict is too slow."""

from typing import Any

import numpy as np

from mcpure.core.record import Codes, Ints
from mcpure.jit.compiling import kernel
from mcpure.jit.random_bits import Words

_U = np.uint64
_ODD = _U(0x9E3779B97F4A7C15)


@kernel
def _look_up(keys: Words, slots: Codes, known: Words, count: int, codes: Codes, new: Ints) -> int:
    """Open addressing; a slot holds a code plus 1. Notes the rows with new keys in `new`."""
    last, found = _U(len(slots) - 1), 0
    for row in range(len(keys)):
        slot = (keys[row] * _ODD >> _U(32)) & last
        while slots[slot] and known[slots[slot]] != keys[row]:
            slot = (slot + _U(1)) & last
        if not slots[slot]:
            new[found] = row
            found += 1
            slots[slot], known[count + found] = count + found, keys[row]
        codes[row] = slots[slot] - 1
    return found


class Factoriser:
    """Gives keys the codes 0, 1, 2 and so on, in order of first appearance."""

    def __init__(self) -> None:
        self._slots, self._known, self._count = np.zeros(0, np.uint32), np.zeros(0, _U), 0

    def __call__(self, keys: Words) -> tuple[Codes, Ints]:
        """Each row's code, and the rows at which new codes were given out."""
        if (needed := self._count + len(keys)) >= len(self._known):
            known, size = self.keys, 1 << needed.bit_length()
            self._slots, self._known = np.zeros(2 * size, np.uint32), np.empty(size, _U)
            self._count = 0
            self(known)
        codes, new = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int64)
        found = _look_up(keys, self._slots, self._known, self._count, codes, new)
        self._count += found
        return codes, new[:found]

    @property
    def keys(self) -> Words:
        """By code."""
        return self._known[1 : self._count + 1]


def by_appearance(numbers: Any) -> tuple[Any, Codes]:
    """The distinct numbers in order of appearance, and each one's place among them."""
    codes, firsts = Factoriser()(numbers.astype(_U))
    return numbers[firsts], codes
