"""Exact values by key, of which some take a pass over the model each."""

from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from attrs import field, frozen

from mcpure.core.record import Flags, Floats, Ints, array_field
from mcpure.exact.visiting import Visiting
from mcpure.progress import Progress
from mcpure.statistics.estimates import Keyed

MOST_WORK = 2e11
"""Under a time limit: the most first-visit values × steps × outcomes that are read at once."""


def _weighed(visiting: Visiting, by_pair: bool, numbers: tuple[int, ...]) -> Floats:
    return visiting.values(np.array(numbers), by_pair)


@frozen(eq=False, repr=False, slots=False)
class ExactValues(Keyed[float]):
    """Floats by key. One that needs a computation of its own gets it when it is looked up."""

    mixed: Flags = array_field(np.bool_)
    """Which ones do. For those, `mean` is the value of starting there."""
    visiting: Visiting = field(kw_only=True)

    @cached_property
    def _slow(self) -> Ints:
        return np.flatnonzero(self.mixed)

    @cached_property
    def _memoised(self) -> Callable[[tuple[int, ...]], Floats]:
        return cache(partial(_weighed, self.visiting, self.by_pair))

    def _together(self, numbers: Ints) -> Floats:
        weighed = self._memoised(tuple(numbers.tolist()))
        return np.where(np.isnan(weighed), self.mean[numbers], weighed)

    def _refusal_of(self, count: int) -> str | None:
        table = self.visiting.target.table
        if (
            count <= self.visiting.lanes
            or count * (table.time_limit or 0) * len(table.reward) <= MOST_WORK
        ):
            return None
        return (
            f"under a time limit each first-visit value takes a pass over the model, and "
            f"{count:,} values × {table.time_limit:,} steps × {len(table.reward):,} outcomes is "
            f"past the limit of {MOST_WORK:.0e}. Look up only the states that you need, or read "
            "them all from mc.exact.evaluate(environment, policy, every_visit=True)"
        )

    @property
    def refusal(self) -> str | None:
        """Why they cannot all be read, if so."""
        return self._refusal_of(len(self._slow))

    def at(self, numbers: Ints) -> Floats:
        """The values with these numbers in the index."""
        slow, lanes = np.unique(numbers[self.mixed[numbers]]), self.visiting.lanes
        if refusal := self._refusal_of(len(slow)):
            raise ValueError(refusal)
        values = self.mean.copy()
        with Progress(len(slow), "values") as progress:
            for start in range(0, len(slow), lanes):
                some = slow[start : start + lanes]
                values[some] = self._together(some)
                progress.advance(len(some))
        return values[numbers]

    def _at(self, number: int) -> float:
        """Its neighbours cost little more, and whoever reads one is likely to read on."""
        if not self.mixed[number]:
            return float(self.mean[number])
        lanes = self.visiting.lanes
        block, lane = divmod(int(self._slow.searchsorted(number)), lanes)
        return float(self._together(self._slow[block * lanes :][:lanes])[lane])

    def __iter__(self) -> Iterator[Any]:
        if self.refusal:
            raise ValueError(self.refusal)
        return super().__iter__()

    def __getitem__(self, key: Any) -> float:
        if (number := self._number(key)) is None:
            return Keyed[float](self.index, self.by_pair, self.mean)[key]  # For its error.
        return self._at(number)

    def keys(self) -> KeysView[Any]:
        """What `dict(values)` calls. Like `items` and `values`, it works them out, with a bar."""
        self.at(self._slow)
        return super().keys()

    def items(self) -> ItemsView[Any, float]:
        self.at(self._slow)
        return super().items()

    def values(self) -> ValuesView[float]:
        self.at(self._slow)
        return super().values()
