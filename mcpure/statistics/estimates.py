"""Read-only mappings over a result's arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from attrs import frozen

from mcpure.core.display import Shown
from mcpure.core.environment import UNBOUNDED, Bounds
from mcpure.core.estimate import Estimate, intervals
from mcpure.core.policy import missing
from mcpure.core.record import Floats, Ints, Record, array_field, sealed
from mcpure.statistics.moments import MOMENTS, Moments, Summary, summary
from mcpure.tabular.index import Index

V = TypeVar("V")


@frozen(eq=False, repr=False, slots=False)
class Keyed(Record, Shown, Mapping[Any, V]):
    """Values by state, or by (state, action). A key whose mean is NaN is missing."""

    index: Index
    by_pair: bool
    mean: Floats = array_field(np.float64)
    """By number in the index."""

    @cached_property
    def numbers(self) -> Ints:
        """The keys' numbers in the index, in the order of iteration."""
        return sealed(np.flatnonzero(~np.isnan(self.mean)), np.int64)

    def _at(self, number: int) -> V:
        raise NotImplementedError

    def _number(self, key: Any) -> int | None:
        number = self.index.pair_number(key) if self.by_pair else self.index.state_number(key)
        return None if number is None or np.isnan(self.mean[number]) else number

    def __getitem__(self, key: Any) -> V:
        number = self._number(key)
        if number is None:
            raise missing(
                key, next(iter(self), None), "(state, action)" if self.by_pair else "state"
            )
        return self._at(number)

    def __contains__(self, key: object) -> bool:
        return self._number(key) is not None

    def __iter__(self) -> Iterator[Any]:
        name = self.index.pair if self.by_pair else self.index.states.__getitem__
        return map(name, self.numbers.data)

    def __len__(self) -> int:
        return len(self.numbers)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} {'pairs' if self.by_pair else 'states'})"


def summary_of(layers: Moments) -> Summary:
    """The first layer's estimates, with the effective sample size of the last one's weights."""
    first = summary(layers[0])
    return first if len(layers) == 1 else first._replace(effective=summary(layers[1]).effective)


def moments_for(estimates: Summary) -> Moments:
    """One layer of cells whose summary this is, for estimates that were not made by averaging."""
    cells, known = np.zeros((1, len(estimates.mean)), MOMENTS), ~np.isnan(estimates.mean)
    mean, stderr, visits, effective, skew_term = (each[known] for each in estimates)
    second = np.where(effective > 1, stderr, 0) ** 2 * effective * (effective - 1)
    third = np.where(np.isfinite(second), second, 0) * effective * skew_term
    sums = {"centre": mean, "s2": second, "s3": third, "visits": visits}
    for name, values in (sums | dict.fromkeys(("s0", "weight", "samples"), effective)).items():
        cells[name][0, known] = values
    return cells


def estimate_at(
    of: Summary | Estimates, i: int, bounds: Bounds, kind: type[Estimate], caveat: str = ""
) -> Estimate:
    spread = float(of.stderr[i]), int(of.visits[i]), float(of.effective[i]), float(of.skew_term[i])
    return kind(float(of.mean[i]), *spread, bounds, caveat)


@frozen(eq=False, repr=False, slots=False)
class Estimates(Keyed[Estimate]):
    """An `Estimate` for each key that was visited. The arrays are by number in the index."""

    stderr: Floats = array_field(np.float64)
    visits: Floats = array_field(np.float64)
    effective: Floats = array_field(np.float64)
    skew_term: Floats = array_field(np.float64)
    bounds: Bounds = UNBOUNDED
    kind: type[Estimate] = Estimate
    caveats: tuple[str, ...] = ()
    """By number in the index, if any estimate has one."""

    def _at(self, number: int) -> Estimate:
        caveat = self.caveats[number] if self.caveats else ""
        return estimate_at(self, number, self.bounds, self.kind, caveat)

    def intervals(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Every interval at once: the lows and the highs, by number in the index."""
        if len(self):
            self._at(self.numbers[0]).interval(level)  # Refuses where there is no honest one.
        return intervals(self.mean, self.stderr, self.effective, self.skew_term, self.bounds, level)
