"""What `returns_by_count` returns, and the price of a way of betting."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import reduce
from operator import add

import numpy as np
from attrs import field, frozen

from mcpure.algorithms.returns_by_count import CountStatistics
from mcpure.core import checks
from mcpure.core.environment import Bounds
from mcpure.core.estimate import Estimate
from mcpure.core.record import Floats, Record
from mcpure.results.origin import Origin

Ramp = Mapping[int, float] | Callable[[int], float]
"""The bet at each true count. In a mapping, a bet holds from its count up to the next one's, and
the first also holds below. A bet of 0 sits the round out."""


@frozen(repr=False)
class Price:
    """What a ramp wins, in its own unit, for each round dealt: those sat out count too."""

    bets: Mapping[int, float] = field(hash=False)
    """By true count."""
    win_rate: Estimate
    std: float
    """The standard deviation of one round's winnings."""
    mean_bet: float
    flat_bet: Estimate
    """The return of betting 1 on every round, with the same play."""

    def _score(self, win_rate: float) -> float:
        return 1e6 * (win_rate / self.std) ** 2 if win_rate > 0 and self.std > 0 else 0.0

    @property
    def score(self) -> float:
        """SCORE, 10⁶ (win rate / deviation)², by which ramps and games compare; 0 for a loser.

        It is what 100 rounds win with a bankroll of 10,000, if the unit is sized for the fastest
        growth.
        """
        return self._score(self.win_rate.mean)

    def score_interval(self, level: float = 0.95) -> tuple[float, float]:
        """At the ends of the win rate's interval."""
        low, high = self.win_rate.interval(level)
        return self._score(low), self._score(high)

    def _risk(self, bankroll: float, win_rate: float) -> float:
        bankroll = checks.number("bankroll", bankroll, 0)
        if win_rate <= 0:
            return 1.0
        return math.exp(-2 * win_rate * bankroll / self.std**2) if self.std > 0 else 0.0

    def risk_of_ruin(self, bankroll: float) -> float:
        """The chance of ever losing so many units, if the ramp is never resized.

        It is exp(−2 × win rate × bankroll / deviation²), which holds for a bankroll of many bets.
        """
        return self._risk(bankroll, self.win_rate.mean)

    def risk_of_ruin_interval(self, bankroll: float, level: float = 0.95) -> tuple[float, float]:
        """At the ends of the win rate's interval."""
        low, high = self.win_rate.interval(level)
        return self._risk(bankroll, high), self._risk(bankroll, low)

    def __repr__(self) -> str:
        return (
            f"Price(win rate {self.win_rate}, std {self.std:.4g}, SCORE {self.score:.3g}, "
            f"mean bet {self.mean_bet:.4g}, flat bet {self.flat_bet})"
        )


@frozen(repr=False)
class ReturnsByCount(Record):
    """How a round goes at each true count before the deal. The shoe is the unit of every error.

    The lowest and highest counts hold all those beyond them.
    """

    origin: Origin
    statistics: CountStatistics
    resume_point: CountStatistics | None = field(default=None, eq=False)
    """The statistics before the last, unfinished span of episodes, from which a run resumes."""

    @property
    def episodes(self) -> int:
        return self.statistics.episodes

    @property
    def timed_out(self) -> float:
        """As for other results. No round ever does."""
        return 0.0

    @property
    def true_counts(self) -> range:
        limit = self.statistics.sums.shape[1] // 2
        return range(-limit, limit + 1)

    def _ratio(self, above: Floats, over: Floats, bounds: Bounds) -> Estimate:
        """Σ above · z / Σ over · z over shoes, where `over` weighs only their rounds."""
        z, products = self.statistics.sums[:2].ravel(), self.statistics.products
        weight = float(over @ z)
        if not weight:
            return Estimate(math.nan, math.inf, 0, 0.0, bounds=bounds)
        mean, shoes = float(above @ z) / weight, weight**2 / float(over @ products @ over)
        residual = above - mean * over
        spread = max(float(residual @ products @ residual), 0)
        stderr = math.sqrt(spread * shoes / (shoes - 1)) / weight if shoes > 1 else math.inf
        return Estimate(mean, stderr, round(weight), shoes, bounds=bounds)

    def _of_rounds(self, by_count: Floats) -> Floats:
        return np.append(by_count, np.zeros_like(by_count))

    def _of_returns(self, by_count: Floats) -> Floats:
        return np.append(np.zeros_like(by_count), by_count)

    def _win_rate(self, bets: Floats) -> Estimate:
        low, high = (bound * float(bets.max()) for bound in self.origin.bounds)
        return self._ratio(self._of_returns(bets), self._of_rounds(np.ones_like(bets)), (low, high))

    def _by_count(self, estimate: Callable[[Floats], Estimate]) -> Mapping[int, Estimate]:
        rows = zip(
            self.true_counts, np.eye(len(self.true_counts)), self.statistics.sums[0], strict=True
        )
        return {count: estimate(one) for count, one, rounds in rows if rounds}

    @property
    def episode_return(self) -> Estimate:
        """Of a flat bet of 1."""
        return self._win_rate(np.ones(len(self.true_counts)))

    @property
    def returns(self) -> Mapping[int, Estimate]:
        """By true count: the return of a bet of 1. A count that never came is missing."""
        bounds = self.origin.bounds
        return self._by_count(
            lambda one: self._ratio(self._of_returns(one), self._of_rounds(one), bounds)
        )

    @property
    def frequency(self) -> Mapping[int, Estimate]:
        """By true count: the share of rounds."""
        every = self._of_rounds(np.ones(len(self.true_counts)))
        return self._by_count(lambda one: self._ratio(self._of_rounds(one), every, (0, 1)))

    def price(self, ramp: Ramp) -> Price:
        """What betting by `ramp`, such as {1: 1, 2: 2, 3: 4}, would have won in these rounds."""
        by_count = bets_of(ramp, self.true_counts)
        if not self.episodes:
            raise ValueError("a ramp cannot be priced without rounds")
        bets, (rounds, _, squares) = np.array(list(by_count.values())), self.statistics.sums
        win_rate = self._win_rate(bets)
        variance = max(float(bets**2 @ squares) / self.episodes - win_rate.mean**2, 0)
        mean_bet = float(bets @ rounds) / self.episodes
        return Price(by_count, win_rate, math.sqrt(variance), mean_bet, self.episode_return)

    def merge(self, *others: ReturnsByCount) -> ReturnsByCount:
        """What folding all these results' rounds together would have given."""
        for other in others:
            if not isinstance(other, ReturnsByCount):
                raise TypeError(f"expected returns by count to merge, not {checks.brief(other)}")
        origin = self.origin.joined(*(other.origin for other in others))
        return ReturnsByCount(origin, reduce(add, (o.statistics for o in others), self.statistics))

    def __repr__(self) -> str:
        rounds = checks.counted(self.episodes, "round")
        return f"ReturnsByCount({self.origin}: {rounds}, return {self.episode_return})"


def bets_of(ramp: Ramp, counts: range) -> dict[int, float]:
    """The bet at each of these true counts, checked."""
    if callable(ramp):
        given = {count: ramp(count) for count in counts}
    elif isinstance(ramp, Mapping) and ramp:
        if strangers := [count for count in ramp if count not in counts]:
            raise ValueError(
                f"the ramp has a bet for {checks.brief(strangers[0])}, but the true counts are the "
                f"whole numbers from {counts[0]} to {counts[-1]}"
            )
        given = {c: ramp[max((k for k in ramp if k <= c), default=min(ramp))] for c in counts}
    else:
        raise TypeError(
            "a ramp is a function of the true count, or a mapping such as {1: 1, 2: 2, 3: 4}, "
            f"not {checks.brief(ramp)}"
        )
    bets = {
        count: checks.number(f"the bet at {count:+d}", bet, 0, checks.LARGEST_REWARD)
        for count, bet in given.items()
    }
    if not any(bets.values()):
        raise ValueError("the ramp sits out every round")
    return bets
