"""A log's rows as arrays of numbers, checked and in the files' order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mcpure.core.checks import LARGEST_REWARD
from mcpure.files.logs.arrow import Chunk
from mcpure.files.logs.columns import FLAGS, NUMBERS
from mcpure.files.logs.endings import closes, flag_bits
from mcpure.files.logs.hashing import Hashes, names_of
from mcpure.files.logs.pairs import Pairs
from mcpure.files.logs.raw_table import Column, RawTable, RowError, Steps
from mcpure.files.logs.text_files import has_false_number

_ALLOWED: dict[str, tuple[Callable[[Any], Any], str]] = {
    "reward": (
        lambda reward: (reward >= -LARGEST_REWARD) & (reward <= LARGEST_REWARD),
        f"a finite number, at most {LARGEST_REWARD:g} in size, with {{mark!r}} for a decimal mark",
    ),
    "probability": (
        lambda probability: ~((probability <= 0) | (probability > 1)),  # NaN is not recorded.
        "a number above 0 and at most 1, with {mark!r} for a decimal mark",
    ),
    "step": (
        np.isfinite,
        "finite numbers, or dates with the year first, as in 2024-12-31 23:59:00. To go by the "
        "order of the rows, give step=None",
    ),
    **dict.fromkeys(FLAGS, (lambda flag: flag <= 1, "true or false, yes or no, or 1 or 0")),
}
_NEXT_FILE = 0x9E3779B97F4B  # Above most numbers in names, so that names rise from file to file.


def _errors(chunk: Chunk, columns: Sequence[Column], first: int) -> Iterator[RowError]:
    """The first in each column of numbers or flags."""
    for i, column in enumerate(columns):
        if column.role in _ALLOWED:
            allowed, expected = _ALLOWED[column.role]
            if not (sound := allowed(chunk[i])).all():
                yield RowError(
                    first + sound.argmin(), "{called} is {text}; expected " + expected, i
                )


class StepReader:
    """Takes a log's tables in turn, and gives steps that all have the same columns."""

    def __init__(self, tables: Sequence[RawTable], pairs: Pairs, separate: bool) -> None:
        self._roles = {role for table in tables for role in table.roles}
        self._pairs, self._separate = pairs, separate
        self._rows = self._closed = 0
        self._step_type: Any = None
        self.first_rows: list[int] = []
        """The number of each table's first row, so far."""

    def _names(self, chunk: Chunk, columns: Sequence[Column], steps: Steps) -> Hashes:
        if texts := [chunk[i] for i, column in enumerate(columns) if column.role == "episode"]:
            names, nameless = names_of(texts)
            if nameless >= 0:
                raise RowError(self._rows + nameless, "the episode is missing")
            return names
        ends = closes(steps["flags"])
        names = ends.cumsum(dtype=np.uint64) - ends + np.uint64(self._closed)
        self._closed += int(np.count_nonzero(ends))
        return np.asarray(names)

    def _steps(self, chunk: Chunk, columns: Sequence[Column]) -> Steps:
        if errors := list(_errors(chunk, columns, self._rows)):
            raise min(errors, key=lambda error: error.row)
        if any(has_false_number(texts.data) for texts in chunk[len(columns) :]):
            raise RowError(self._rows, "a number is misspelled")  # The next parser says which.
        steps, flags = (
            {column.role: chunk[i] for i, column in enumerate(columns) if column.role in roles}
            for roles in (NUMBERS, FLAGS)
        )
        size = len(steps["reward"])
        if self._roles.intersection(FLAGS):
            steps["flags"] = flag_bits(flags, size)
        if "probability" in self._roles - steps.keys():
            steps["probability"] = np.full(size, np.nan)
        if "step" in steps:  # At worst, another file's type makes a repeat, which is refused.
            self._step_type = self._step_type or steps["step"].dtype.name
            steps["step"] = steps["step"].astype(self._step_type, copy=False)
        steps["name"] = self._names(chunk, columns, steps)
        if self._separate:
            steps["logged_name"] = steps["name"]
            steps["name"] = steps["name"] + np.uint64(len(self.first_rows) * _NEXT_FILE % 2**64)
        steps["pair"] = self._pairs.of(chunk, columns, self._rows)
        steps["row"] = np.arange(self._rows, self._rows + size)
        self._rows += size
        return dict(sorted(steps.items()))

    def read(self, chunks: Iterable[Chunk], columns: Sequence[Column]) -> Iterator[Steps]:
        self.first_rows.append(self._rows)
        self._closed += self._separate
        self._pairs.forget_spellings()  # Each format has its own.
        return (self._steps(chunk, columns) for chunk in chunks)
