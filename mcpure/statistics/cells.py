"""Running sums for the batches that share one index.

A cell holds the sums behind one estimate. Cell 0 is the episode's return, the states come next and
the pairs last. An off-policy estimator that averages without weights has a second layer of cells,
with its importance weights, for the effective sample size.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from attrs import frozen

from mcpure.core.record import Codes, Floats, Ints, Record, array_field
from mcpure.statistics.convergence import CHECKPOINTS, add_group_series, add_series, checkpoints_to
from mcpure.statistics.moments import MOMENTS, Moments, finalise_each, merge_cells
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import Index


def cells_in(index: Index) -> int:
    return 1 + len(index.states) + len(index.state_of)


def as_floats(cells: Moments) -> Floats:
    """As rows of floats, which NumPy copies many times faster than records."""
    return cells.view(np.float64).reshape(*cells.shape, MOMENTS.itemsize // 8)


def picked(cells: Moments, at: Ints) -> Moments:
    chosen: Moments = as_floats(cells).take(at, axis=1).view(MOMENTS)[..., 0]
    return chosen


class PartialStatistics(NamedTuple):
    """Just the cells that some episodes touched."""

    index: Index  # type: ignore[assignment]
    cells: Ints
    moments: Moments
    convergence: Moments
    episodes: int
    timed_out: int


@frozen(repr=False)
class Statistics(Record):
    """Everything that a prediction keeps of its episodes."""

    index: Index
    moments: Moments = array_field(MOMENTS)
    """By layer and cell."""
    convergence: Moments = array_field(MOMENTS)
    """By layer and checkpoint: cell 0 as it stood then."""
    episodes: int = 0
    timed_out: int = 0

    def partial(self) -> PartialStatistics:
        cells = np.flatnonzero(self.moments["samples"][0])
        counts = self.episodes, self.timed_out
        moments = picked(self.moments, cells)
        return PartialStatistics(self.index, cells, moments, self.convergence, *counts)


class ValueCells(NamedTuple):
    """The cells of V, or those of Q."""

    moments: Moments
    """By layer, and by state or pair."""
    cell_of: Codes
    """By transition: its state, or its pair."""
    last_seen: Ints
    """By state or pair: the last episode that visited it."""


class Cells:
    """The sums of the episodes from number `first` on."""

    def __init__(self, index: Index, layers: int, first: int) -> None:
        self.index, self._first, self._episodes, self._timed_out = index, first, 0, 0
        self._moments = np.zeros((layers, cells_in(index)), MOMENTS)
        self._convergence = np.zeros((layers, len(CHECKPOINTS)), MOMENTS)
        self._edge = 1 + len(index.states)
        self._last_seen = np.full(cells_in(index), -1)
        self._v_from_q = False
        self.unweighted = False
        """Whether layer 0 is filled by `moments.add`, and so has to be finalised."""
        self.episode_return = self._moments[:, :1]

    def count(self, batch: Batch) -> None:
        self._episodes += batch.episodes
        self._timed_out += int(np.count_nonzero(batch.timed_out))

    def to_update(self, batch: Batch, on_policy: bool = True) -> list[ValueCells]:
        """V and Q. Where no state repeats, its returns `on_policy` are its pairs', so just Q."""
        v, q = slice(1, self._edge), slice(self._edge, None)
        both = [
            ValueCells(self._moments[:, v], batch.transitions.state, self._last_seen[v]),
            ValueCells(self._moments[:, q], batch.transitions.pair, self._last_seen[q]),
        ]
        self._v_from_q = on_policy and not batch.repeats and batch.group is None
        return both[1:] if self._v_from_q else both

    def checkpoints(self, batch: Batch) -> tuple[Ints, Moments]:
        """Those within `batch`, counted from its start, and the history from there on."""
        first, last = CHECKPOINTS.searchsorted((batch.first, batch.first + batch.episodes), "right")
        return CHECKPOINTS[first:last] - batch.first, self._convergence[:, first:]

    def add_episode_returns(self, batch: Batch, returns: Floats) -> None:
        checkpoints, history = self.checkpoints(batch)
        if batch.group is None:
            add_series(self.episode_return[0], returns, batch.played, checkpoints, history[0])
        else:
            grouped = returns, batch.played, batch.group
            add_group_series(self.episode_return[0], *grouped, checkpoints, history[0])

    def partial(self) -> PartialStatistics:
        if self.unweighted:
            finalise_each(self._moments[0])
        if self._v_from_q:
            v, q = self._moments[0, 1 : self._edge], self._moments[0, self._edge :]
            as_floats(v)[v["samples"] > 0] = 0  # From an earlier call.
            merge_cells(v, self.index.state_of.astype(np.int64), q)
        cells = np.flatnonzero(self._moments["samples"][0])
        noted = slice(checkpoints_to(self._first), checkpoints_to(self._first + self._episodes))
        return PartialStatistics(
            self.index, cells, picked(self._moments, cells), self._convergence[:, noted],
            self._episodes, self._timed_out,
        )  # fmt: skip
