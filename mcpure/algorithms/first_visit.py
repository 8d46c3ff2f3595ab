"""On-policy folding: which returns count, for first-visit and every-visit estimates."""

from typing import Any

import numpy as np
from attrs import frozen

from mcpure.core import returns
from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.jit.scratch import scratch
from mcpure.sampling.lockstep import new_sorted, sort_by_episode
from mcpure.statistics.accumulator import Tally
from mcpure.statistics.moments import Moments, add, add_each, add_series, add_weighted
from mcpure.tabular.batch import Batch

fill_returns = kernel(returns.fill_returns)
find_first_visits = kernel(returns.find_first_visits)


def returns_of(batch: Batch, gamma: float) -> tuple[Floats, Floats]:
    """The return after each step, and each episode's, in scratch arrays."""
    following = scratch("returns", len(batch.transition), np.float64)
    whole = scratch("whole", batch.listed, np.float64)
    whole.fill(0)
    fill_returns(batch.transition, batch.episode, batch.transitions.reward, gamma, whole, following)
    return following, whole


def in_sequence(batch: Batch, following: Floats) -> tuple[Batch, Floats]:
    """With one episode after another, as the visit rule needs, and `following` in that order."""
    if not batch.interleaved:
        return batch, following
    out = new_sorted(batch.listed, len(batch.transition))
    sort_by_episode(batch.transition, batch.episode, following, batch.listed, out)
    return batch._replace(
        transition=out.kind, episode=out.episode, interleaved=False
    ), out.following


def first_visits(batch: Batch, cell_of: Codes, seen: Ints, offset: int) -> Codes:
    """The steps of `batch` that are their episode's first in their cell."""
    out = scratch("first_visits", len(batch.transition), np.uint32)
    return out[: find_first_visits(batch.transition, batch.episode, cell_of, seen, offset, out)]


@kernel
def add_chosen(cells: Moments, cell_of: Codes, kind: Codes, values: Floats, steps: Codes) -> None:
    for j in steps:
        add(cells[cell_of[kind[j]]], values[j], 1.0)


@kernel
def _add_episode_means(
    cells: Moments, cell_of: Codes, kind: Codes, episode: Codes, values: Floats, steps: Codes,
    sums: Any,
) -> None:  # fmt: skip
    """One sample for each first visit in `steps`: the mean of that episode's returns there."""
    j = i = 0
    while j < len(kind):
        now = episode[j]
        while j < len(kind) and episode[j] == now:
            cell = cell_of[kind[j]]
            sums[cell, 0] += values[j]
            sums[cell, 1] += 1
            j += 1
        while i < len(steps) and steps[i] < j:
            cell = cell_of[kind[steps[i]]]
            visits = sums[cell, 1]
            add_weighted(cells[cell], sums[cell, 0] / visits, visits, 0.0, visits, 1.0)
            sums[cell, 0] = sums[cell, 1] = 0
            i += 1


@frozen
class OnPolicy:
    """Average the returns that follow first visits, or every visit."""

    gamma: float
    every_visit: bool
    layers = 1

    def add(self, tally: Tally, batch: Batch) -> None:
        kinds = batch.transitions
        following, whole = returns_of(batch, self.gamma)
        marks, trace = tally.marks(batch)
        add_series(tally.whole[0], whole, batch.played, marks, trace[0])
        tally.unsettled = not (self.every_visit and batch.repeats)
        if not batch.repeats:  # Every visit is a first, and a state's returns are its pairs'.
            tally.pooled = True
            add_each(
                tally.q[0], kinds.pair, batch.transition, batch.episode, following, batch.copies
            )
            return
        batch, following = in_sequence(batch, following)
        kind, episode = batch.transition, batch.episode
        sides = zip((tally.v[0], tally.q[0]), (kinds.state, kinds.pair), tally.seen, strict=True)
        for cells, cell_of, seen in sides:
            steps = first_visits(batch, cell_of, seen, tally.episodes)
            if self.every_visit:
                _add_episode_means(cells, cell_of, kind, episode, following, steps, tally.sums)
            else:
                add_chosen(cells, cell_of, kind, following, steps)
