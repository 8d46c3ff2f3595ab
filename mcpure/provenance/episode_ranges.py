"""Which episodes went into a result, so that none comes to count twice."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import repeat

import numpy as np

EpisodeRange = tuple[int | str, int, int]
"""A stream's seed, or a name for other episodes, and a [start, stop) run of their numbers."""


class EpisodeSet:
    """A set of episode numbers, as one bit for each."""

    def __init__(self) -> None:
        self._first, self._bits = 0, bytearray()

    def add(self, numbers: list[int]) -> None:
        low, high = min(numbers) >> 3, max(numbers) >> 3
        self._first = self._first if self._bits else low
        self._bits[:0] = bytes(max(self._first - low, 0))
        self._first = min(self._first, low)
        self._bits += bytes(max(high + 1 - self._first - len(self._bits), 0))
        byte, bit = np.divmod(np.array(numbers) - 8 * self._first, 8)
        np.bitwise_or.at(np.frombuffer(self._bits, np.uint8), byte, (128 >> bit).astype(np.uint8))

    def run(self) -> tuple[int, int, bytes]:
        """From the first to just past the last, and a bit for each: whether it is missing.

        If none is, there are no bits.
        """
        bits, past = int.from_bytes(self._bits), 8 * (self._first + len(self._bits))
        unused = (bits & -bits).bit_length() - 1
        size = bits.bit_length() - unused
        missing = (bits >> unused) ^ ((1 << size) - 1)
        skipped = (missing << -size % 8).to_bytes(-(-size // 8)) if missing else b""
        return past - unused - size, past - unused, skipped


def apart(
    runs: Sequence[tuple[EpisodeRange, bytes]],
) -> tuple[tuple[EpisodeRange, ...], tuple[bytes, ...]]:
    """The runs, and what each skipped; the second is empty if none skipped any."""
    skipped = tuple(gaps for _, gaps in runs)
    return tuple(run for run, _ in runs), skipped if any(skipped) else ()


def _unbroken(start: int, stop: int, skipped: bytes) -> Iterator[tuple[int, int]]:
    if not skipped:
        return iter([(start, stop)] * (start < stop))
    kept = np.unpackbits(np.frombuffer(skipped, np.uint8), count=stop - start) == 0
    edges = iter((start + np.flatnonzero(np.diff(kept, prepend=False, append=False))).data)
    return zip(edges, edges, strict=True)


def share_episodes(*sides: Iterable[tuple[EpisodeRange, bytes]]) -> bool:
    """Whether any episode is on two of these sides, which list runs and what each skipped."""
    by_seed: dict[str, list[tuple[int, int, int, bytes]]] = {}
    for side, runs in enumerate(sides):
        for (seed, start, stop), skipped in runs:
            by_seed.setdefault(repr(seed), []).append((side, start, stop, skipped))
    for found in (each for each in by_seed.values() if len(each) > 1):
        pieces = (zip(_unbroken(a, b, gaps), repeat(side)) for side, a, b, gaps in found)
        reach, owner = 0, -1
        for (start, stop), side in merge(*pieces):
            if start < reach and owner != side:
                return True
            reach, owner = max((reach, owner), (stop, side))
    return False
