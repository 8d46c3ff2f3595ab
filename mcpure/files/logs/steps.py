"""A log's rows as arrays of numbers, in the file's order."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.record import Codes
from mcpure.engine.digest import digest
from mcpure.engine.index import Numbering
from mcpure.files.logs.chunks import Texts
from mcpure.files.logs.scanning import Coder, hashes_of, names_of
from mcpure.files.logs.sheets import LABELS, Cell

Steps = dict[str, NDArray[Any]]
"""`name` (of the episode), `pair`, `reward` and `mark`; `step` and `probability` if logged."""


class Untidy(Exception):
    """A row is at fault. If known, the arguments are its number, the cell and what is wrong."""


class Nameless(Untidy):
    """A row has no episode, as an empty one has not."""


@lru_cache(1 << 16)
def _hash(label: Hashable) -> int:
    """The same in every process, as Python's own is for tuples of integers but not for strings."""
    if isinstance(label, tuple):
        return hash(tuple(map(_hash, label)))
    whole = isinstance(label, float) and label.is_integer()
    return int(digest(int(label) if whole else label)[:15], 16)  # type: ignore[call-overload]


class Pairs:
    """Numbers each row's (state, action), reading each spelling only once."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._cells = {f"t{i}": cell for i, cell in enumerate(cells) if cell.role in LABELS}
        self._readers = [cache(cell.read) for cell in self._cells.values()]
        self._states = sum(cell.role == "state" for cell in cells)
        self._coder, self._pair_of = Coder(), np.zeros(0, np.uint32)
        self.numbers, self.hashes = Numbering(), np.zeros(0, np.uint64)

    def of(self, chunk: dict[str, Any], first: int) -> Codes:
        columns: list[Texts] = [chunk[name] for name in self._cells]
        codes, new = self._coder(hashes_of(columns))
        if len(new):
            rows = (first + new).tolist()
            parts = [
                list(_labels(cell, read, rows, column.at(new)))
                for cell, read, column in zip(
                    self._cells.values(), self._readers, columns, strict=True
                )
            ]
            states, actions = (
                side[0] if len(side) == 1 else zip(*side, strict=True)
                for side in (parts[: self._states], parts[self._states :])
            )
            numbers, hashes = [], []
            for pair in zip(states, actions, strict=True):
                if pair not in self.numbers:
                    hashes.append(_hash(pair))
                numbers.append(self.numbers[pair])
            self._pair_of = np.append(self._pair_of, np.array(numbers, np.uint32))
            self.hashes = np.append(self.hashes, np.array(hashes, np.int64).view(np.uint64))
        return codes if len(self._pair_of) == len(self.numbers) else self._pair_of[codes]


def _labels(
    cell: Cell, read: Callable[[str], Hashable], rows: list[int], texts: list[str]
) -> Iterator[Hashable]:
    for row, text in zip(rows, texts, strict=True):
        if not text:
            raise Untidy(row, cell, "is missing")
        try:
            yield read(text)
        except ValueError as error:
            raise Untidy(row, cell, str(error)) from None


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
            raise Nameless(first + nameless, Cell("episode", "episode", ""), "is missing")
        steps = {role: chunk[role] for role in ("step", "reward", "probability") if role in chunk}
        chance = steps.get("probability", reward[:0])
        if not -LARGEST_REWARD <= reward.min() <= reward.max() <= LARGEST_REWARD:
            raise Untidy
        if (
            (chance <= 0).any()
            or (chance > 1).any()
            or np.isnan(steps.get("step", reward[:1]).min())
        ):
            raise Untidy
        mark = chunk.get("mark", np.zeros(len(reward), np.uint8))
        yield steps | {"name": names, "pair": pairs.of(chunk, first), "mark": mark}
        first += len(reward)
