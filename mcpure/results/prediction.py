"""What a fold returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core.checks import brief, counted
from mcpure.core.display import Shown
from mcpure.core.estimate import Estimate, intervals
from mcpure.core.record import Ints, Record
from mcpure.results.curve import Curve
from mcpure.results.diagnostics import Diagnostics, diagnostics_of
from mcpure.results.origin import Origin
from mcpure.results.return_variance import with_exact_variance
from mcpure.results.weights import Check, estimator_of
from mcpure.statistics.cells import Statistics
from mcpure.statistics.convergence import CHECKPOINTS
from mcpure.statistics.counter import with_evidence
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

    @cached_property
    def _check(self) -> Check | None:
        estimator = estimator_of(self.origin)
        return None if estimator is None else Check(self.origin, self.statistics, estimator)

    def _summary(self, layers: Moments, cells: Ints) -> tuple[Summary, tuple[str, ...]]:
        """With any caveats. `cells` says which estimate each of the layers' columns is of."""
        sampled = summary_of(layers)
        if self._check is not None:
            return self._check(sampled, layers, cells)
        return (with_exact_variance(sampled, self.origin) if 0 in cells[:1] else sampled), ()

    def _estimates(self, by_pair: bool) -> Estimates:
        index, edge = self.statistics.index, 1 + len(self.statistics.index.states)
        cells = slice(edge, None) if by_pair else slice(1, edge)
        moments = self.statistics.moments
        sampled, caveats = self._summary(moments[:, cells], np.arange(moments.shape[1])[cells])
        return Estimates(index, by_pair, *sampled, self.origin.bounds, caveats=caveats)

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
        overall, caveats = self._summary(self.statistics.moments[:, :1], np.zeros(1, np.int64))
        return estimate_at(overall, 0, self.origin.bounds, Estimate, *caveats)

    @cached_property
    def diagnostics(self) -> Diagnostics | None:
        """Off-policy: the effective sample size, the weights' tail and the target's support."""
        return None if self._check is None else diagnostics_of(self._check)

    def convergence(self, level: float = 0.95) -> Curve:
        """The estimate of the episode's return as it went, with its interval at each point."""
        history, overall = self.statistics.convergence, self.statistics.moments[:, :1]
        earlier = CHECKPOINTS[: history.shape[1]] < self.episodes
        episodes = np.append(CHECKPOINTS[: history.shape[1]][earlier], self.episodes)
        (mean, stderr, _, effective, skew_term), _ = self._summary(
            np.hstack([history[:, earlier], overall]), np.zeros(len(episodes), np.int64)
        )
        low, high = intervals(mean, stderr, effective, skew_term, self.origin.bounds, level)
        known = ~np.isnan(mean)
        return Curve(episodes[known], mean[known], low[known], high[known])

    def merge(self, *others: Prediction) -> Prediction:
        """What folding all these results' episodes together would have given."""
        if others and estimator_of(self.origin) == "fitted":
            raise ValueError(
                "fitted results do not merge, since each rests on a model of its own episodes. "
                "Fold all the episodes together: mc.read_episodes takes a list of files"
            )
        origin = self.origin.joined(*(_expected(other).origin for other in others))
        merged = MergedStatistics(len(self.statistics.moments), self.statistics)
        for other in others:  # After other episodes, its convergence history has no meaning.
            partial = other.statistics.partial()
            merged.absorb(partial._replace(convergence=partial.convergence[:, :0]))
        statistics = with_evidence(merged.statistics(), [r.statistics for r in (self, *others)])
        if origin.table is not None:  # Others may have listed the same model in another order.
            statistics = evolve(statistics, index=origin.table.index)
        return Prediction(origin, statistics)

    def __getitem__(self, state: Any) -> Estimate:
        return self.v[state]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.v)

    def __len__(self) -> int:
        return len(self.v)

    def __repr__(self) -> str:
        cut = f", {self.timed_out:.1%} timed out" if self.timed_out else ""
        markov = ", taken to be Markov" if estimator_of(self.origin) == "fitted" else ""
        return (
            f"Prediction({self.origin}: {counted(self.episodes, 'episode')}{cut}, "
            f"{counted(len(self), 'state')}{markov}, return {self.episode_return})"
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
