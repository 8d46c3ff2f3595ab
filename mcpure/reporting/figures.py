"""The figures that sum up an entry, over all its seeds."""

import math
from collections.abc import Sequence

import numpy as np

from mcpure.core.environment import UNBOUNDED
from mcpure.core.estimate import Estimate
from mcpure.core.record import Floats
from mcpure.reporting.entries import Entry
from mcpure.results.curve import over_runs
from mcpure.results.run import Run


def across(values: Sequence[float]) -> Estimate:
    """The mean of independent runs' figures, with each run as one sample."""
    if (runs := len(values)) < 2:
        return Estimate(values[0] if runs else math.nan, math.inf, runs, runs)
    mean, stderr, skew_term = map(float, over_runs(np.array(values)))
    return Estimate(mean, stderr, runs, runs, skew_term, UNBOUNDED)


def pooled_return(entry: Entry) -> Estimate:
    """A prediction's return or a bare estimate; for several seeds, their mean."""
    each: list[Estimate] = [getattr(result, "episode_return", result) for result in entry.results]
    if not entry.repeated:
        return each[0]
    return across([estimate.mean for estimate in each if not math.isnan(estimate.mean)])


def final_totals(run: Run) -> Floats:
    """The history's bins for the last tenth of the run; none if no episode ended in it."""
    totals = run.history.totals
    try:
        ended = run.history.outcomes().episodes
    except ValueError:
        return totals[:0]
    return totals[-1 - totals[::-1, 1:].sum(axis=1).cumsum().searchsorted(ended) :]


def _exploring(run: Run) -> Estimate:
    totals = final_totals(run)
    sums, counts = totals[:, 0], totals[:, 1:].sum(axis=1)
    episodes, bins = int(counts.sum()), int((counts > 0).sum())
    if not episodes:
        return Estimate(math.nan, math.inf, 0, 0)
    # The history keeps no squares, but the scatter of its bins' sums gives the error.
    mean = float(sums.sum()) / episodes
    scatter = float(((sums - mean * counts) ** 2).sum())
    stderr = math.sqrt(scatter * bins / (bins - 1)) / episodes if bins > 1 else math.inf
    return Estimate(mean, stderr, episodes, episodes if bins > 1 else 1, 0.0, run.origin.bounds)


def exploring_return(entry: Entry) -> Estimate:
    """The mean return as played in the last tenth; for several seeds, the mean of theirs."""
    each = list(map(_exploring, entry.results))
    return across([e.mean for e in each if e.count]) if entry.repeated else each[0]


def outcome_counts(entry: Entry) -> Floats:
    """Wins, draws and losses in the last tenth, over all seeds."""
    counts: Floats = np.sum([final_totals(run)[:, 1:].sum(axis=0) for run in entry.results], axis=0)
    return counts
