"""The distribution of the episode's return.

    for each episode:
        G = R(1) + γ R(2) + γ² R(3) + ...
        count G in a histogram

Running sums beside the histogram keep the mean and the deviation free of its rounding.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import frozen

from mcpure.algorithms.fold import MergingFold
from mcpure.core.record import Codes, Floats, Record, array_field
from mcpure.jit.compiling import kernel
from mcpure.statistics.convergence import add_series
from mcpure.statistics.histogram import Bins, Histogram
from mcpure.statistics.moments import MOMENTS, Moments, add, finalise, merge_cells
from mcpure.tabular.batch import Batch
from mcpure.tabular.returns import returns_of


@frozen(repr=False)
class ReturnStatistics(Record):
    histogram: Histogram
    moments: Moments = array_field(MOMENTS)
    """Two cells: of the episodes' returns, and of the groups' mean returns."""
    timed_out: int = 0

    @property
    def episodes(self) -> int:
        return int(self.moments["samples"][0])


class ReturnAccumulator:
    def __init__(self, earlier: ReturnStatistics | None = None) -> None:
        self.bins, self.moments, self.timed_out = Bins(), np.zeros(2, MOMENTS), 0
        if earlier is not None:
            self.absorb(earlier)

    def absorb(self, later: ReturnStatistics) -> None:
        self.bins.merge(later.histogram)
        merge_cells(self.moments, np.arange(2), later.moments)
        self.timed_out += later.timed_out

    def unsorted(self) -> ReturnStatistics:
        return ReturnStatistics(self.bins.unsorted(), self.moments, self.timed_out)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker sends back only the bins that it filled."""
        return ReturnAccumulator, (self.unsorted(),)


@kernel
def _add_copies(cells: Moments, returns: Floats, copies: Codes) -> None:
    for i in range(len(returns)):
        add(cells[0], returns[i], np.float64(copies[i]))
    finalise(cells[0])


@frozen
class CountReturns(MergingFold[ReturnAccumulator, ReturnStatistics]):
    gamma: float

    @property
    def needs_steps(self) -> bool:
        return self.gamma != 1

    def init(self, earlier: ReturnStatistics | None = None) -> ReturnAccumulator:
        return ReturnAccumulator(earlier)

    def step(self, accumulator: ReturnAccumulator, batch: Batch) -> ReturnAccumulator:
        returns = returns_of(batch, self.gamma).by_episode
        bins, moments = accumulator.bins, accumulator.moments
        if batch.copies is None:
            add_series(moments, returns, None, np.empty(0, np.int64), moments[:0])
        else:
            _add_copies(moments, returns, batch.copies)
        if batch.group is None:
            bins.count(returns, batch.copies)
        else:
            bins.count_groups(returns, batch.played, batch.copies, batch.group, moments[1:])
        accumulator.timed_out += int(np.count_nonzero(batch.timed_out))
        return accumulator

    def merge(self, accumulator: ReturnAccumulator, later: ReturnAccumulator) -> ReturnAccumulator:
        accumulator.absorb(later.unsorted())
        return accumulator

    def result(self, accumulator: ReturnAccumulator) -> ReturnStatistics:
        histogram = accumulator.bins.histogram()
        return ReturnStatistics(histogram, accumulator.moments, accumulator.timed_out)
