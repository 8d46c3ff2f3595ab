"""Basic strategy: the best chart for a player who knows only the total and the dealer's card."""

from functools import lru_cache, partial

import numpy as np
from attrs import evolve

from mcpure.casino.study import Square, Study
from mcpure.core.record import Flags, Floats
from mcpure.envs.casino.chart import Chart, Play
from mcpure.envs.casino.game import Casino, expect_rules
from mcpure.envs.casino.rules import Rules

_ROUNDS = 500_000, 1_000_000, 4_000_000
"""For each improvement of the chart."""
_ENOUGH = 100
"""A cell with fewer trials than this makes up the rest with the infinite deck's values."""
_LEAST_PRIOR = 0.01
"""In any cell those count as this many trials, to settle the states that no round came to."""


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
    chart = _greedy(study, exact, np.ones(len(exact), np.bool_))
    for part, rounds in enumerate(_ROUNDS if rules.decks else ()):
        trials = study.trials(chart, rounds, 0)(part)
        prior = np.full((len(exact), 1), _LEAST_PRIOR)
        for square in study.squares.values():
            prior[square.states] += max(_ENOUGH - trials.visits[square.states].sum(), 0)
        chart = _greedy(study, trials.returns + prior * exact, trials.visits > 0)
    return chart


def _greedy(study: Study, values: Floats, met: Flags) -> Chart:
    """In each cell, the play with the highest sum of `values`, by state and position."""

    def best(square: Square) -> Play:
        plays = square.plays(values)
        found = max(plays, key=partial(square.total, values=values))
        # Where no round `met` a need for the second choice, judge it as if the first were illegal.
        alike = (
            play
            for play in plays
            if play[0] == found[0]
            and np.equal(square.positions(play), square.positions(found))[met[square.states]].all()
        )
        return max(alike, key=lambda play: square.total(play[1:], values))

    return Chart((cell, best(square)) for cell, square in study.squares.items())
