"""What a fold returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from attrs import field, frozen

from mcpure.core.checks import brief, counted
from mcpure.core.display import Shown
from mcpure.core.estimate import Estimate, intervals
from mcpure.core.record import Record
from mcpure.results.curve import Curve
from mcpure.results.origin import Origin
from mcpure.results.weights import guarded
from mcpure.statistics.cells import Statistics
from mcpure.statistics.convergence import CHECKPOINTS
from mcpure.statistics.estimates import Estimates, estimate_at, summary_of
from mcpure.statistics.merging import MergedStatistics
from mcpure.statistics.moments import Moments, Summary

R = TypeVar("R")


@frozen(repr=False, slots=False)
class Prediction(Record, Shown, Mapping[Any, Estimate]):
    """Estimates of V, Q and the episode's return. As a mapping, it is `v`."""

    origin: Origin
    statistics: Statistics
    resume_point: Statistics | None = field(default=None, eq=False)
    """The statistics before the last, unfinished span of episodes, from which a run resumes."""

    @property
    def episodes(self) -> int:
        return self.statistics.episodes

    @property
    def timed_out(self) -> float:
        """The share of episodes that the task's time limit ended."""
        return self.statistics.timed_out / max(self.episodes, 1)

    def _summary(self, layers: Moments, cells: slice) -> Summary:
        return guarded(summary_of(layers), layers, cells, self.origin)

    def _estimates(self, by_pair: bool) -> Estimates:
        index, edge = self.statistics.index, 1 + len(self.statistics.index.states)
        cells = slice(edge, None) if by_pair else slice(1, edge)
        sampled = self._summary(self.statistics.moments[:, cells], cells)
        return Estimates(index, by_pair, *sampled, self.origin.bounds)

    @cached_property
    def v(self) -> Estimates:
        """By state."""
        return self._estimates(by_pair=False)

    @cached_property
    def q(self) -> Estimates:
        """By (state, action)."""
        return self._estimates(by_pair=True)

    @cached_property
    def episode_return(self) -> Estimate:
        """Of a whole episode. With no episode to go by, its mean is NaN."""
        overall = self._summary(self.statistics.moments[:, :1], slice(1))
        return estimate_at(overall, 0, self.origin.bounds, Estimate)

    def convergence(self, level: float = 0.95) -> Curve:
        """The estimate of the episode's return as it went, with its interval at each point."""
        history, overall = self.statistics.convergence, self.statistics.moments[:, :1]
        earlier = CHECKPOINTS[: history.shape[1]] < self.episodes
        episodes = np.append(CHECKPOINTS[: history.shape[1]][earlier], self.episodes)
        mean, stderr, _, effective, skew_term = self._summary(
            np.hstack([history[:, earlier], overall]), slice(1)
        )
        low, high = intervals(mean, stderr, effective, skew_term, self.origin.bounds, level)
        known = ~np.isnan(mean)
        return Curve(episodes[known], mean[known], low[known], high[known])

    def merge(self, *others: Prediction) -> Prediction:
        """What folding all these results' episodes together would have given."""
        origin = self.origin.joined(*(_expected(other).origin for other in others))
        merged = MergedStatistics(len(self.statistics.moments), self.statistics)
        for other in others:  # After other episodes, its convergence history has no meaning.
            partial = other.statistics.partial()
            merged.absorb(partial._replace(convergence=partial.convergence[:, :0]))
        return Prediction(origin, merged.statistics())

    def __getitem__(self, state: Any) -> Estimate:
        return self.v[state]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.v)

    def __len__(self) -> int:
        return len(self.v)

    def __repr__(self) -> str:
        cut = f", {self.timed_out:.1%} timed out" if self.timed_out else ""
        return (
            f"Prediction({self.origin}: {counted(self.episodes, 'episode')}{cut}, "
            f"{counted(len(self), 'state')}, return {self.episode_return})"
        )


def _expected(result: object) -> Prediction:
    if not isinstance(result, Prediction):
        raise TypeError(f"only the results of folds merge, not {brief(result)}")
    return result


def merge(first: R, *others: R) -> R:
    """One result from several, which must be of the same problem and share no episode."""
    result: Any = (
        first if hasattr(first, "merge") and hasattr(first, "origin") else _expected(first)
    )
    merged: R = result.merge(*others)
    return merged
