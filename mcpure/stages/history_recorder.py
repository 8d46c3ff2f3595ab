"""Keeping a control run's history as it goes."""

import numpy as np

from mcpure.core.record import Floats, Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.results.history import History
from mcpure.sampling.interaction import LENGTH, RETURN, SCORE

ROUND_NUMBERS = [digit * 10**power for power in range(19) for digit in (1, 2, 5)]
_BINS, _RECENT = 1000, 10_000


@inlined
def _sum(values: Floats) -> float:
    """Four at a time, so that few additions wait for another."""
    total, whole = 0.0, len(values) // 4
    for i in range(whole):
        total += (values[4 * i] + values[4 * i + 1]) + (values[4 * i + 2] + values[4 * i + 3])
    for value in values[4 * whole :]:
        total += value
    return total


@kernel
def _add_to_bins(
    totals: Floats, ends: Ints, bin: int, done: int, count: int, outcomes: Floats, discounted: bool
) -> int:
    """Add the outcomes of so many episodes after `done`, from `bin` on; give the last bin used."""
    start = 0
    while start < count:
        while ends[bin] <= done + start:
            bin += 1
        stop = min(ends[bin] - done, count)
        returns, wins, losses = outcomes[RETURN][start:stop], 0, 0
        for i in range(len(returns)):
            wins += returns[i] > 0
            losses += returns[i] < 0
        total = _sum(returns)
        totals[bin, 0] += total
        totals[bin, 1] += wins
        totals[bin, 2] += len(returns) - wins - losses
        totals[bin, 3] += losses
        totals[bin, 4] += _sum(outcomes[SCORE][start:stop]) if discounted else total
        totals[bin, 5] += _sum(outcomes[LENGTH][start:stop])
        start = stop
    return bin


class HistoryRecorder:
    """Bins of a round width that suits the length of the run, after any earlier run's."""

    def __init__(self, episodes: int, earlier: History | None, gamma: float, scored: bool) -> None:
        self._discounted = gamma < 1
        self._scored = scored and (earlier is None or earlier.has_scores)
        width = next(width for width in ROUND_NUMBERS if width * _BINS >= episodes)
        ends = np.minimum(np.arange(width, episodes + width, width), episodes)
        self._bin, self._recent = 0, np.zeros(0)
        self._greedy: dict[int, Ints] = {}
        self._ends, self._totals = ends, np.zeros((len(ends), 6))
        if earlier is not None and len(earlier.ends):
            # An old bin cannot be split, so each new edge moves on to the old one at or after it.
            within = ends <= earlier.ends[-1]
            moved = earlier.ends[earlier.ends.searchsorted(ends[within])]
            self._ends = np.unique(np.append(moved, ends[~within]))
            self._totals = np.zeros((len(self._ends), 6))
            bins = self._ends.searchsorted(earlier.ends)
            np.add.at(self._totals[:, :4], bins, earlier.totals)
            if earlier.scores is not None:
                np.add.at(self._totals[:, 4:], bins, earlier.scores)
            self._recent = earlier.recent
            self._greedy = dict(zip(earlier.checkpoints.tolist(), earlier.greedy, strict=True))

    def add(self, done: int, count: int, outcomes: Floats) -> None:
        self._bin = _add_to_bins(
            self._totals, self._ends, self._bin, done, count, outcomes, self._discounted
        )
        returns = outcomes[RETURN, :count]
        kept = self._recent[max(len(self._recent) + len(returns) - _RECENT, 0) :]
        self._recent = np.concatenate([kept, returns[-_RECENT:]])

    def note_policy(self, episodes: int, positions: Ints) -> None:
        self._greedy[episodes] = positions

    def history(self, done: int, states: int) -> History:
        bins = self._ends.searchsorted(done) + (done > 0)
        greedy = np.full((len(self._greedy), states), -1)
        for row, positions in zip(greedy, self._greedy.values(), strict=True):
            row[: len(positions)] = positions
        ends = np.minimum(self._ends[:bins], done)
        totals, scores = self._totals[:bins, :4], self._totals[:bins, 4:] if self._scored else None
        return History(ends, totals, self._recent, np.array(list(self._greedy)), greedy, scores)
