"""The stage for the distribution of returns."""

from typing import Any

from attrs import evolve, frozen

from mcpure.algorithms.return_distribution import CountReturns
from mcpure.core.environment import UNBOUNDED
from mcpure.results.origin import Origin
from mcpure.results.return_distribution import ReturnDistribution
from mcpure.stages.fold import FoldStage
from mcpure.tabular.source import Source


@frozen(repr=False)
class return_distribution(FoldStage[ReturnDistribution]):
    """The fold that gives the spread, distribution function, quantiles and CVaR of the return.

    >>> from mcpure import Episode
    >>> returns = return_distribution()([Episode.from_steps([("a", 0, r)]) for r in range(10)])
    >>> float(returns.cdf(2)), float(returns.quantile(0.5)), float(returns.cvar(0.2))
    (0.3, 4.0, 0.5)
    """

    result_type = ReturnDistribution

    def fold_for(self, source: Source) -> CountReturns:
        return CountReturns(self.gamma)

    def _result(self, origin: Origin, statistics: Any, resume_point: Any) -> ReturnDistribution:
        (low, high), seen = origin.bounds, statistics.histogram
        if (seen.low < low - 1e-9 * abs(low)).any() or (seen.high > high + 1e-9 * abs(high)).any():
            origin = evolve(origin, bounds=UNBOUNDED)  # They were only taken on trust.
        return ReturnDistribution(origin, statistics, resume_point)
