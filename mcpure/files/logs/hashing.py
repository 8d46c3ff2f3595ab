"""The kernels that hash a log's texts, and its steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.files.logs.arrow import Texts
from mcpure.jit.compiling import inlined, kernel

Hashes = NDArray[np.uint64]
Bytes = NDArray[np.uint8]

_U = np.uint64
_ODD = _U(0x9E3779B97F4A7C15)
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(8)], _U)
_MOST_DIGITS = _U(18)  # With a 1 before them, they fit 64 bits.


@inlined
def _mixed(x: Any) -> Any:
    """One to one, and each bit of `x` reaches every bit of the result."""
    x = (x ^ (x >> _U(32))) * _ODD
    x = (x ^ (x >> _U(29))) * _U(0xBF58476D1CE4E5B9)
    return x ^ (x >> _U(32))


def _words(data: Bytes) -> Hashes:
    """The eight bytes from each position on, so that a short text takes a single load."""
    return np.ndarray(max(len(data) - 7, 0), "<u8", data, strides=(1,))


@inlined
def _with_text(hashed: Any, data: Bytes, words: Hashes, at: Any, end: Any) -> Any:
    """`hashed`, with a text mixed in. DuckDB's own hash is too weak to stand for the text."""
    while end - at >= _U(8):
        hashed = _mixed(hashed ^ words[at])
        at += _U(8)
    left, word = end - at, _U(0)
    if at < _U(len(words)):
        word = words[at] & _MASKS[left]
    else:
        for i in range(left):
            word |= _U(data[at + _U(i)]) << _U(8 * i)
    # The count takes the byte that the last, short word has free.
    return _mixed(hashed ^ word ^ ((left + _U(1)) << _U(56)))


@kernel
def _hash_texts(edges: Ints, data: Bytes, words: Hashes, hashes: Hashes) -> None:
    for row in range(len(hashes)):
        hashes[row] = _with_text(hashes[row], data, words, _U(edges[row]), _U(edges[row + 1]))


def hashes_of(columns: list[Texts]) -> Hashes:
    """By row. The chance that any two of a million different rows collide is 3 in 100 million."""
    hashes = np.zeros(len(columns[0].edges) - 1, _U)
    for edges, data in columns:
        _hash_texts(edges, data, _words(data), hashes)
    return hashes


@inlined
def _trimmed(data: Bytes, at: Any, end: Any) -> Any:
    """Without spaces around it (a no-break one is C2 A0), or the .0 after a whole number."""
    one, two = _U(1), _U(2)
    while at < end:
        if data[at] <= 32:
            at += one
        elif data[end - one] <= 32:
            end -= one
        elif data[at] == 0xC2 and data[at + one] == 0xA0:
            at += two
        elif data[end - one] == 0xA0 and data[end - two] == 0xC2:
            end -= two
        else:
            break
    if end - at > two and data[end - two] == 46 and data[end - one] == 48:
        point = at
        while 48 <= data[point] <= 57:
            point += one
        end = point if point == end - two else end
    return at, end


@kernel
def _hash_names(edges: Ints, data: Bytes, words: Hashes, names: Hashes) -> int:
    for row in range(len(names)):
        at, end = _trimmed(data, _U(edges[row]), _U(edges[row + 1]))
        if at == end:
            return row
        number, power = _U(0), _U(1)
        for _ in range(min(end - at, _MOST_DIGITS)):
            digit = _U(data[end - _U(1)]) - _U(48)
            if digit > _U(9):
                break
            number, power, end = number + digit * power, power * _U(10), end - _U(1)
        names[row] = _with_text(_mixed(names[row]), data, words, at, end) + power + number
    return -1


def names_of(columns: list[Texts]) -> tuple[Hashes, int]:
    """A number for each row's episode, and a row that has none, or −1.

    It is a hash plus the number that the name ends in, so that "run-9" and "run-10" rise.
    """
    names = np.zeros(len(columns[0].edges) - 1, _U)
    return names, max(_hash_names(edges, data, _words(data), names) for edges, data in columns)


@kernel
def fingerprint(
    starts: Flags, pair: Codes, names: Hashes, reward: Floats, probability: Floats, sums: Hashes
) -> None:
    """`sums` holds the hash of the episode so far, and the total of that over all steps.

    A total does not depend on the order of episodes, so a sorted copy of a log is the same log.
    """
    running, total = sums[0], sums[1]
    for row in range(len(starts)):
        recorded = probability[row] if len(probability) and probability[row] > 0 else 0.0
        step = _mixed(names[pair[row]] + np.float64(reward[row] + 0.0).view(np.uint64))
        step += np.float64(recorded).view(np.uint64)
        running = running * (_U(not starts[row]) * _ODD) + step
        total += _mixed(running)  # Outside the chain, so that rows overlap in the processor.
    sums[0], sums[1] = running, total
