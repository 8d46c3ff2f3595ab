"""A quantity against the number of episodes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np
from attrs import frozen

from mcpure.core.environment import Bounds
from mcpure.core.estimate import intervals
from mcpure.core.record import Floats, Ints, Record, array_field


def over_runs(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, its standard error and its lean, with each of two or more rows as one sample."""
    runs, mean = len(values), values.mean(axis=0)
    size = np.maximum(np.abs(values - mean).max(axis=0), 1e-300)  # Or cubes could overflow.
    scaled = (values - mean) / size
    spread = np.sqrt((scaled**2).sum(axis=0) / (runs - 1))
    skew_term = size * (scaled**3).mean(axis=0) / np.where(spread > 0, spread**2, 1) / runs
    return mean, size * spread / np.sqrt(runs), skew_term


@frozen(repr=False)
class Curve(Record):
    """A mean at each number of episodes, with a band from `low` to `high` where one is known."""

    episodes: Ints = array_field(np.int64)
    mean: Floats = array_field(np.float64)
    low: Floats | None = array_field(np.float64, default=None)
    high: Floats | None = array_field(np.float64, default=None)

    @staticmethod
    def across(curves: Sequence[Curve], bounds: Bounds, level: float = 0.95) -> Curve:
        """The mean of independent curves where all have a point, and its interval."""
        if not curves:
            raise ValueError("a curve needs at least one result")
        shared = reduce(np.intersect1d, [curve.episodes for curve in curves])
        values = np.array([curve.mean[np.isin(curve.episodes, shared)] for curve in curves])
        if (runs := len(curves)) == 1:
            return Curve(shared, values[0])
        mean, stderr, skew_term = over_runs(values)
        low, high = intervals(mean, stderr, runs, skew_term, (-np.inf, np.inf), level)
        low, high = (np.where(stderr > 0, end, mean).clip(*bounds) for end in (low, high))
        return Curve(shared, mean, low, high)

    def __len__(self) -> int:
        return len(self.episodes)

    def __repr__(self) -> str:
        end = (
            f", ending at {self.mean[-1]:.4g} after {self.episodes[-1]:,} episodes" if self else ""
        )
        return f"Curve({len(self)} points{end})"
