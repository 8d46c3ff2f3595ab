"""Learning the true count at which each play of a chart changes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from mcpure.casino.strategy import basic_strategy
from mcpure.casino.study import Square, Study
from mcpure.core import checks
from mcpure.core.deck_game import Count
from mcpure.core.estimate import Estimate
from mcpure.core.record import Floats
from mcpure.envs.casino.chart import Cell, Chart, Index, Play
from mcpure.envs.casino.game import HI_LO, Casino, expect_rules
from mcpure.envs.casino.rules import Rules
from mcpure.progress import Progress
from mcpure.stages.workers import as_workers, in_order

_PARTS = 20
"""Independent runs of whole shoes. Leaving out each in turn gives a crossing's error."""
_WINDOW = 0.25
"""A line is fitted to the counts within this share of the count's limit from the crossing."""
_VAGUEST = 0.1
"""A crossing whose standard error is more than this share of the limit is not reported."""
_FEWEST_ROUNDS = 100_000


@frozen
class _Contest:
    """Two plays in one cell, where they differ. The arrays go by part and true count."""

    visits: Floats
    true_counts: Floats
    gain: Floats
    """The sum of the challenger's returns less the holder's."""

    def line(self, window: np.ndarray) -> tuple[Floats, Floats]:
        """The slope of the gain and where it is zero: for all parts, then without each one."""
        n, x, y = (
            each[:, window].sum(axis=0) - np.pad(each[:, window], ((1, 0), (0, 0)))
            for each in (self.visits, self.true_counts, self.gain)
        )
        mean_x, mean_y = (each.sum(axis=1) / n.sum(axis=1) for each in (x, y))
        apart = np.where(n > 0, x / n - mean_x[:, None], 0)
        slope = (apart * y).sum(axis=1) / (apart**2 * n).sum(axis=1)
        return slope, mean_x - mean_y / slope

    @np.errstate(all="ignore")
    def crossing(self, counts: np.ndarray) -> tuple[Estimate, bool] | None:
        """The count at which the gain is zero, and whether it rises there; None if unclear."""
        limit, window = counts[-1], np.ones(len(counts), np.bool_)
        for _ in range(3):  # The gain is only nearly a line, so close in on its zero.
            zero = self.line(window)[1][0]
            window = np.abs(counts + 0.5 - zero) <= max(_WINDOW * limit, 1.5)
        slope, zero = self.line(window)
        stderr = float(np.sqrt((_PARTS - 1) * zero[1:].var()))
        if not (abs(zero[0]) < limit and stderr <= _VAGUEST * limit):
            return None
        trials = int(self.visits[:, window].sum())
        return Estimate(float(zero[0]), stderr, trials, _PARTS), bool(slope[0] > 0)


@frozen
class _Evidence:
    """The trials of all parts, by part, state of the automaton and true count."""

    counts: np.ndarray
    visits: Floats
    true_counts: Floats
    returns: Floats
    """And then by position."""
    rounds: float

    def index(self, cell: Cell, square: Square, holder: Play, challenger: Play) -> Index | None:
        """Where `challenger` takes over from `holder`, if it does."""
        old, new = np.array(square.positions(holder)), np.array(square.positions(challenger))
        states, old, new = (each[old != new] for each in (square.states, old, new))
        gain = (self.returns[:, states, :, new] - self.returns[:, states, :, old]).sum(axis=0)
        visits, true_counts = (
            each[:, states].sum(axis=1) for each in (self.visits, self.true_counts)
        )
        found = _Contest(visits, true_counts, gain).crossing(self.counts)
        if found is None:
            return None
        crossing, above = found
        # A rounded count stands for the true counts that it holds, and goes by their mean.
        typical = (true_counts.sum(axis=0) + self.counts + 0.5) / (visits.sum(axis=0) + 1)
        better = (typical > crossing.mean) == above
        if better.all() or not better.any():
            return None
        true_count = self.counts[better].min() if above else self.counts[better].max()
        worth = float(gain[:, better].sum() / self.rounds)
        return Index(cell, challenger, int(true_count), above, crossing, worth)

    def chain(
        self, cell: Cell, square: Square, play: Play, others: list[Play], above: bool
    ) -> Iterator[Index]:
        """The plays that take over from `play`, one after another, as the count rises or falls."""
        others = [each for each in others if square.positions(each) != square.positions(play)]
        found = (self.index(cell, square, play, other) for other in others)
        ahead = [index for index in found if index is not None and index.above == above]
        if ahead:
            first = (min if above else max)(ahead, key=lambda index: float(index.crossing or 0))
            yield first
            yield from self.chain(cell, square, first.play, [i.play for i in ahead], above)


def learn_indices(
    rules: Rules = Rules(),
    count: Count = HI_LO,
    *,
    chart: Chart | None = None,
    rounds: int = 10_000_000,
    seed: int = 0,
    workers: int | None = None,
) -> tuple[Index, ...]:
    """The true counts at which the plays of `chart` change, the most valuable first.

    Shoes are played by the chart, by default basic strategy, and at each decision every action is
    tried on the same cards. A change is left out if the rounds do not show where it lies.
    """
    expect_rules(rules)
    if not isinstance(count, Count):
        raise TypeError(f"expected a Count, such as casino.HI_LO, not {checks.brief(count)}")
    if not isinstance(chart, Chart | None):
        raise TypeError(f"chart must be a casino.Chart, not {checks.brief(chart)}")
    each = checks.whole("rounds", rounds, _FEWEST_ROUNDS) // _PARTS
    seed, workers = checks.as_seed(seed), as_workers(workers)
    study = Study(Casino(rules, count))
    chart = basic_strategy(rules) if chart is None else evolve(chart, indices=())
    parts = []
    with Progress(each * _PARTS) as progress:
        for part in in_order(study.trials(chart, each, seed), range(_PARTS), workers, None):
            parts.append(part)
            progress.advance(each)
    counts = np.array(count.true_counts)
    visits, returns, true_counts = (
        np.reshape(arrays, (_PARTS, -1, len(counts), *arrays[0].shape[1:]))
        for arrays in zip(*parts, strict=True)
    )
    evidence = _Evidence(counts, visits, true_counts, returns, each * _PARTS)
    found = (
        index
        for cell, square in study.squares.items()
        for above in (True, False)
        for index in evidence.chain(
            cell, square, chart.play(cell), square.plays(study.infinite_deck_values), above
        )
    )
    return tuple(sorted(found, key=lambda index: -index.worth))
