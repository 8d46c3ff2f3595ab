"""A run's greedy actions, and the states in which the samples leave them open."""

import numpy as np

from mcpure.core.estimate import intervals
from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.statistics.estimates import Estimates
from mcpure.tabular.argmax import argmax_by_group
from mcpure.tabular.index import group_of

_ROUNDING = 1e-12  # Scores that differ by less than this share are tied.


def later_steps(fewest_steps: Codes) -> Floats:
    """By pair: the fewest steps seen between it and an end; infinite if there has been none."""
    return np.where(fewest_steps > 0, fewest_steps - 1.0, np.inf)


def greedy_positions(
    score: Floats, tried: Flags, fewest_steps: Codes | None, first_pair: Ints
) -> Ints:
    """By state: the position of the best action that has been tried; −1 if none has.

    Among equals it is the one that has ended an episode in the fewest steps. Any fixed order
    could make a loop out of actions that are each as good as the way out.
    """
    best = argmax_by_group(np.where(tried, score, np.nan), first_pair)
    if fewest_steps is not None:
        highest = score[best][group_of(first_pair)]
        tied = tried & (score >= highest - _ROUNDING * np.abs(highest))
        best = argmax_by_group(np.where(tied, -later_steps(fewest_steps), np.nan), first_pair)
    return np.where(best < 0, -1, best - first_pair[:-1])


def left_open(q: Estimates, greedy: Ints, contaminated: Floats) -> Flags:
    """By pair: whether it may yet be better than its state's `greedy` pair.

    `contaminated` is each pair's share of returns in which some later action was not the greedy
    one. A share p of the returns can move their mean by as much as σ √(p / (1 − p)).
    """
    low, high = intervals(q.mean, q.stderr, q.effective, q.skew_term, q.bounds, 0.95)
    best = greedy[q.index.state_of]
    with np.errstate(invalid="ignore"):
        bias = q.stderr * np.sqrt(q.effective * contaminated / (1 - contaminated))
        beaten = q.mean[best] - q.mean > bias + np.hypot((q.mean - low)[best], high - q.mean)
    open_: Flags = ~beaten & (best != np.arange(len(best)))
    return open_
