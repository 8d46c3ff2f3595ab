"""The return of a round, by the true count before its deal.

    for each shoe:
        z = (its rounds at each count, then their total return at each count)
        add z to a sum, and z zᵀ to another

Whatever is bet at each count, a shoe's winnings are a weighted sum of z. So these sums give the
mean of any way of betting, and its error with the shoe as the unit.
"""

from __future__ import annotations

import numpy as np
from attrs import frozen

from mcpure.algorithms.fold import MergingFold
from mcpure.core.record import Codes, Floats, Record, array_field
from mcpure.jit.compiling import kernel
from mcpure.tabular.batch import Batch


@frozen(repr=False)
class CountStatistics(Record):
    """The counts run from −limit to limit."""

    sums: Floats = array_field(np.float64)
    """By count, in three rows: rounds, their returns, and the squares of those."""
    products: Floats = array_field(np.float64)
    """The sum over shoes of z zᵀ, where z is a shoe's first two rows, end to end."""

    @property
    def episodes(self) -> int:
        return int(self.sums[0].sum())

    def __add__(self, other: CountStatistics) -> CountStatistics:
        return CountStatistics(self.sums + other.sums, self.products + other.products)


@kernel
def _add_shoes(
    played: Codes, shoe: Codes, count: Codes, returns: Floats, z: Floats, products: Floats
) -> None:
    """`z` is all zeros, and is left so. Only the counts that a shoe spans are multiplied."""
    i = 0
    while i < len(played):
        now, low, high = shoe[i], np.uint32(z.shape[1]), np.uint32(0)
        while i < len(played) and shoe[np.uint64(i)] == now:
            listed = played[np.uint64(i)]
            c = count[listed]
            z[0, c] += 1
            z[1, c] += returns[listed]
            low, high, i = min(low, c), max(high, c), i + 1
        for a in range(np.uint64(low), np.uint64(high + 1)):
            rounds, total = z[0, a], z[1, a]
            for b in range(np.uint64(low), np.uint64(high + 1)):
                products[0, a, 0, b] += rounds * z[0, b]
                products[0, a, 1, b] += rounds * z[1, b]
                products[1, a, 1, b] += total * z[1, b]
        for a in range(np.uint64(low), np.uint64(high + 1)):
            z[0, a] = z[1, a] = 0


@frozen
class SumByCount(MergingFold[CountStatistics, CountStatistics]):
    """For a deck game's own batches, in which a state's number tells its count."""

    counts: int

    @property
    def needs_steps(self) -> bool:
        return False

    def init(self, earlier: CountStatistics | None = None) -> CountStatistics:
        size = self.counts
        return earlier or CountStatistics(np.zeros((3, size)), np.zeros((2 * size, 2 * size)))

    def step(self, accumulator: CountStatistics, batch: Batch) -> CountStatistics:
        assert batch.played is not None and batch.copies is not None
        size, returns = self.counts, batch.transitions.reward
        count = batch.transitions.state % np.uint32(size)
        sums = [np.bincount(count, batch.copies * returns**power, size) for power in range(3)]
        shoe = np.arange(batch.episodes, dtype=np.uint32) if batch.group is None else batch.group
        products = np.zeros((2, size, 2, size))
        _add_shoes(batch.played, shoe, count, returns, np.zeros((2, size)), products)
        products[1, :, 0] = products[0, :, 1].T
        return accumulator + CountStatistics(np.array(sums), products.reshape(2 * size, -1))

    def merge(self, accumulator: CountStatistics, later: CountStatistics) -> CountStatistics:
        return accumulator + later

    def result(self, accumulator: CountStatistics) -> CountStatistics:
        return accumulator
