"""Counts of returns in bounded memory.

Each distinct return has a bin of its own, until there are too many. Then a bin holds the returns
that agree in their leading bits, with as many bits kept as the limit allows, so its width is a
share of its value (as in DDSketch: Masson, Rim and Lee, 2019). The bins depend only on the set of
returns, so the order of counting and merging changes nothing.

Episodes in a group depend on each other. Groups are therefore dealt in turn to `REPLICATES` rows
of counts, which are independent, and whose spread gives any statistic's error.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Any

import numpy as np
from attrs import frozen

from mcpure.core.record import Codes, Floats, Ints, Record, array_field
from mcpure.jit.compiling import inlined, kernel
from mcpure.statistics.moments import Moments, add_weighted, copies_of, or_identity

REPLICATES = 128
MOST_BINS = {1: 2**15, REPLICATES: 2**12}
"""By the number of rows."""

_FRACTION_BITS = 52
_LEAST_ROOM = 64
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MAGNITUDE = 2**63 - 1


@frozen(repr=False)
class Histogram(Record):
    """Bins in rising order, each with the lowest and highest return that fell in it."""

    low: Floats = array_field(np.float64, default=())
    high: Floats = array_field(np.float64, default=())
    counts: Ints = array_field(np.int64, default=((),))
    """By row and bin. Independent episodes have one row."""
    dropped_bits: int = 0
    """How many trailing bits the returns in one bin may differ in."""
    groups: int = 0

    @property
    def middle(self) -> Floats:
        return self.low + (self.high - self.low) / 2

    @property
    def relative_error(self) -> float:
        """The most by which two returns in one bin differ, as a share of either."""
        if self.dropped_bits > _FRACTION_BITS:  # A bin spans several powers of two.
            return float(2.0 ** (2 ** (self.dropped_bits - _FRACTION_BITS)) - 1)
        return 2.0 ** (self.dropped_bits - _FRACTION_BITS) if self.dropped_bits else 0.0


@inlined
def _key(value: float, dropped_bits: int) -> Any:
    """Keys fall as values rise. A round number tops its bin, so the cdf there is exact."""
    bits = np.float64(value).view(np.int64)
    return (bits & _MAGNITUDE if bits < 0 else -bits) >> dropped_bits


@kernel
def _fill_keys(values: Floats, out: Ints) -> None:
    for i in range(len(values)):
        out[i] = _key(values[i], 0)


@kernel
def _locate(
    low: Floats, high: Floats, slots: Codes, used: Ints, dropped_bits: int,
    lows: Floats, highs: Floats, copies: Codes | None, out: Codes,
) -> bool:  # fmt: skip
    """Find or open the bin of each range of returns. False if the bins ran out."""
    mask = np.uint64(len(slots) - 1)
    for i in range(len(lows)):
        if copies_of(copies, i) == 0:
            out[i] = 0
            continue
        key = _key(lows[i], dropped_bits)
        mixed = np.uint64(key) ^ (np.uint64(key) >> np.uint64(32))  # Round numbers end in zeros.
        slot = (mixed * _GOLDEN >> np.uint64(40)) & mask
        while slots[slot] and _key(low[slots[slot] - np.uint32(1)], dropped_bits) != key:
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot]:
            if used[0] == len(low):
                return False
            low[used[0]], high[used[0]] = lows[i], highs[i]
            used[0] += 1
            slots[slot] = used[0]
        found = out[i] = np.uint32(slots[slot] - 1)
        low[found], high[found] = min(low[found], lows[i]), max(high[found], highs[i])
    return True


@kernel
def _count(counts: Ints, bins: Codes, copies: Codes | None) -> None:
    for i in range(len(bins)):
        counts[bins[i]] += np.int64(copies_of(copies, i))


@kernel
def _count_groups(
    counts: Ints, groups: int, bins: Codes, returns: Floats, played: Codes | None, group: Codes,
    means: Moments,
) -> int:  # fmt: skip
    """Deal each group to the next row, and add its mean return to `means[0]`."""
    end, last = np.uint64(0), np.uint64(len(group))
    while end < last:
        start, row, total = end, counts[groups % REPLICATES], 0.0
        label = group[start]
        while end < last and group[end] == label:
            episode = or_identity(played, end)
            row[bins[episode]] += 1
            total += returns[episode]
            end += np.uint64(1)
        size = np.float64(end - start)
        add_weighted(means[0], total / size, size, 0.0, size, 1.0)
        groups += 1
    return groups


@kernel
def _add_rows(counts: Ints, first_row: int, bins: Codes, others: Ints) -> None:
    for row in range(len(others)):
        into = counts[(first_row + row) % len(counts)]
        for i in range(len(bins)):
            into[bins[i]] += others[row, i]


class Bins:
    """A histogram being filled. It may hold twice its limit of bins, so that it seldom coarsens."""

    def __init__(self) -> None:
        self.groups = 0
        self._clear(rows=1, room=_LEAST_ROOM, dropped_bits=0)

    def _clear(self, rows: int, room: int, dropped_bits: int) -> None:
        self._low, self._high = np.empty(room), np.empty(room)
        self._counts = np.zeros((rows, room), np.int64)
        self._slots = np.zeros(max(4 * room, 4096), np.uint32)  # A hash table of bin numbers, + 1.
        self._used = np.zeros(1, np.int64)
        self._dropped_bits = dropped_bits

    def unsorted(self) -> Histogram:
        """As it stands, which is good enough for `merge`."""
        used = int(self._used[0])
        parts = self._low[:used], self._high[:used], self._counts[:, :used]
        return Histogram(*parts, self._dropped_bits, self.groups)

    def _rebuild(self, room: int, dropped_bits: int) -> None:
        old = self.unsorted()
        self._clear(len(old.counts), room, dropped_bits)
        self._add(old, first_row=0)

    def _coarsen(self) -> None:
        """Drop the fewest bits that bring the bins within their limit."""
        keys = np.empty(self._used[0], np.int64)
        _fill_keys(self._low[: len(keys)], keys)
        keys.sort()
        limit = MOST_BINS[len(self._counts)]

        def fits(bits: int) -> bool:
            return bool(np.count_nonzero(np.diff(keys >> bits)) < limit)

        self._rebuild(len(self._low), bisect_left(range(64), True, self._dropped_bits, key=fits))

    def _bins_of(self, low: Floats, high: Floats, copies: Codes | None = None) -> Codes:
        out = np.empty(len(low), np.uint32)
        low, high = low.view(), high.view()
        low.flags.writeable = high.flags.writeable = False  # One type, so one compilation.
        while not _locate(
            self._low, self._high, self._slots, self._used, self._dropped_bits,
            low, high, copies, out,
        ):  # fmt: skip
            room, most = len(self._low), 2 * MOST_BINS[len(self._counts)]
            if room < most:
                self._rebuild(min(16 * room, most), self._dropped_bits)
            else:
                self._coarsen()
        return out

    def _expect_rows(self, rows: int) -> None:
        if rows != len(self._counts):
            if self._used[0]:
                raise ValueError("episodes that come in groups cannot be pooled with others")
            self._clear(rows, _LEAST_ROOM, 0)

    def _add(self, other: Histogram, first_row: int) -> None:
        bins = self._bins_of(other.low, other.high)
        _add_rows(self._counts, first_row, bins, other.counts)

    def count(self, returns: Floats, copies: Codes | None = None) -> None:
        """Add independent episodes: `copies[i]` of them, or one, that returned `returns[i]`."""
        self._expect_rows(1)
        bins = self._bins_of(returns, returns, copies)
        _count(self._counts[0], bins, copies)

    def count_groups(
        self, returns: Floats, played: Codes | None, copies: Codes | None, group: Codes,
        means: Moments,
    ) -> None:  # fmt: skip
        """Add whole groups, which come one after another, and their mean returns to `means`."""
        self._expect_rows(REPLICATES)
        bins = self._bins_of(returns, returns, copies)
        self.groups = _count_groups(self._counts, self.groups, bins, returns, played, group, means)

    def merge(self, other: Histogram) -> None:
        """As if the other's episodes had been counted after these."""
        if not len(other.low):
            return
        self._expect_rows(len(other.counts))
        if other.dropped_bits > self._dropped_bits:
            self._rebuild(len(self._low), other.dropped_bits)
        self._add(other, first_row=self.groups)
        self.groups += other.groups

    def histogram(self) -> Histogram:
        if self._used[0] > MOST_BINS[len(self._counts)]:
            self._coarsen()
        order = np.argsort(self._low[: self._used[0]])
        low, high = self._low[order] + 0.0, self._high[order] + 0.0  # −0.0 + 0.0 is 0.0.
        return Histogram(low, high, self._counts[:, order], self._dropped_bits, self.groups)
