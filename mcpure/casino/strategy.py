"""Basic strategy: the best chart for a player who knows only the total and the dealer's card."""

from functools import lru_cache, partial

from attrs import evolve

from mcpure.casino.study import Study
from mcpure.core.record import Floats
from mcpure.envs.casino.chart import Chart
from mcpure.envs.casino.game import Casino, expect_rules
from mcpure.envs.casino.rules import Rules

_ROUNDS = 500_000, 1_000_000, 4_000_000
"""For each improvement of the chart."""
_PRIOR = 0.01
"""The infinite deck counts as this many trials, to settle a cell that no round came to."""


def basic_strategy(rules: Rules = Rules()) -> Chart:
    """The best chart for these rules, from a fresh shoe. It is the same on every call.

    For an infinite deck it is exact. For a shoe, that chart is improved by Monte Carlo policy
    iteration: at every decision of some million rounds, each action is tried on the same cards.
    """
    expect_rules(rules)
    return evolve(_basic_strategy(evolve(rules, cut=0)), name=f"basic_strategy({rules!r})")


@lru_cache(maxsize=32)
def _basic_strategy(rules: Rules) -> Chart:
    study = Study(Casino(rules))
    exact = study.infinite_deck_values
    chart = _greedy(study, exact)
    for part, rounds in enumerate(_ROUNDS if rules.decks else ()):
        chart = _greedy(study, study.trials(chart, rounds, 0)(part).returns + _PRIOR * exact)
    return chart


def _greedy(study: Study, values: Floats) -> Chart:
    """In each cell, the play with the highest sum of `values`, by state and position."""
    return Chart(
        (cell, max(square.plays(values), key=partial(square.total, values=values)))
        for cell, square in study.squares.items()
    )
