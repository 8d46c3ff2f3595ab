"""A log's rows as arrays of numbers, in the file's order."""

from array import array
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.record import Codes, Ints
from mcpure.files.logs.scanning import Hashes, hashes_of, names_of
from mcpure.files.logs.sheets import LABELS, Cell
from mcpure.provenance.fingerprint import digest
from mcpure.tabular.factoriser import Factoriser, by_appearance
from mcpure.tabular.index import Index, Numbering

Steps = dict[str, NDArray[Any]]
"""`name` (of the episode), `pair`, `reward` and `mark`; `step` and `probability` if logged."""


class Untidy(Exception):
    """A row is at fault. If known, the arguments are its number, the cell and what is wrong."""


@lru_cache(1 << 12)
def _scalar_hash(label: Any) -> int:
    whole = isinstance(label, float) and label.is_integer()
    return int(digest(int(label) if whole else label)[:15], 16)


def _hash(label: Hashable) -> int:
    """The same in every process, as Python's own is for tuples of integers but not for strings."""
    return hash(tuple(map(_hash, label))) if isinstance(label, tuple) else _scalar_hash(label)


def _read(cell: Cell, rows: Ints, texts: list[str]) -> Iterator[Hashable]:
    read = lru_cache(1 << 12)(cell.read)  # A part of a state comes back in many states.
    for row, text in zip(rows.tolist(), texts, strict=True):
        if not text:
            raise Untidy(row, cell, "is missing")
        try:
            yield read(text)
        except ValueError as error:
            raise Untidy(row, cell, str(error)) from None


class _Labels:
    """Numbers the states or the actions, reading each spelling only once."""

    def __init__(self, cells: Sequence[Cell], role: str) -> None:
        self.cells = {f"t{i}": cell for i, cell in enumerate(cells) if cell.role == role}
        self.numbers, self._spellings = Numbering(), Factoriser()
        self._number_of, self._hash_of = array("Q"), array("q")

    def of(self, chunk: dict[str, Any], rows: Ints, first: int) -> tuple[Hashes, Ints]:
        """The number and the hash of the label in each of these rows."""
        codes, new = self._spellings(hashes_of([chunk[name] for name in self.cells])[rows])
        at = rows[new]
        parts = [_read(cell, first + at, chunk[name].at(at)) for name, cell in self.cells.items()]
        labels = list(parts[0] if len(parts) == 1 else zip(*parts, strict=True))
        self._number_of.extend(map(self.numbers.__getitem__, labels))
        self._hash_of.extend(map(_hash, labels))
        return np.asarray(self._number_of)[codes], np.asarray(self._hash_of)[codes]


class Pairs:
    """Numbers each row's (state, action). It makes no tuple of them, as there may be millions."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._sides = [_Labels(cells, role) for role in LABELS]
        self._spellings, self._pairs, self._pair_of = Factoriser(), Factoriser(), array("I")
        self._keys, self.hashes = array("Q"), array("q")  # A key is a state's and action's numbers.

    def of(self, chunk: dict[str, Any], first: int) -> Codes:
        columns = [chunk[name] for side in self._sides for name in side.cells]
        codes, rows = self._spellings(hashes_of(columns))
        if len(rows):
            (state, one), (action, other) = (side.of(chunk, rows, first) for side in self._sides)
            pairs, new = self._pairs(keys := state << np.uint64(32) | action)
            self._pair_of.frombytes(pairs.tobytes())
            self._keys.frombytes(keys[new].tobytes())
            self.hashes.extend(map(hash, zip(one[new].tolist(), other[new].tolist(), strict=True)))
        return codes if len(self._pair_of) == len(self._keys) else np.asarray(self._pair_of)[codes]

    def index(self, pairs: Codes) -> Index:
        """The index of just these pairs, in this order."""
        labels, codes, halves = [], [], np.divmod(np.asarray(self._keys)[pairs], 1 << 32)
        for side, numbers in zip(self._sides, halves, strict=True):
            distinct, anew = by_appearance(numbers)
            labels.append(np.fromiter(side.numbers, object)[distinct].tolist())
            codes.append(anew)
        return Index(labels[0], labels[1], codes[0], codes[1])


def steps_of(
    chunks: Iterable[dict[str, Any]], cells: Sequence[Cell], pairs: Pairs
) -> Iterator[Steps]:
    """From chunks with the text of cell `i` as `t{i}`, and the numbers and `mark` by name."""
    naming, first = [f"t{i}" for i, cell in enumerate(cells) if cell.role == "episode"], 0
    for chunk in chunks:
        if not len(reward := chunk["reward"]):
            continue
        names, nameless = names_of([chunk[name] for name in naming])
        if nameless >= 0:
            raise Untidy(first + nameless, Cell("episode", "episode", ""), "is missing")
        steps = {role: chunk[role] for role in ("step", "reward", "probability") if role in chunk}
        chance = steps.get("probability", reward[:0])
        if (
            not -LARGEST_REWARD <= reward.min() <= reward.max() <= LARGEST_REWARD
            or (chance <= 0).any()
            or (chance > 1).any()
            or ("step" in steps and np.isnan(steps["step"].min()))
        ):
            raise Untidy
        mark = chunk.get("mark", np.zeros(len(reward), np.uint8))
        yield steps | {"name": names, "pair": pairs.of(chunk, first), "mark": mark}
        first += len(reward)
