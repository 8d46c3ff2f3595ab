"""A run's greedy actions, and the states in which the samples leave them open."""

import numpy as np

from mcpure.core.estimate import intervals
from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.statistics.estimates import Estimates
from mcpure.statistics.moments import Moments, summary
from mcpure.tabular import graph
from mcpure.tabular.argmax import argmax_by_group
from mcpure.tabular.table import Table

_ROUNDING = 1e-12  # Scores that differ by less than this share are tied.


def later_steps(fewest_steps: Codes) -> Floats:
    """By pair: the fewest steps seen between it and an end; infinite if there has been none."""
    return np.where(fewest_steps > 0, fewest_steps - 1.0, np.inf)


@kernel
def _break_ties(best: Ints, score: Floats, fewest_steps: Codes, first_pair: Ints) -> None:
    for state in range(len(best)):
        highest, fewest = score[best[state]], np.inf
        for pair in range(first_pair[state + 1] - 1, first_pair[state] - 1, -1):
            steps = fewest_steps[pair] if fewest_steps[pair] else np.inf
            if score[pair] >= highest - _ROUNDING * abs(highest) and steps <= fewest:
                best[state], fewest = pair, steps


def greedy_positions(
    score: Floats, returns: Moments, caution: float, fewest_steps: Codes | None, first_pair: Ints,
    table: Table | None,
) -> Ints:  # fmt: skip
    """By state: the position of the best action that has been tried; −1 if none has.

    Among equals it is the one that can end an episode in the fewest steps. Any fixed order
    could make a loop out of actions that are each as good as the way out.
    """
    if caution:
        stderr = summary(returns).stderr
        score = score - caution * np.minimum(stderr, stderr[np.isfinite(stderr)].max(initial=0))
    score = np.where(returns["visits"] > 0, score, np.nan)
    best = argmax_by_group(score, first_pair)
    if fewest_steps is not None:
        _break_ties(best, score, fewest_steps.copy(), first_pair.copy())
        if table is not None and table.repeats and table.rows == len(best):
            best = _out_of_idle_loops(table, best, np.where(np.isnan(score), -np.inf, score))
    return np.where(best < 0, -1, best - first_pair[:-1])


def _out_of_idle_loops(table: Table, best: Ints, score: Floats) -> Ints:
    """Each state's pair, with a way out in place of one that goes round for ever and earns nothing.

    Such an action only puts off the next choice, and so ties with it, whatever old returns say.
    The way out is the shortest by actions that are worth more than nothing. Only where steps can
    lead is used, and not how likely they are.
    """
    state, pair = table.observation, table.pair_of
    greedy = (best[state[table.row_of]] == pair) | (best[state[table.row_of]] < 0)
    eventful = table.per_choice((table.reward != 0) | (table.successor < 0)) > 0
    if eventful.all():
        return best
    _, there, here = graph.backward(table.rows, *table.edges(greedy))
    idle = ~graph.reached(table.per_row(greedy & eventful) > 0, there, here)
    if not idle.any():
        return best
    allowed = greedy | (idle[table.row_of] & (score[pair] > 0))
    distance = graph.distances(*graph.backward(table.rows, *table.edges(allowed)))
    after = np.minimum.reduceat(np.append(distance, -1)[table.successor], table.first_outcome[:-1])
    nearer = allowed & idle[table.row_of] & (after < distance[table.row_of])
    way_out = argmax_by_group(np.where(nearer, score[pair], np.nan), table.first_choice)
    best = best.copy()
    best[state[way_out >= 0]] = pair[way_out[way_out >= 0]]
    return best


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
