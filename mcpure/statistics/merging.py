"""Merging partial statistics into those of a whole run."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from itertools import compress, count, repeat

import numpy as np

from mcpure.core.record import Ints
from mcpure.statistics.cells import PartialStatistics, Statistics, as_floats, cells_in, picked
from mcpure.statistics.moments import MOMENTS, Moments, merge_cells
from mcpure.tabular.factoriser import Factoriser
from mcpure.tabular.index import EMPTY_INDEX, Index


def _numbered(numbers: dict[Hashable, int], keys: Collection[Hashable]) -> Ints:
    """The numbers of distinct keys. New ones get the next numbers."""
    found = np.fromiter(map(numbers.get, keys, repeat(-1)), np.int64, len(keys))
    new = found < 0
    found[new] = len(numbers) + np.arange(new.sum())
    numbers.update(zip(compress(keys, new.tolist()), count(len(numbers))))
    return found


class IndexUnion:
    """Gives a cell to each state and pair of several indexes, in order of arrival."""

    def __init__(self, first: Index) -> None:
        self._states: dict[Hashable, int] = {}
        self._actions: dict[Hashable, int] = {}
        self._cells = Factoriser()  # By state and action, each plus 1; 0 stands for none.
        self.cells(first, np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self._cells.keys)

    def cells(self, index: Index, touched: Ints) -> Ints:
        """Where the `touched` cells of `index` are here. A new state brings all its pairs."""
        known = len(self._states)
        state, action = (
            _numbered(self._states, index.states),
            _numbered(self._actions, index.actions),
        )
        keys = np.concatenate([[0], state + 1, state[index.state_of] + 1])
        wanted = keys > known
        wanted[touched] = True
        keys[1 + len(state) :] += (action[index.action_of] + 1) << 32
        keys[wanted], _ = self._cells(keys[wanted].view(np.uint64))
        found: Ints = keys[touched]
        return found

    def index(self) -> tuple[Index, Ints]:
        """The index of them all, and where each of its cells is here."""
        action, state = np.divmod(self._cells.keys, 1 << 32)
        is_pair = action > 0
        index = Index(self._states, self._actions, state[is_pair] - 1, action[is_pair] - 1)
        return index, np.argsort(is_pair, kind="stable")


class MergedStatistics:
    """Takes in partial statistics in order, matching states by name where indexes differ."""

    def __init__(self, layers: int, earlier: Statistics | None = None) -> None:
        self._union: IndexUnion | None = None
        self._index, self.episodes, self._timed_out = EMPTY_INDEX, 0, 0
        self._moments = np.zeros((layers, 1), MOMENTS)
        self._convergence = np.zeros((layers, 0), MOMENTS)
        if earlier is not None:
            self._index, self._convergence = earlier.index, earlier.convergence
            self._moments = as_floats(earlier.moments).copy().view(MOMENTS)[..., 0]
            self.episodes, self._timed_out = earlier.episodes, earlier.timed_out

    def absorb(self, partial: PartialStatistics) -> None:
        at = self._cells_for(partial.index, partial.cells)
        if noted := partial.convergence.shape[1]:
            history = picked(self._moments, np.zeros(noted, np.int64))
            for into, cells in zip(history, partial.convergence, strict=True):
                merge_cells(into, np.arange(noted), cells)
            both = np.hstack([as_floats(self._convergence), as_floats(history)])
            self._convergence = both.view(MOMENTS)[..., 0]
        for into, cells in zip(self._moments, partial.moments, strict=True):
            merge_cells(into, at, cells)
        self.episodes += partial.episodes
        self._timed_out += partial.timed_out

    def state_cells(self, index: Index) -> tuple[Moments, Ints]:
        """The first layer, to be changed in place, and where in it the states of `index` are."""
        at = self._cells_for(index, np.arange(1, 1 + len(index.states)))
        return self._moments[0], at

    def _cells_for(self, index: Index, cells: Ints) -> Ints:
        if self._union is None and self._index is EMPTY_INDEX:
            self._index = index
        if self._union is None and (index is self._index or index == self._index):
            self._make_room(cells_in(index), 0)
            return cells
        self._union = self._union or IndexUnion(self._index)
        cells = self._union.cells(index, cells)
        self._make_room(len(self._union), len(self._union))
        return cells

    def _make_room(self, cells: int, spare: int) -> None:
        layers, size = self._moments.shape
        if cells > size:
            before, self._moments = self._moments, np.zeros((layers, cells + spare), MOMENTS)
            as_floats(self._moments)[:, :size] = as_floats(before)

    def statistics(self) -> Statistics:
        index, moments = self._index, self._moments
        if self._union is not None and len(self._union) == cells_in(index):  # Nothing was new.
            moments = moments[:, : cells_in(index)]
        elif self._union is not None:
            index, cells = self._union.index()
            moments = picked(moments, cells)
        return Statistics(index, moments, self._convergence, self.episodes, self._timed_out)
