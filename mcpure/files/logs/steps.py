"""A log's rows as arrays of numbers, checked and in the file's order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.checks import LARGEST_REWARD
from mcpure.files.logs.arrow import Chunk
from mcpure.files.logs.columns import FLAGS, NUMBERS
from mcpure.files.logs.hashing import names_of
from mcpure.files.logs.pairs import Pairs
from mcpure.files.logs.raw_table import Column, RowError

Steps = dict[str, NDArray[Any]]
"""The episode's `name`, whether it `starts`, `pair`, `reward`, and the optional columns logged."""

_FINITE = f"a finite number, at most {LARGEST_REWARD:g} in size, with {{mark!r}} for a decimal mark"
_ALLOWED: dict[str, tuple[Callable[[Any], Any], str]] = {
    "reward": (lambda reward: abs(reward) <= LARGEST_REWARD, _FINITE),
    "step": (np.isfinite, _FINITE),
    "probability": (
        lambda probability: ~((probability <= 0) | (probability > 1)),  # NaN is not recorded.
        "a number above 0 and at most 1, with {mark!r} for a decimal mark",
    ),
    **dict.fromkeys(FLAGS, (lambda flag: flag <= 1, "true or false, yes or no, or 1 or 0")),
}


def joined(pieces: Sequence[Steps]) -> Steps:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _errors(chunk: Chunk, columns: Sequence[Column], first: int) -> Iterator[RowError]:
    """The first in each column of numbers or flags."""
    for i, column in enumerate(columns):
        if column.role in _ALLOWED:
            allowed, expected = _ALLOWED[column.role]
            if not (sound := allowed(chunk[i])).all():
                yield RowError(
                    first + sound.argmin(), "{called} is {text}; expected " + expected, i
                )


def steps_of(chunks: Iterable[Chunk], columns: Sequence[Column], pairs: Pairs) -> Iterator[Steps]:
    first = 0
    for chunk in chunks:
        if errors := list(_errors(chunk, columns, first)):
            raise min(errors, key=lambda error: error.row)
        names, nameless = names_of([chunk[i] for i, c in enumerate(columns) if c.role == "episode"])
        if nameless >= 0:
            raise RowError(first + nameless, "the episode is missing")
        steps = {c.role: chunk[i] for i, c in enumerate(columns) if c.role in (*NUMBERS, *FLAGS)}
        rows = np.arange(first, first + len(names))
        yield steps | {"name": names, "pair": pairs.of(chunk, columns, first), "row": rows}
        first += len(names)
