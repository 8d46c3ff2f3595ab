"""Counting the transitions in batches, whose indexes may differ."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.statistics.cells import Statistics, cells_in
from mcpure.statistics.counts import ENDED, UNSEEN, Counts, OffPolicyStatistics
from mcpure.statistics.merging import IndexUnion
from mcpure.statistics.moments import copies_of
from mcpure.tabular.batch import Batch
from mcpure.tabular.factoriser import Factoriser
from mcpure.tabular.index import EMPTY_INDEX, Index

T = TypeVar("T")

SUBSAMPLES = 32


class Subsamples(NamedTuple):
    """The same counts for each of `SUBSAMPLES` columns, among which whole episodes are dealt."""

    count: Codes  # type: ignore[assignment]
    """By transition."""
    reward: Floats
    """By pair: the sum."""
    starts: Codes
    """By state."""
    units: int
    """How many episodes, or groups of them, were dealt."""


def subsample_of(unit: Ints) -> Codes:
    _deal(unit, subsample := np.empty(len(unit), np.uint32))
    return subsample


@kernel
def _deal(unit: Ints, subsample: Codes) -> None:
    """In turn, each round from another place, so that no period in a log lines up."""
    for i in range(len(unit)):
        number, size = np.uint64(unit[i]), np.uint64(SUBSAMPLES)
        place = number // size * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)
        subsample[i] = (number + place) % size


@kernel
def _find_keys(
    transition: Codes, episode: Codes, pair: Codes, state: Codes, cell: Ints, pairs_from: int,
    later: Ints, length: Ints, keys: Ints,
) -> None:  # fmt: skip
    """Backward, so that `later` holds each episode's next state, and at last its first."""
    for t in range(len(transition) - 1, -1, -1):
        k, e = transition[t], episode[t]
        keys[t] = cell[pairs_from + pair[k]] << 32 | later[e] - UNSEEN
        later[e] = cell[1 + state[k]]
        length[e] += 1


@inlined
def _add(sums: Floats, i: Any, count: float, reward: float, scatter: float) -> None:
    before, distance = sums[i, 0], reward - sums[i, 1]
    sums[i, 0] = before + count
    if distance:  # Most transitions always pay the same.
        share = count / sums[i, 0]
        sums[i, 1] += distance * share
        scatter += distance * before * share * distance
    sums[i, 2] += scatter


@kernel
def _add_steps(
    sums: Floats, codes: Codes, transition: Codes, episode: Codes, reward: Floats,
    copies: Codes | None,
) -> None:  # fmt: skip
    for t in range(len(codes)):
        _add(sums, codes[t], copies_of(copies, episode[t]), reward[transition[t]], 0.0)


@kernel
def _add_counts(sums: Floats, codes: Codes, count: Floats, reward: Floats, scatter: Floats) -> None:
    for i in range(len(codes)):
        _add(sums, codes[i], count[i], reward[i], scatter[i])


@kernel
def _add_probabilities(
    sums: Floats, keys: Ints, transition: Codes, episode: Codes, probability: Floats,
    copies: Codes | None,
) -> None:  # fmt: skip
    for t in range(len(keys)):
        times, logged = copies_of(copies, episode[t]), probability[transition[t]]
        cell, inverse = keys[t] >> 32, 1 / logged
        sums[cell, 0] += times * logged
        sums[cell, 1] += times * inverse
        sums[cell, 2] += times * min(inverse, 1e100) ** 2  # Any more might overflow.


@kernel
def _add_to_subsamples(
    counts: Codes, rewards: Floats, codes: Codes, keys: Ints, transition: Codes, episode: Codes,
    reward: Floats, subsample: Codes,
) -> None:  # fmt: skip
    for t in range(len(codes)):
        column = subsample[episode[t]]
        counts[codes[t], column] += 1
        rewards[keys[t] >> 32, column] += reward[transition[t]]


def per_index(function: Callable[[Index], T]) -> Callable[[Index], T]:
    """Call `function` only when the index changes. A log's batches all share one."""
    last: list[tuple[Index, T]] = []

    def call(index: Index) -> T:
        if not last or last[0][0] is not index:
            last[:] = [(index, function(index))]
        return last[0][1]

    return call


def cells_by_name(index: Index) -> Callable[[Index], Ints]:
    """A function that finds another index's cells in `index`; −1 where it has none."""
    union = cache(lambda: IndexUnion(index))

    def find(other: Index) -> Ints:
        own = np.arange(cells_in(other))
        cells = own if other is index else union().cells(other, own)
        return np.where(cells < cells_in(index), cells, -1)

    return per_index(find)


def _grown(array: Any, rows: int) -> Any:
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Counter:
    """Counts batches. States and pairs go by their cells in the union of the batches' indexes."""

    def __init__(self, subsamples: bool = False) -> None:
        self._union, self._keys = IndexUnion(EMPTY_INDEX), Factoriser()
        self._index, self._cell, self._one_index = EMPTY_INDEX, np.zeros(1, np.int64), True
        self._sums, self._logged = np.zeros((0, 3)), np.zeros((1, 3))
        self._starts, self._target = np.zeros(1), np.zeros(1)
        self._longest, self._timed_out, self._time_outs = 0, 0, list[int]()
        columns = SUBSAMPLES if subsamples else 0
        counts = np.zeros((1, columns), np.uint32)
        self._dealt = Subsamples(counts, np.zeros((1, columns)), counts.copy(), 0)

    @property
    def stepless(self) -> bool:
        """Whether an episode had no step."""
        return bool(self._starts[0])

    def _meet(self, index: Index, target: Floats) -> None:
        if index is not self._index:
            self._one_index = self._index is EMPTY_INDEX
            self._index, self._cell = index, self._union.cells(index, np.arange(cells_in(index)))
            self._logged, self._starts, self._target = (
                _grown(array, len(self._union))
                for array in (self._logged, self._starts, self._target)
            )
            self._target[self._cell[1 + len(index.states) :]] = target

    def _numbered(self, keys: Ints) -> Codes:
        codes, _ = self._keys(keys.view(np.uint64))
        self._sums = _grown(self._sums, len(self._keys.keys))
        return codes

    def add(self, batch: Batch, target: Floats, with_probabilities: bool = False) -> None:
        """`target` is by pair in the batch's index."""
        self._meet(batch.index, target)
        transitions, steps = batch.transitions, (batch.transition, batch.episode)
        timed_out: Any = np.flatnonzero(batch.timed_out)
        self._timed_out += len(timed_out)
        timed_out = timed_out if batch.played is None else batch.played[timed_out]
        first, length = np.full(batch.listed, ENDED), np.zeros(batch.listed, np.int64)
        first[timed_out] = UNSEEN
        keys, pairs_from = np.empty(len(batch.transition), np.int64), 1 + len(batch.index.states)
        _find_keys(
            *steps, transitions.pair, transitions.state, self._cell, pairs_from, first, length, keys
        )
        codes = self._numbered(keys)
        _add_steps(self._sums, codes, *steps, transitions.reward, batch.copies)
        first = np.maximum(first, 0)  # An episode with no step starts in no state.
        np.add.at(self._starts, first, 1.0 if batch.copies is None else batch.copies)
        self._longest = max(self._longest, int(length.max(initial=0)))
        if len(timed_out):
            self._time_outs = [min([*self._time_outs, int(length[timed_out].min())])]
        if with_probabilities:
            _add_probabilities(self._logged, keys, *steps, transitions.probability, batch.copies)
        if self._dealt.count.shape[1] and batch.episodes:
            self._deal(batch, codes, keys, first)

    def _deal(self, batch: Batch, codes: Codes, keys: Ints, first: Ints) -> None:
        unit = np.arange(batch.episodes)
        if batch.group is not None:
            unit = np.cumsum(np.diff(batch.group, prepend=batch.group[0]) > 0)
        count, reward, starts, units = self._dealt
        count = _grown(count, len(self._keys.keys))
        reward, starts = _grown(reward, len(self._union)), _grown(starts, len(self._union))
        column, steps = subsample_of(units + unit), (batch.transition, batch.episode)
        _add_to_subsamples(count, reward, codes, keys, *steps, batch.transitions.reward, column)
        np.add.at(starts.reshape(-1), first * SUBSAMPLES + column, np.uint32(1))
        self._dealt = Subsamples(count, reward, starts, units + int(unit[-1]) + 1)

    def absorb(self, counts: Counts) -> Counter:
        """Take in what another counter gave."""
        if not counts.longest:
            return self
        self._meet(counts.index, counts.target)
        state, pair = np.split(self._cell[1:], [len(counts.index.states)])
        later = np.append(state, [UNSEEN, ENDED])[counts.next_state]
        codes = self._numbered(pair[counts.pair] << 32 | later - UNSEEN)
        _add_counts(self._sums, codes, counts.count, counts.reward, counts.scatter)
        self._starts[state] += counts.starts
        self._logged[pair] += np.column_stack(
            [counts.behaviour, counts.inverse, counts.inverse_square]
        )
        self._longest = max(self._longest, counts.longest)
        self._timed_out += counts.timed_out
        if counts.first_time_out is not None:
            self._time_outs = [min([*self._time_outs, counts.first_time_out])]
        return self

    def counts(self) -> Counts:
        return self.with_subsamples()[0]

    def with_subsamples(self) -> tuple[Counts, Subsamples]:
        index, cell = (self._index, self._cell) if self._one_index else self._union.index()
        state, pair = np.split(cell[1:], [len(index.states)])
        number = np.append(np.zeros(len(cell), np.int64), [UNSEEN, ENDED])
        number[state], number[pair] = np.arange(len(state)), np.arange(len(pair))
        here, later = np.divmod(self._keys.keys.view(np.int64), 1 << 32)
        here, later = number[here], number[later + UNSEEN]
        order = np.argsort(here << 32 | later - UNSEEN)
        count, reward, scatter = self._sums[order].T
        behaviour, inverse, inverse_square = self._logged[pair].T
        counts = Counts(
            index=index, pair=here[order], next_state=later[order], count=count, reward=reward,
            scatter=scatter, starts=self._starts[state], target=self._target[pair],
            behaviour=behaviour, inverse=inverse, inverse_square=inverse_square,
            longest=self._longest,
            first_time_out=min(self._time_outs, default=None), timed_out=self._timed_out,
        )  # fmt: skip
        dealt = self._dealt
        if dealt.units:
            dealt = Subsamples(
                dealt.count[order], dealt.reward[pair], dealt.starts[state], dealt.units
            )
        return counts, dealt


def with_evidence(merged: Statistics, parts: list[Statistics]) -> Statistics:
    """`merged`, with the counts and the weights' sizes of those of its `parts` that kept them."""
    kept = [part for part in parts if isinstance(part, OffPolicyStatistics)]
    if not kept:
        return merged
    counted = [part.counts for part in kept if part.counts]
    counts = reduce(Counter.absorb, counted, Counter()).counts() if counted else None
    sizes = [part.weight_sizes for part in kept if part.weight_sizes is not None]
    weight_sizes = np.sum(sizes, axis=0) if sizes else None
    return OffPolicyStatistics.of(merged, counts=counts, weight_sizes=weight_sizes)
