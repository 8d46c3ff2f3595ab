"""A log's steps as numbers in temporary files, from which batches come in bounded memory.

That no episode comes back later is known only at the last row, so a log is read to its end once,
and every fold or loop over it then reads the spool.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.record import Codes, Flags
from mcpure.engine.batch import Batch
from mcpure.engine.digest import digest
from mcpure.engine.index import Numbering, index_of
from mcpure.files.chunks import Texts
from mcpure.files.scanning import (
    CUT_SHORT,
    STARTS,
    TIMED_OUT,
    Bytes,
    Spellings,
    compare_names,
    fingerprint,
    hashes_of,
)
from mcpure.files.sheets import LABELS, Cell

_BATCH = 1 << 16
_NAMES_AT_ONCE = 1 << 22
_IN_MEMORY = 1 << 22  # Bytes of each column; small logs never touch the disk.


class Untidy(Exception):
    """The rows are not whole, sound episodes one after another."""


class NamesFall(Untidy):
    """The episodes' names are not in order, so telling whether one comes back takes more."""


class BadLabel(Untidy):
    """The arguments: the cell's number, its text, and what is wrong with that."""


class _Column:
    """An array that is appended to, and then read in pieces."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype, self._lock = np.dtype(dtype), threading.Lock()
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, values: NDArray[Any]) -> None:
        self._file.write(values.data)

    def read(self, start: int, count: int) -> NDArray[Any]:
        with self._lock:
            self._file.seek(start * self._dtype.itemsize)
            return np.frombuffer(self._file.read(count * self._dtype.itemsize), self._dtype)


class _Pairs:
    """Numbers each row's (state, action), reading each spelling only once."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._cells = {i: cell for i, cell in enumerate(cells) if cell.role in LABELS}
        self._readers = [self._reader(i, cell) for i, cell in self._cells.items()]
        self._states = sum(cell.role == "state" for cell in cells)
        self._spellings, self._pair_of = Spellings(), np.zeros(0, np.uint32)
        self.numbers, self.hashes = Numbering(), np.zeros(0, np.uint64)

    @staticmethod
    def _reader(number: int, cell: Cell) -> Callable[[str], Hashable]:
        @cache
        def read(text: str) -> Hashable:
            try:
                if text:
                    return cell.read(text)
            except ValueError as error:
                raise BadLabel(number, text, str(error)) from None
            raise BadLabel(number, text, "is missing")

        return read

    def of(self, chunk: dict[str, Any]) -> Codes:
        columns: list[Texts] = [chunk[f"c{i}"] for i in self._cells]
        codes, new = self._spellings.codes(columns)
        if len(new):
            parts = [map(read, c.at(new)) for read, c in zip(self._readers, columns, strict=True)]
            states, actions = (
                side[0] if len(side) == 1 else zip(*side, strict=True)
                for side in (parts[: self._states], parts[self._states :])
            )
            numbers, hashes = [], []
            for pair in zip(states, actions, strict=True):
                if pair not in self.numbers:
                    hashes.append(int(digest(*pair)[:16], 16))
                numbers.append(self.numbers[pair])
            self._pair_of = np.append(self._pair_of, np.array(numbers, np.uint32))
            self.hashes = np.append(self.hashes, np.array(hashes, np.uint64))
        return codes if len(self._pair_of) == len(self.numbers) else self._pair_of[codes]


class _Order:
    """Finds where episodes start, and sees that their steps rise and that none comes back.

    Names that only ever rise, as most logs' do, cannot come back. Those in any order are noted.
    """

    def __init__(self, any_order: bool) -> None:
        self._names = _Column(np.uint64) if any_order else None
        self._name, self._step = np.zeros(0, np.uint8), -np.inf

    def starts(self, chunk: dict[str, Any]) -> Bytes:
        edges, data = chunk["episode"]
        order = np.empty(len(edges) - 1, np.int8)
        seam = np.concatenate([self._name, data[edges[0] : edges[1]]])
        if not (
            compare_names(np.array([0, len(self._name), len(seam)]), seam, order[:1])
            and compare_names(edges, data, order[1:])
        ):
            raise Untidy
        starts: Flags = order != 0
        if self._names is not None:
            self._names.append(hashes_of([chunk["episode"]])[starts])
        elif order.min() < 0:
            raise NamesFall
        self._name = data[edges[-2] : edges[-1]].copy()
        if (step := chunk.get("step")) is not None:
            rises = step > np.append(self._step, step[:-1])
            if not ((rises | starts).all() and np.isfinite(step).all()):
                raise Untidy
            self._step = step[-1]
        return starts.view(np.uint8)

    def expect_distinct(self, count: int) -> None:
        """Sorts a share of the `count` names at a time."""
        if (column := self._names) is None or not count:
            return
        shares = 1 << (count // _NAMES_AT_ONCE).bit_length()
        for share in range(shares):
            pieces = (column.read(start, _BATCH) for start in range(0, count, _BATCH))
            names = np.concatenate([piece[piece & (shares - 1) == share] for piece in pieces])
            names.sort()
            if (names[1:] == names[:-1]).any():
                raise Untidy


class Spool:
    """Takes chunks with `episode`, `reward`, the labels' cells, and `step`, `probability` and
    `mark` if the log has them. Raises `Untidy` unless they are in order and sound."""

    def __init__(
        self, chunks: Iterable[dict[str, Any]], cells: Sequence[Cell], any_order: bool
    ) -> None:
        self._marks, self._pair = _Column(np.uint8), _Column(np.uint32)
        self._reward, self._chance = _Column(np.float64), _Column(np.float64)
        self._steps = self.episodes = 0
        pairs, order, sums = _Pairs(cells), _Order(any_order), np.zeros(2, np.uint64)
        for chunk in chunks:
            reward, chance = chunk["reward"], chunk.get("probability")
            if not len(reward):
                continue
            marks = order.starts(chunk)
            self.episodes += int(np.count_nonzero(marks))
            marks |= chunk.get("mark", 0)
            if not -LARGEST_REWARD <= reward.min() <= reward.max() <= LARGEST_REWARD:
                raise Untidy
            if marks.max() >= CUT_SHORT:
                raise Untidy
            if chance is None:
                chance = np.zeros(len(reward))
            elif (chance <= 0).any() or (chance > 1).any():
                raise Untidy
            else:
                self._chance.append(chance)
            pair = pairs.of(chunk)
            fingerprint(marks, pair, pairs.hashes, reward, chance, sums)
            self._marks.append(marks)
            self._pair.append(pair)
            self._reward.append(reward)
            self._steps += len(reward)
        order.expect_distinct(self.episodes)
        self.index = index_of(pairs.numbers)
        self.identity = f"log-{self._steps}-{int(sums[1]):016x}"

    def batches(self) -> Iterator[Batch]:
        """Where they are cut depends on the episodes alone, so every format gives the same bits."""
        # Some folds do work for every pair on each batch.
        usual = max(_BATCH, len(self.index.state_of))
        start, size = 0, usual
        while start < self._steps:
            marks = self._marks.read(start, size)
            edges = np.flatnonzero((marks & STARTS).view(np.bool_))
            if start + size >= self._steps:
                edges = np.append(edges, len(marks))
            elif len(edges) == 1:
                size *= 2
                continue
            count, timed_out = int(edges[-1]), np.zeros(len(edges) - 1, np.bool_)
            timed_out[
                edges.searchsorted(np.flatnonzero(marks[:count] >= TIMED_OUT), "right") - 1
            ] = 1
            chance = self._chance.read(start, count)
            yield Batch.of(
                self.index,
                self._pair.read(start, count),
                self._reward.read(start, count),
                chance if len(chance) else np.full(count, np.nan),
                np.diff(edges),
                timed_out,
            )
            start, size = start + count, usual
