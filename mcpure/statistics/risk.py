"""The distribution function, quantiles and CVaR of a histogram of returns, with intervals.

Each is, or inverts, the mean of some function of the return, so its interval is that of a mean.
An interval also allows for where in its bin each return may lie.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from attrs import frozen

from mcpure.core.environment import Bounds
from mcpure.core.estimate import intervals, to_precision
from mcpure.core.record import Floats, Ints
from mcpure.statistics.histogram import Histogram
from mcpure.statistics.moments import MOMENTS, Summary, summary

_ROUNDING = 1e-12  # So that 0.1 + 0.2 counts as at most 0.3.
_THRESHOLDS = 9

Interval = Callable[[float], tuple[Any, Any]]
"""From a level to the two ends."""


class Statistic(float):
    """A number read from sampled returns, which also has an interval."""

    __slots__ = ("_interval",)
    _interval: Interval

    def __new__(cls, value: Any, interval: Interval) -> Self:
        statistic = super().__new__(cls, value)
        statistic._interval = interval
        return statistic

    def __reduce__(self) -> tuple[Any, ...]:
        return Statistic, (self.value, self._interval)

    @property
    def value(self) -> float:
        return float(self)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The (low, high) ends of an interval that holds the true value at this level."""
        low, high = self._interval(level)
        return float(low), float(high)

    def written(self) -> list[str]:
        """The value and the ends of its 95% interval, to the digits that the interval warrants."""
        low, high = self.interval()
        whole = all(x == np.round(x) and abs(x) < 1e15 for x in (self.value, low, high))
        return [
            str(int(x)) if whole else to_precision(x, (high - low) / 4)
            for x in (self.value, low, high)
        ]

    def __repr__(self) -> str:
        return "Statistic({}, interval=({}, {}))".format(*self.written())


def _mean(values: Any, weights: Any, copies: Any) -> Summary:
    """Along the last axis, of `copies` independent samples of each value with each weight."""
    values, weights, copies = np.broadcast_arrays(values, np.asarray(weights, float), copies)
    cells = np.zeros(values.shape[:-1], MOMENTS)
    cells["weight"] = (weights * copies).sum(-1)
    cells["centre"] = (weights * copies * values).sum(-1) / cells["weight"]
    distance, term = values - cells["centre"][..., None], weights * weights * copies
    for power in ("s0", "s1", "s2", "s3"):
        cells[power], term = term.sum(-1), term * distance
    return summary(cells)


@frozen
class Sample:
    """A histogram that is not empty, and what its intervals need to know."""

    histogram: Histogram
    effective: float
    """How many independent episodes, or equally large groups, stand behind it."""
    bounds: Bounds

    def _mean_by_row(self, totals: Any) -> Summary:
        """For groups, from each row's total, which is along the first axis."""
        sizes = self.histogram.counts.sum(1)
        return _mean(totals.T / np.maximum(sizes, 1), sizes, 1)

    def _share_below(self, bins: Ints) -> Summary:
        """For each number in `bins`, the share of episodes in that many lowest bins."""
        counts = self.histogram.counts
        below = np.pad(counts.cumsum(1), ((0, 0), (1, 0)))[:, bins]
        if self.histogram.groups:
            return self._mean_by_row(below)
        return _mean([1.0, 0.0], 1, np.vstack([below, counts.sum() - below]).T)

    def shares(self, bins: Ints, level: float) -> tuple[Floats, Floats]:
        """For each number in `bins`, an interval for the probability of that many lowest bins."""
        share = self._share_below(bins)
        return intervals(share.mean, share.stderr, self.effective, share.skew_term, (0, 1), level)

    def _cumulative(self) -> Floats:
        """The share of episodes in no bin, the lowest, the two lowest and so on."""
        below = np.append(0, self.histogram.counts.sum(0).cumsum())
        shares: Floats = below / below[-1]
        return shares

    def cdf(self, x: float) -> Statistic:
        bins, x = self.histogram, x + _ROUNDING * abs(x) if np.isfinite(x) else x
        surely, likely, perhaps = (
            values.searchsorted(x, "right") for values in (bins.high, bins.middle, bins.low)
        )
        interval = partial(self._cdf_interval, np.array([surely, perhaps]))
        return Statistic(self._cumulative()[likely], interval)

    def _cdf_interval(self, bins: Ints, level: float) -> tuple[float, float]:
        low, high = self.shares(bins, level)
        return low[0], high[1]

    def _quantile_bin(self, share: float) -> int:
        return int(self._cumulative()[1:].searchsorted(share * (1 - _ROUNDING)))

    def quantile(self, share: float) -> Statistic:
        value = self.histogram.middle[self._quantile_bin(share)]
        return Statistic(value, partial(self._quantile_interval, share))

    def _quantile_interval(self, share: float, level: float) -> tuple[float, float]:
        """From where the cdf's interval first reaches `share` to where it has all reached it."""
        bins, (least, most) = self.histogram, self.bounds
        low, high = self.shares(np.arange(len(bins.low) + 1), level)
        first, last = (np.append(ends >= share, True).argmax() for ends in (high, low))
        return np.r_[least, bins.low, most][first], np.r_[least, bins.high, most][last]

    def _shortfall(self, returns: Floats, threshold: float, share: float) -> Summary:
        """The mean of t − max(t − G, 0) / share. Its greatest value over t is the CVaR.

        It is reached where t is the quantile (Rockafellar and Uryasev, 2000).
        """
        counts, values = self.histogram.counts, -np.maximum(threshold - returns, 0) / share
        mean = (
            self._mean_by_row(counts @ values) if len(counts) > 1 else _mean(values, 1, counts[0])
        )
        return mean._replace(mean=threshold + mean.mean)

    def cvar(self, share: float) -> Statistic:
        middle = self.histogram.middle
        value = self._shortfall(middle, middle[self._quantile_bin(share)], share).mean
        return Statistic(value, partial(self._cvar_interval, share))

    def _in_tail(self, share: float) -> float:
        """How many independent episodes the tail is worth. Only they tell how long it is."""
        below = self._share_below(np.array([self._quantile_bin(share) + 1]))
        mean, stderr = below.mean.item(), below.stderr.item()
        independent = max(mean * (1 - mean) / stderr**2 if stderr else 0, self.effective)
        return min(share * independent, self.effective)

    def _cvar_interval(self, share: float, level: float) -> tuple[float, float]:
        bins, at = self.histogram, self._quantile_bin(share)
        lowest, highest = self._quantile_interval(share, level)
        tail = self._in_tail(share)

        def ends(returns: Floats, threshold: float) -> tuple[Floats, Floats]:
            mean, stderr, _, _, skew_term = self._shortfall(returns, threshold, share)
            bounds = min(self.bounds[0], float(mean)), highest
            return intervals(mean, stderr, tail, skew_term, bounds, level)

        # Where returns take few values, the true quantile may be a whole step from the sample's.
        plausible = np.flatnonzero((bins.high >= lowest) & (bins.low <= highest))
        tried = plausible[np.linspace(0, len(plausible) - 1, _THRESHOLDS).round().astype(int)]
        high = max(float(ends(bins.high, bins.high[i])[1]) for i in {at, *tried})
        return max(float(ends(bins.low, bins.low[at])[0]), self.bounds[0]), high
