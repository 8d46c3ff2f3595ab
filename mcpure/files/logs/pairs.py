"""Numbers a log's states, actions and pairs of them, reading each spelling only once."""

from array import array
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mcpure.core.record import Codes, Ints
from mcpure.files.logs.arrow import Chunk
from mcpure.files.logs.columns import LABELS
from mcpure.files.logs.hashing import Hashes, hashes_of
from mcpure.files.logs.raw_table import Column, RowError
from mcpure.provenance.fingerprint import digest
from mcpure.tabular.factoriser import Factoriser, by_appearance
from mcpure.tabular.index import Index, Numbering


@lru_cache(1 << 12)
def _scalar_hash(label: Any) -> int:
    whole = isinstance(label, float) and label.is_integer()
    return int(digest(int(label) if whole else label)[:15], 16)


def _hash(label: Hashable) -> int:
    """The same in every process, as Python's own is for tuples of integers but not for strings."""
    return hash(tuple(map(_hash, label))) if isinstance(label, tuple) else _scalar_hash(label)


class _Spellings:
    """Remembers the number that each spelling, known by its hash, stands for."""

    def __init__(self) -> None:
        self._codes, self._numbers = Factoriser(), array("I")

    def numbers(self, hashes: Hashes, read: Callable[[Ints], Any]) -> Codes:
        """`read` gives the numbers for the rows whose spellings are new."""
        codes, new = self._codes(hashes)
        if len(new):
            self._numbers.frombytes(np.asarray(read(new), np.uint32).tobytes())
        return np.asarray(self._numbers).take(codes)


class _Labels:
    """The states or the actions."""

    def __init__(self, role: str) -> None:
        self.role, self.numbers, self.hashes = role, Numbering(), array("q")
        self._spellings = _Spellings()

    def _read(self, column: Column, i: int, rows: Ints, texts: list[str]) -> Iterator[Hashable]:
        read = lru_cache(1 << 12)(column.read)  # A part of a state comes back in many states.
        for row, text in zip(rows.tolist(), texts, strict=True):
            try:
                if not text:
                    raise ValueError("is missing")
                yield read(text)
            except ValueError as error:
                raise RowError(row, "{called} {what}", i, what=error) from None

    def _number(self, label: Hashable) -> int:
        if (number := self.numbers[label]) == len(self.hashes):
            self.hashes.append(_hash(label))
        return number

    def of(self, chunk: Chunk, columns: Sequence[Column], rows: Ints, first: int) -> Codes:
        """The number of the label in each of these rows."""
        own = [i for i, column in enumerate(columns) if column.role == self.role]

        def read(new: Ints) -> list[int]:
            at = rows[new]
            parts = [self._read(columns[i], i, first + at, chunk[i].at(at)) for i in own]
            return list(map(self._number, parts[0] if len(own) == 1 else zip(*parts, strict=True)))

        return self._spellings.numbers(hashes_of([chunk[i] for i in own])[rows], read)


class Pairs:
    """Numbers each row's (state, action). It makes no tuple of them, as there may be millions."""

    def __init__(self) -> None:
        self._sides, self._spellings = [_Labels(role) for role in LABELS], _Spellings()
        self._pairs = Factoriser()  # A key is the state's number, and then the action's.
        self.hashes = array("q")

    def of(self, chunk: Chunk, columns: Sequence[Column], first: int) -> Codes:
        def read(rows: Ints) -> Codes:
            state, action = numbers = [side.of(chunk, columns, rows, first) for side in self._sides]
            pairs, new = self._pairs(state.astype(np.uint64) << np.uint64(32) | action)
            sides = zip(self._sides, numbers, strict=True)
            halves = (np.asarray(side.hashes)[own[new]].tolist() for side, own in sides)
            self.hashes.extend(map(hash, zip(*halves, strict=True)))
            return pairs

        texts = [chunk[i] for i, column in enumerate(columns) if column.role in LABELS]
        return self._spellings.numbers(hashes_of(texts), read)

    def index(self, pairs: Codes) -> Index:
        """The index of just these pairs, in this order."""
        labels, codes, halves = [], [], np.divmod(self._pairs.keys[pairs], 1 << 32)
        for side, numbers in zip(self._sides, halves, strict=True):
            distinct, anew = by_appearance(numbers)
            labels.append(np.fromiter(side.numbers, object)[distinct].tolist())
            codes.append(anew)
        return Index(labels[0], labels[1], codes[0], codes[1])
