"""Numbers a log's states, actions and pairs of them, reading each spelling only once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.checks import brief
from mcpure.core.labels import as_label
from mcpure.core.record import Codes, Ints
from mcpure.files.logs.arrow import Chunk
from mcpure.files.logs.cells import same_numerals
from mcpure.files.logs.columns import LABELS, Columns
from mcpure.files.logs.hashing import Hashes, hashes_of
from mcpure.files.logs.raw_table import Column, RowError
from mcpure.provenance.fingerprint import digest
from mcpure.tabular.factoriser import Factoriser, by_appearance
from mcpure.tabular.index import Index, Numbering

_Cell = tuple[str, Column]
_Observe = Callable[[Any], Hashable]
MOST_MEASUREMENTS = 1 << 19  # States that `observe` takes may never repeat, so memory is capped.


@lru_cache(1 << 12)
def _scalar_hash(label: Any) -> int:
    whole = isinstance(label, float) and label.is_integer()
    return int(digest(int(label) if whole else label)[:15], 16)


def _hash(label: Hashable) -> int:
    """The same in every process, as Python's own is for tuples of integers but not for strings."""
    return hash(tuple(map(_hash, label))) if isinstance(label, tuple) else _scalar_hash(label)


def _expect_one_label(*cells: _Cell) -> None:
    first, later = (column.spelled(text) for text, column in cells)
    if not same_numerals(first, later):
        raise ValueError(
            f"is {brief(later)}, and an earlier one is {brief(first)}, which has the same value. "
            "If they are one label, spell them alike. If they are two, read the column as text "
            f'with as_text="{cells[-1][1].title}"'
        )


class _Spellings:
    """Remembers the number that each spelling, known by its hash, stands for."""

    def __init__(self) -> None:
        self._codes, self._numbers = Factoriser(), array("I")

    def __len__(self) -> int:
        return len(self._numbers)

    def numbers(self, hashes: Hashes, read: Callable[[Ints], Any]) -> Codes:
        """`read` gives the numbers for the rows whose spellings are new."""
        codes, new = self._codes(hashes)
        if len(new):
            self._numbers.frombytes(np.asarray(read(new), np.uint32).tobytes())
        return np.asarray(self._numbers).take(codes)


class _Labels:
    """The states or the actions."""

    def __init__(self, role: str, names: Columns, observe: _Observe | None) -> None:
        self.role, self.numbers, self.hashes = role, Numbering(), array("q")
        self._names, self._observe = names, observe
        self.spellings = _Spellings()
        self.first_spellings = defaultdict[int, dict[Hashable, _Cell]](dict)
        """For each part of the label: how each of its values was first written."""

    def _reader(self, column: Column, part: int, parts: int) -> Callable[[str], Hashable]:
        """From a cell's text to its value. Two labels, such as 2.1 and 2.10, never become one."""
        if self._names.is_text(column.title):
            return column.spelled
        first_spellings = self.first_spellings[part]

        def read(text: str) -> Hashable:
            value = column.read(text)
            if (
                type(value) is not str
                and first_spellings.setdefault(value, new := (text, column)) is not new
            ):
                _expect_one_label(first_spellings[value], new)
            return value

        return lru_cache(1 << 12)(read) if parts > 1 else read  # Parts recur in many states.

    def _read(
        self, read: Callable[[str], Hashable], i: int, rows: Ints, texts: list[str]
    ) -> Iterator[Hashable]:
        for row, text in zip(rows.tolist(), texts, strict=True):
            try:
                if not text:
                    raise ValueError("is missing")
                yield read(text)
            except ValueError as error:
                raise RowError(row, "{called} {what}", i, what=error) from None

    def _observed(self, observe: _Observe, label: Hashable) -> Hashable:
        try:
            hash(observation := as_label(observe(label)))
        except Exception as error:
            error.add_note(f"observe was given the state {brief(label)}")
            raise
        return observation  # type: ignore[no-any-return]

    def _number(self, label: Hashable) -> int:
        if (number := self.numbers[label]) == len(self.hashes):
            self.hashes.append(_hash(label))
        return number

    def of(self, chunk: Chunk, columns: Sequence[Column], rows: Ints, first: int) -> Codes:
        """The number of the label in each of these rows."""
        own = [i for i, column in enumerate(columns) if column.role == self.role]

        def read(new: Ints) -> list[int]:
            at = rows[new]
            parts = [
                self._read(self._reader(columns[i], part, len(own)), i, first + at, chunk[i].at(at))
                for part, i in enumerate(own)
            ]
            labels = parts[0] if len(own) == 1 else zip(*parts, strict=True)
            if self._observe is not None:
                labels = map(partial(self._observed, self._observe), labels)
            return list(map(self._number, labels))

        return self.spellings.numbers(hashes_of([chunk[i] for i in own])[rows], read)


class Pairs:
    """Numbers each row's (state, action). It makes no tuple of them, as there may be millions."""

    def __init__(self, names: Columns, observe: _Observe | None) -> None:
        self._sides = [_Labels("state", names, observe), _Labels("action", names, None)]
        self._spellings, self._observes = _Spellings(), observe is not None
        self._pairs = Factoriser()  # A key is the state's number, and then the action's.
        self.hashes = array("q")

    def forget_spellings(self) -> None:
        self._spellings = _Spellings()
        for side in self._sides:
            side.spellings = _Spellings()

    def of(self, chunk: Chunk, columns: Sequence[Column], first: int) -> Codes:
        if self._observes and len(self._sides[0].spellings) > MOST_MEASUREMENTS:
            self.forget_spellings()
            self._sides[0].first_spellings.clear()

        def read(rows: Ints) -> Codes:
            state, action = numbers = [side.of(chunk, columns, rows, first) for side in self._sides]
            pairs, new = self._pairs(state.astype(np.uint64) << np.uint64(32) | action)
            sides = zip(self._sides, numbers, strict=True)
            halves = (np.asarray(side.hashes)[own[new]].tolist() for side, own in sides)
            self.hashes.extend(map(hash, zip(*halves, strict=True)))
            return pairs

        texts = [chunk[i] for i, column in enumerate(columns) if column.role in LABELS]
        return self._spellings.numbers(hashes_of(texts), read)

    def index(self, pairs: NDArray[Any]) -> Index:
        """The index of just these pairs, in this order."""
        labels, codes, halves = [], [], np.divmod(self._pairs.keys[pairs], 1 << 32)
        for side, numbers in zip(self._sides, halves, strict=True):
            distinct, anew = by_appearance(numbers)
            labels.append(np.fromiter(side.numbers, object)[distinct].tolist())
            codes.append(anew)
        return Index(labels[0], labels[1], codes[0], codes[1])
