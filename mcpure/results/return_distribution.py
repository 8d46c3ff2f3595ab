"""What `mc.return_distribution` returns."""

from __future__ import annotations

import math

from attrs import field, frozen

from mcpure.algorithms.return_distribution import CountReturns, ReturnStatistics
from mcpure.core import checks
from mcpure.core.display import Shown
from mcpure.core.estimate import Estimate
from mcpure.core.record import Floats, Record
from mcpure.results.origin import Origin
from mcpure.statistics.estimates import estimate_at
from mcpure.statistics.moments import summary
from mcpure.statistics.risk import Sample, Statistic

USUAL_SHARES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
"""Those that the page and the command list."""


def _share(share: float) -> float:
    if not 0 < checks.number("the share", share) <= 1:
        raise ValueError(f"the share must be above 0 and at most 1, such as 0.05, not {share}")
    return float(share)


@frozen(repr=False)
class ReturnDistribution(Record, Shown):
    """How the episode's return varies from one episode to the next."""

    origin: Origin
    statistics: ReturnStatistics
    resume_point: ReturnStatistics | None = field(default=None, eq=False)
    """The statistics before the last, unfinished span of episodes, from which a run resumes."""

    @property
    def episodes(self) -> int:
        return self.statistics.episodes

    @property
    def groups(self) -> int:
        """How many groups, such as shoes, the episodes came in; 0 if they are independent."""
        return self.statistics.histogram.groups

    @property
    def timed_out(self) -> float:
        """The share of episodes that the task's time limit ended."""
        return self.statistics.timed_out / max(self.episodes, 1)

    @property
    def episode_return(self) -> Estimate:
        """The mean. With no episode to go by, it is NaN."""
        cell = 1 if self.groups else 0
        return estimate_at(summary(self.statistics.moments), cell, self.origin.bounds, Estimate)

    @property
    def std(self) -> float:
        """The standard deviation of one episode's return; NaN with fewer than two episodes."""
        stderr = float(summary(self.statistics.moments).stderr[0])
        return stderr * math.sqrt(self.episodes) if self.episodes > 1 else math.nan

    @property
    def values(self) -> Floats:
        """The returns seen, in rising order, each to within `relative_error`."""
        return self.statistics.histogram.middle

    @property
    def probabilities(self) -> Floats:
        """The share of episodes that gave each of `values`."""
        shares: Floats = self.statistics.histogram.counts.sum(0) / self.episodes
        return shares

    @property
    def relative_error(self) -> float:
        """How far a return may have been rounded, as a share of itself; 0 if none was."""
        return self.statistics.histogram.relative_error

    @property
    def sample(self) -> Sample:
        if not self.episodes:
            raise ValueError("there is no distribution of returns without episodes")
        return Sample(self.statistics.histogram, self.episode_return.effective, self.origin.bounds)

    def cdf(self, x: float | Estimate) -> Statistic:
        """The probability that the return is at most `x`."""
        return self.sample.cdf(checks.number("x", x.mean if isinstance(x, Estimate) else x))

    def quantile(self, share: float) -> Statistic:
        """The lowest return that this share of episodes do not exceed."""
        return self.sample.quantile(_share(share))

    def cvar(self, share: float) -> Statistic:
        """The conditional value at risk: the mean return of the worst `share` of episodes."""
        return self.sample.cvar(_share(share))

    def merge(self, *others: ReturnDistribution) -> ReturnDistribution:
        """What folding all these results' episodes together would have given."""
        for other in others:
            if not isinstance(other, ReturnDistribution):
                raise TypeError(f"expected a distribution to merge, not {checks.brief(other)}")
        origin = self.origin.joined(*(other.origin for other in others))
        fold = CountReturns(origin.gamma)
        accumulator = fold.init(self.statistics)
        for other in others:
            accumulator.absorb(other.statistics)
        return ReturnDistribution(origin, fold.result(accumulator))

    def __repr__(self) -> str:
        cut = f", {self.timed_out:.1%} timed out" if self.timed_out else ""
        return (
            f"ReturnDistribution({self.origin}: {checks.counted(self.episodes, 'episode')}{cut}, "
            f"return {self.episode_return}, std {self.std:.4g})"
        )
