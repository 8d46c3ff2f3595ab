"""Making continuous observations discrete."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.record import Floats, Ints, Record
from mcpure.jit.compiling import kernel

MAX_BINS = 100_000


def _listed(values: Any) -> list[Any]:
    return np.ravel(np.array(values, object)).tolist()  # type: ignore[no-any-return]


def _counts(counts: Any) -> tuple[int, ...]:
    listed = tuple(checks.whole("a number of bins", count, 1) for count in _listed(counts))
    if max(listed, default=0) > MAX_BINS:
        raise ValueError(f"a number of bins must be at most {MAX_BINS:,}, not {max(listed):,}")
    return listed


def _ends(ends: Any) -> tuple[float, ...]:
    return tuple(checks.number("an end of a range", end, -1e300, 1e300) for end in _listed(ends))


@kernel
def _bin_all(values: Any, edges: Floats, first: Ints, bins: Ints) -> bool:
    """Column `j` is cut at `edges[first[j]:first[j + 1]]`. Says whether all were numbers."""
    numbers = True
    for j in range(values.shape[1]):
        own = edges[first[j] : first[j + 1]]
        last = len(own)
        scale = (last - 1) / (own[-1] - own[0]) if last > 1 else 0.0
        origin = own[0] if last else 0.0
        for i in range(values.shape[0]):
            value = values[i, j]
            numbers &= value == value
            guess = (value - origin) * scale + 1
            at = int(min(guess, last)) if guess > 0 else 0
            while at < last and own[at] <= value:  # Rounding may put the guess a bin out.
                at += 1
            while at > 0 and own[at - 1] > value:
                at -= 1
            bins[i, j] = at
    return numbers


@frozen(slots=False, repr=False)
class Bins(Record):
    """Cuts each number of an observation into `counts` equal bins from `low` to `high`.

    A number outside that range falls in the nearest bin. One observation gives a tuple, and a
    batch of them, with a row for each, gives an array.

    >>> bins = Bins([2, 10], low=[-1, 0], high=[1, 5])
    >>> bins([0.3, 1.2]), bins([[0.3, 1.2], [-7, 7]]).tolist()
    ((1, 2), [[1, 2], [0, 9]])
    """

    counts: tuple[int, ...] = field(converter=_counts)
    low: tuple[float, ...] = field(converter=_ends)
    high: tuple[float, ...] = field(converter=_ends)

    def __attrs_post_init__(self) -> None:
        if not len(self.counts) == len(self.low) == len(self.high) > 0:
            raise ValueError(f"counts, low and high must list the same numbers: {self}")
        if any(low >= high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError(f"each low must be below its high: {self}")

    @staticmethod
    def of(
        env: Any,
        counts: int | Iterable[int],
        ranges: Iterable[tuple[float, float] | None] | None = None,
    ) -> Bins:
        """For a Gymnasium environment whose observations are a `Box`.

        `counts` may be one number for all. Where `ranges` gives none, the range is the space's
        or, if that is unbounded, the one seen in random play from a fixed seed.
        """
        from mcpure.envs.gym.spaces import box_ranges

        found = box_ranges(env, ranges)
        listed = list(counts) if isinstance(counts, Iterable) else [counts]
        if len(listed) not in (1, len(found)):
            raise ValueError(
                f"an observation has {len(found)} numbers, so give one count of bins or "
                f"{len(found)}, not {len(listed)}"
            )
        return Bins(listed * (len(found) // len(listed)), *zip(*found, strict=True))

    @cached_property
    def edges(self) -> list[list[float]]:
        """For each number, the values at which a new bin begins."""
        ranges = zip(self.low, self.high, self.counts, strict=True)
        return [np.linspace(low, high, count + 1)[1:-1].tolist() for low, high, count in ranges]

    @cached_property
    def _flat(self) -> tuple[Floats, Ints]:
        return np.concatenate(self.edges), np.cumsum([0, *map(len, self.edges)])

    def __call__(self, observation: Any) -> Any:
        values, edges = np.asarray(observation), self.edges
        if values.size == len(edges) and values.shape != (1, len(edges)):
            numbers = values.ravel().tolist()
            if (total := sum(numbers)) == total or not np.isnan(values).any():
                return tuple(map(bisect, edges, numbers))
        elif values.ndim and values.size == len(values) * len(edges):
            bins = np.empty((len(values), len(edges)), np.int64)
            if _bin_all(values.astype(float, order="F").reshape(bins.shape), *self._flat, bins):
                return bins
        expected = checks.counted(len(edges), "number")
        raise ValueError(f"{self} expects {expected}, not {checks.brief(observation)}")

    def __repr__(self) -> str:
        low, high = (", ".join(f"{end:.6g}" for end in ends) for ends in (self.low, self.high))
        return f"Bins({list(self.counts)}, low=[{low}], high=[{high}])"
