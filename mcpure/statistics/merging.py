"""Merging parts into the statistics of a whole run."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from itertools import compress, count, repeat

import numpy as np

from mcpure.core.record import Ints
from mcpure.statistics.accumulator import EMPTY_INDEX, Part, Statistics, cells_in, picked, plain
from mcpure.statistics.moments import MOMENTS, pool
from mcpure.tabular.factoriser import Factoriser
from mcpure.tabular.index import Index


def _numbered(numbers: dict[Hashable, int], keys: Collection[Hashable]) -> Ints:
    """The numbers of distinct keys. New ones get the next numbers."""
    found = np.fromiter(map(numbers.get, keys, repeat(-1)), np.int64, len(keys))
    new = found < 0
    found[new] = len(numbers) + np.arange(new.sum())
    numbers.update(zip(compress(keys, new.tolist()), count(len(numbers))))
    return found


class _Union:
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


class Total:
    """Merges parts in the order given, matching states by name where indexes differ."""

    def __init__(self, layers: int, index: Index = EMPTY_INDEX) -> None:
        self._index, self.episodes, self._timed_out = index, 0, 0
        self._moments = np.zeros((layers, cells_in(index)), MOMENTS)
        self._trace = np.zeros((layers, 0), MOMENTS)
        self._union: _Union | None = None

    @staticmethod
    def continuing(earlier: Statistics) -> Total:
        total = Total(len(earlier.moments), earlier.index)
        total._moments, total._trace = earlier.moments.copy(), earlier.trace
        total.episodes, total._timed_out = earlier.episodes, earlier.timed_out
        return total

    def absorb(self, part: Part) -> None:
        at = part.cells if part.names is None else self._cells_for(part.names, part.cells)
        if marks := part.trace.shape[1]:
            trace = picked(self._moments, np.zeros(marks, np.int64))
            for into, cells in zip(trace, part.trace, strict=True):
                pool(into, np.arange(marks), cells)
            self._trace = np.hstack([plain(self._trace), plain(trace)]).view(MOMENTS)[..., 0]
        for into, cells in zip(self._moments, part.moments, strict=True):
            pool(into, at, cells)
        self.episodes += part.episodes
        self._timed_out += part.timed_out

    def _cells_for(self, index: Index, cells: Ints) -> Ints:
        if self._union is None and self._index is EMPTY_INDEX:
            self._index = index
        if self._union is None and (index is self._index or index == self._index):
            self._make_room(cells_in(index), 0)
            return cells
        self._union = self._union or _Union(self._index)
        cells = self._union.cells(index, cells)
        self._make_room(len(self._union), len(self._union))
        return cells

    def _make_room(self, cells: int, spare: int) -> None:
        layers, size = self._moments.shape
        if cells > size:
            before, self._moments = self._moments, np.zeros((layers, cells + spare), MOMENTS)
            plain(self._moments)[:, :size] = plain(before)

    def statistics(self) -> Statistics:
        index, moments = self._index, self._moments
        if self._union is not None:
            index, cells = self._union.index()
            moments = picked(moments, cells)
        return Statistics(index, moments, self._trace, self.episodes, self._timed_out)
