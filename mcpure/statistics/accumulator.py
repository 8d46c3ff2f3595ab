"""Statistics by state and by pair: filled from batches, and frozen.

Cell 0 is the episode's return, the states come next and the pairs last. A second layer, where
there is one, holds importance weights for the effective sample size.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from attrs import frozen

from mcpure.core.record import Ints, Record, array_field
from mcpure.statistics.moments import MOMENTS, Moments, pool, settle_each
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import Index, Numbering, index_of

CHECKPOINTS = np.array(
    [*range(1, 10)]
    + [step * 10**power for power in range(15) for step in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)]
)
"""The numbers of episodes at which the estimate of the episode's return is noted."""

EMPTY_INDEX = index_of(Numbering())


def checkpoints_to(episodes: int) -> int:
    """How many marks lie within so many episodes."""
    return int(CHECKPOINTS.searchsorted(episodes, "right"))


def cells_in(index: Index) -> int:
    return 1 + len(index.states) + len(index.state_of)


def plain(cells: Moments) -> np.ndarray:
    """As rows of floats, which NumPy copies many times faster than records."""
    return cells.view(np.float64).reshape(*cells.shape, MOMENTS.itemsize // 8)


def picked(cells: Moments, at: Ints) -> Moments:
    chosen: Moments = plain(cells).take(at, axis=1).view(MOMENTS)[..., 0]
    return chosen


class Part(NamedTuple):
    """The cells that some episodes touched: all that a worker sends back."""

    names: Index | None
    """None if it is the index that the receiver already has."""
    cells: Ints
    moments: Moments
    trace: Moments
    episodes: int
    timed_out: int


@frozen(repr=False)
class Statistics(Record):
    """Everything that a fold keeps of its episodes."""

    index: Index
    moments: Moments = array_field(MOMENTS)
    """By layer and cell."""
    trace: Moments = array_field(MOMENTS)
    """By layer and mark: cell 0 as it stood then."""
    episodes: int = 0
    timed_out: int = 0

    def as_part(self) -> Part:
        """For merging after other episodes, which leaves its trace with no meaning."""
        cells = np.flatnonzero(self.moments["samples"][0])
        moments, trace = picked(self.moments, cells), self.trace[:, :0]
        return Part(self.index, cells, moments, trace, self.episodes, self.timed_out)


class Tally:
    """Scratch statistics for batches that share an index, from episode `start` on."""

    def __init__(self, index: Index, layers: int, start: int) -> None:
        self.index, self.start, self.episodes, self.timed_out = index, start, 0, 0
        self.moments = np.zeros((layers, cells_in(index)), MOMENTS)
        self.trace = np.zeros((layers, len(CHECKPOINTS)), MOMENTS)
        edge = 1 + len(index.states)
        self.whole = self.moments[:, :1]
        self.v, self.q = self.moments[:, 1:edge], self.moments[:, edge:]
        self.seen = np.full(edge - 1, -1), np.full(len(index.state_of), -1)
        self.sums = np.zeros((len(index.state_of), 2))
        """For every-visit: one episode's total and visits by cell, cleared as it ends."""
        self.unsettled = False
        """Whether layer 0 was filled by `moments.add`."""
        self.pooled = False
        """Whether V is still to be had from Q, as it can be where no state repeats."""

    def marks(self, batch: Batch) -> tuple[Ints, Moments]:
        """The marks within `batch`, counted from its start, and the trace from there on."""
        before = self.start + self.episodes
        first, last = CHECKPOINTS.searchsorted((before, before + len(batch.timed_out)), "right")
        return CHECKPOINTS[first:last] - before, self.trace[:, first:]

    def part(self) -> Part:
        if self.unsettled:
            settle_each(self.moments[0])
        if self.pooled:
            pool(self.v[0], self.index.state_of.astype(np.int64), self.q[0])
        cells = np.flatnonzero(self.moments["samples"][0])
        trace = self.trace[
            :, checkpoints_to(self.start) : checkpoints_to(self.start + self.episodes)
        ]
        moments = picked(self.moments, cells)
        return Part(self.index, cells, moments, trace, self.episodes, self.timed_out)


class Rule(Protocol):
    """How a fold turns episodes into samples."""

    @property
    def layers(self) -> int: ...

    def add(self, tally: Tally, batch: Batch) -> None: ...


def parts_of(batches: Iterable[Batch], rule: Rule, start: int) -> Iterator[Part]:
    """One part for each run of batches with the same index."""
    tally = None
    for batch in batches:
        if tally is not None and tally.index is not batch.index:
            yield tally.part()
            start, tally = start + tally.episodes, None
        tally = tally or Tally(batch.index, rule.layers, start)
        rule.add(tally, batch)
        tally.episodes += len(batch.timed_out)
        tally.timed_out += int(np.count_nonzero(batch.timed_out))
    if tally is not None:
        yield tally.part()
