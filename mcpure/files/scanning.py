"""The kernels that go through a log's rows: numbering names, and finding where episodes start."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Codes, Floats, Ints
from mcpure.engine.compile import inlined, kernel
from mcpure.files.chunks import Texts

Hashes = NDArray[np.uint64]
Bytes = NDArray[np.uint8]

STARTS, TIMED_OUT, CUT_SHORT = 1, 2, 4
"""The bits of a row's mark."""

_U = np.uint64
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(8)], _U)


@inlined
def _mixed(x: Any) -> Any:
    """One to one, and each bit of `x` reaches every bit of the result."""
    x = (x ^ (x >> _U(32))) * _U(0x9E3779B97F4A7C15)
    x = (x ^ (x >> _U(29))) * _U(0xBF58476D1CE4E5B9)
    return x ^ (x >> _U(32))


@kernel
def _stir(edges: Ints, words: Hashes, hashes: Hashes) -> None:
    for row in range(len(hashes)):
        at, end, hashed = _U(edges[row]), _U(edges[row + 1]), hashes[row]
        while end - at >= _U(8):
            hashed = _mixed(hashed ^ words[at])
            at += _U(8)
        left = end - at  # Its count takes the byte that the last, short word has free.
        hashes[row] = _mixed(hashed ^ (words[at] & _MASKS[left]) ^ ((left + _U(1)) << _U(56)))


def hashes_of(columns: list[Texts]) -> Hashes:
    """By row. DuckDB's own hash is too weak to stand for the text."""
    hashes = np.zeros(len(columns[0].edges) - 1, _U)
    for edges, data in columns:
        padded = np.concatenate([data, np.zeros(8, np.uint8)])
        # The eight bytes from each position on, so that a short text takes a single load.
        _stir(edges, np.ndarray(len(data) + 1, "<u8", padded, strides=(1,)), hashes)
    return hashes


@kernel
def _look_up(hashes: Hashes, keys: Hashes, held: Codes, count: int, codes: Codes, new: Ints) -> int:
    """Open addressing; `held` is a slot's code plus 1. Notes the rows with new keys in `new`."""
    last, found = _U(len(keys) - 1), 0
    for row in range(len(hashes)):
        slot = hashes[row] & last
        while held[slot] and keys[slot] != hashes[row]:
            slot = (slot + _U(1)) & last
        if not held[slot]:
            new[found] = row
            found += 1
            keys[slot], held[slot] = hashes[row], count + found
        codes[row] = held[slot] - 1
    return found


class Spellings:
    """Numbers rows by their texts in several columns, in order of first appearance.

    It goes by 64-bit hashes: the chance that any two of a million collide is 3 in 100 million.
    """

    def __init__(self) -> None:
        self._keys, self._held, self._count = np.zeros(0, _U), np.zeros(0, np.uint32), 0

    def codes(self, columns: list[Texts]) -> tuple[Codes, Ints]:
        """Each row's number, and the rows at which new numbers were given out."""
        hashes = hashes_of(columns)
        if (needed := 2 * (self._count + len(hashes))) > len(self._keys):
            taken = np.flatnonzero(self._held)
            known = self._keys[taken[np.argsort(self._held[taken])]]
            size = 2 << needed.bit_length()
            self._keys, self._held, self._count = np.zeros(size, _U), np.zeros(size, np.uint32), 0
            self._number(known)
        return self._number(hashes)

    def _number(self, hashes: Hashes) -> tuple[Codes, Ints]:
        codes, new = np.empty(len(hashes), np.uint32), np.empty(len(hashes), np.int64)
        found = _look_up(hashes, self._keys, self._held, self._count, codes, new)
        self._count += found
        return codes, new[:found]


@kernel
def compare_names(edges: Ints, data: Bytes, order: NDArray[np.int8]) -> bool:
    """Whether each text comes after the one before (1), before it (−1) or is the same (0).

    Shorter ones come first, so 9, 10, 11 rise. Returns False if one is empty or may be padded.
    """
    fine = True
    for row in range(len(order)):
        before, at, end = _U(edges[row]), _U(edges[row + 1]), _U(edges[row + 2])
        size = end - at
        if size == 0:
            return False
        sign = np.int64(size) - np.int64(at - before)
        if sign == 0:
            for i in range(size):  # To the end, since leaving early would be mispredicted.
                difference = np.int64(data[at + _U(i)]) - np.int64(data[before + _U(i)])
                sign = difference if sign == 0 else sign
        first, last = data[at], data[end - _U(1)]  # A no-break space is C2 A0.
        fine &= (first > 32) & (last > 32) & (first != 0xC2) & (last != 0xA0)
        order[row] = np.sign(sign)
    return fine


@kernel
def fingerprint(
    marks: Bytes, pair: Codes, names: Hashes, reward: Floats, chance: Floats, sums: Hashes
) -> None:
    """`sums` holds the hash of the episode so far, and the total of that over all steps.

    A total does not depend on the order of episodes, so a sorted copy of a log is the same log.
    """
    running, total = sums[0], sums[1]
    for row in range(len(marks)):
        likely = chance[row] if chance[row] > 0 else 0.0
        step = _mixed(names[pair[row]] + np.float64(reward[row] + 0.0).view(np.uint64))
        step += np.float64(likely).view(np.uint64)
        running = _mixed(running * _U(1 - (marks[row] & STARTS)) + step)
        total += running
    sums[0], sums[1] = running, total
