"""All that a player asks of one game: the strategy, the edge, and what counting adds."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from attrs import evolve, frozen
from toolz import pipe

from mcpure.casino.indices import learn_indices
from mcpure.casino.judging import FEWEST_ROUNDS, Judgement, judge
from mcpure.casino.strategy import basic_strategy
from mcpure.core import checks
from mcpure.core.deck_game import Count
from mcpure.core.estimate import Estimate
from mcpure.envs.casino.chart import Chart, Index
from mcpure.envs.casino.game import HI_LO, Casino
from mcpure.envs.casino.rules import Rules
from mcpure.exact import evaluate
from mcpure.results.return_distribution import ReturnDistribution
from mcpure.results.returns_by_count import Price, Ramp, ReturnsByCount, bets_of
from mcpure.stages.play import play
from mcpure.stages.return_distribution import return_distribution
from mcpure.stages.returns_by_count import returns_by_count

RAMP: Mapping[int, float] = MappingProxyType({1: 1, 2: 2, 3: 4, 4: 6, 5: 8})
_TO_JUDGE, _TO_LEARN = 25, 12
"""A round in which every action is tried is slow, so these take one for so many that are played."""


@frozen
class Counting:
    """How a player fares who counts, plays the indices and bets by a ramp."""

    count: Count
    indices: tuple[Index, ...]
    by_count: ReturnsByCount
    price: Price
    bankroll: float


@frozen(repr=False)
class Analysis:
    """One chart on one game. `mc.report` makes its page."""

    judgement: Judgement
    returns: ReturnDistribution
    """Of the chart at a flat bet, without counting."""
    counting: Counting | None

    @property
    def rules(self) -> Rules:
        return self.judgement.rules

    @property
    def chart(self) -> Chart:
        return self.judgement.chart

    @property
    def is_basic(self) -> bool:
        """A chart of the user's own is not, even if it turns out to have no mistake."""
        basic = basic_strategy(self.rules)
        return self.chart == basic and self.chart.name == basic.name

    @property
    def house_edge(self) -> Estimate:
        """Minus the mean return of a round."""
        mean = self.returns.episode_return
        low, high = mean.bounds
        return evolve(mean, mean=-mean.mean, skew_term=-mean.skew_term, bounds=(-high, -low))

    @property
    def exact_house_edge(self) -> float | None:
        """None unless the deck is infinite."""
        return (
            None if self.rules.decks else -evaluate(Casino(self.rules), self.chart).episode_return
        )

    def report_items(self) -> list[Any]:
        from mcpure.casino.page import of_analysis  # Altair is slow to load.

        return of_analysis(self)

    def __repr__(self) -> str:
        return f"Analysis({self.chart!r} on {self.rules!r}: house edge {self.house_edge:.3%})"


def is_countable(rules: Rules) -> bool:
    """Whether earlier rounds say anything about the next."""
    return rules.cut > 0


def analyse(
    rules: Rules = Rules(),
    chart: Chart | None = None,
    *,
    count: Count | None = HI_LO,
    indices: int = 20,
    ramp: Ramp = RAMP,
    bankroll: float = 1000,
    rounds: int = 50_000_000,
    seed: int = 0,
    workers: int | None = None,
) -> Analysis:
    """Judge a chart, by default basic strategy, and play it for so many `rounds`.

    Where a shoe lasts for more than one round, a player who keeps the `count` then plays as many,
    with the most valuable `indices` and the bets of the `ramp`.
    """
    game = Casino(rules)
    counted = Casino(rules, count) if is_countable(rules) else game
    if counted.count is not None:
        bets_of(ramp, counted.count.true_counts)
    indices, rounds = checks.whole("indices", indices), checks.whole("rounds", rounds, 1)
    bankroll, seed = (
        checks.number("bankroll", bankroll, 0, checks.LARGEST_REWARD),
        checks.as_seed(seed),
    )
    folds = return_distribution(workers=workers), returns_by_count(workers=workers)

    def trials(one_for: int) -> dict[str, Any]:
        return {"rounds": max(rounds // one_for, FEWEST_ROUNDS), "seed": seed, "workers": workers}

    chart = basic_strategy(rules) if chart is None else chart
    judgement = judge(chart, rules, **trials(_TO_JUDGE))
    returns = pipe(game, play(chart, episodes=rounds, seed=seed), folds[0])
    if counted.count is None:
        return Analysis(judgement, returns, None)
    learned: tuple[Index, ...] = ()
    if indices:
        learned = learn_indices(rules, counted.count, chart=chart, **trials(_TO_LEARN))[:indices]
    by_count = pipe(
        counted, play(chart.with_indices(learned), episodes=rounds, seed=seed), folds[1]
    )
    counting = Counting(counted.count, learned, by_count, by_count.price(ramp), bankroll)
    return Analysis(judgement, returns, counting)
