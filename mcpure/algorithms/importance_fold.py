"""The fold that averages the samples of `importance_sampling.py` at first visits, or at all."""

from typing import NamedTuple

import numpy as np
from attrs import frozen

from mcpure.algorithms.fold import Fold, MergingFold
from mcpure.algorithms.importance_ratios import ImportanceRatios, RatiosOf
from mcpure.algorithms.importance_sampling import Backward, Estimator, Steps
from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import kernel
from mcpure.statistics.accumulator import Accumulator
from mcpure.statistics.cells import Statistics, ValueCells
from mcpure.statistics.convergence import add_weighted_series
from mcpure.statistics.counter import SUBSAMPLES, Counter, subsample_of
from mcpure.statistics.counts import WEIGHT_SIZES, OffPolicyStatistics
from mcpure.statistics.means import add_means
from mcpure.statistics.moments import (
    MOMENTS,
    Moments,
    Samples,
    add,
    add_weighted,
    copies_of,
    merge_cells,
    summary,
)
from mcpure.tabular.batch import Batch
from mcpure.tabular.returns import first_visits, in_sequence

PLAIN, WEIGHTED = 0, -1


class Sums(NamedTuple):
    means: Accumulator
    """In two layers: `PLAIN`, for an estimator that averages plainly, and `WEIGHTED`."""
    weight_sizes: Floats
    counter: Counter | None


@frozen(eq=False)
class ImportanceSampling(MergingFold[Sums, Statistics]):
    estimator: Estimator
    gamma: float
    every_visit: bool
    ratios_of: RatiosOf
    counting: bool
    """Whether to count a model, against which the weights are checked where there is no table."""

    def init(self, earlier: Statistics | None = None) -> Sums:
        means = Accumulator(1 if self.estimator.divides_by_weights else 2, earlier)
        sums = Sums(means, np.zeros((WEIGHT_SIZES, 2)), Counter() if self.counting else None)
        if isinstance(earlier, OffPolicyStatistics) and earlier.weight_sizes is not None:
            sums.weight_sizes[:] = earlier.weight_sizes
            if sums.counter and earlier.counts:
                sums.counter.absorb(earlier.counts)
        return sums

    def step(self, accumulator: Sums, batch: Batch) -> Sums:
        cells = accumulator.means.cells_for(batch)
        batch, ratios, (episode, v, q) = self.samples(batch)
        every_visit = self.every_visit and batch.repeats
        cells.unweighted = not (self.estimator.divides_by_weights or every_visit)
        add_visits = _add_every_visit if every_visit else _add_first_visits
        for values, samples in zip(cells.to_update(batch, on_policy=False), (v, q), strict=True):
            add_visits(values, batch, samples, self.terms(samples))
        checkpoints, history = cells.checkpoints(batch)
        add_weighted_series(
            cells.episode_return[WEIGHTED],
            episode,
            batch.played,
            checkpoints,
            history[WEIGHTED],
            None,
        )
        if (terms := self.terms(episode)) is not None:
            cells.add_episode_returns(batch, terms)
        _add_sizes(accumulator.weight_sizes, episode, batch.copies)
        if accumulator.counter:
            accumulator.counter.add(batch, ratios.target, with_probabilities=True)
        return accumulator

    def samples(self, batch: Batch) -> tuple[Batch, ImportanceRatios, Backward]:
        """With the batch in the order that they are in."""
        if batch.group is not None:
            raise ValueError(
                "importance sampling needs independent episodes, and these come in groups, as "
                "rounds do in a shoe, where what is played changes what comes after. The "
                'estimator "fitted" takes the group as its unit'
            )
        if batch.repeats or self.counting:
            batch, _ = in_sequence(batch)
        ratios, reward = self.ratios_of(batch), batch.transitions.reward
        steps = Steps(
            batch.transition, batch.episode, batch.listed, reward, ratios.ratio, self.gamma
        )
        return batch, ratios, self.estimator.samples(steps, ratios.guess)

    def terms(self, samples: Samples) -> Floats | None:
        """The values to average without weights, if that is what the estimator does."""
        if self.estimator.divides_by_weights:
            return None
        values = self.estimator.term(samples)
        if not max(values.max(initial=0), -values.min(initial=0)) <= 1e10 * LARGEST_REWARD:
            raise OverflowError(
                f"the importance weights of a long episode overflow the {self.estimator.name!r} "
                'estimator, whose variance is then hopeless anyway; use "weighted" or "fitted"'
            )
        return values

    def merge(self, accumulator: Sums, later: Sums) -> Sums:
        means, sizes, counter = accumulator
        if counter and later.counter:
            counter.absorb(later.counter.counts())
        return Sums(means.merge(later.means), sizes + later.weight_sizes, counter)

    def result(self, accumulator: Sums) -> Statistics:
        means, sizes, counter = accumulator
        counts = counter.counts() if counter else None
        return OffPolicyStatistics.of(means.statistics(), counts=counts, weight_sizes=sizes)


@frozen(eq=False)
class Jackknife(Fold[Moments, Floats]):
    """The estimate of the episode's return from all the episodes, then without each subsample."""

    fold: ImportanceSampling

    def init(self, earlier: Floats | None = None) -> Moments:
        return np.zeros((1, SUBSAMPLES), MOMENTS)

    def step(self, accumulator: Moments, batch: Batch) -> Moments:
        episodes = self.fold.samples(batch)[2].later
        if (terms := self.fold.terms(episodes)) is not None:
            episodes = Samples(terms, np.ones(len(terms)), np.zeros(len(terms)))
        each = np.arange(batch.episodes, dtype=np.uint32)
        subsample = subsample_of(batch.first + np.arange(batch.episodes))
        _add_steps(accumulator, subsample, each, each, each, episodes, None, None)
        return accumulator

    def result(self, accumulator: Moments) -> Floats:
        kept, subsample = np.nonzero(~np.eye(1 + SUBSAMPLES, SUBSAMPLES, -1, np.bool_))
        merge_cells(
            merged := np.zeros(1 + SUBSAMPLES, MOMENTS), kept.copy(), accumulator[0, subsample]
        )
        return summary(merged).mean


def _add_first_visits(cells: ValueCells, batch: Batch, of: Samples, plain: Floats | None) -> None:
    visits = first_visits(batch, cells.cell_of, cells.last_seen)
    if visits is None:
        visits = np.arange(len(batch.transition), dtype=np.uint32)
    steps = batch.transition, batch.episode
    _add_steps(cells.moments, cells.cell_of, *steps, visits, of, plain, batch.copies)


@kernel
def _add_steps(
    cells: Moments, cell_of: Codes, transition: Codes, episode: Codes, visits: Codes, of: Samples,
    plain: Floats | None, copies: Codes | None,
) -> None:  # fmt: skip
    for t in visits:
        cell, times = cell_of[transition[t]], copies_of(copies, episode[t])
        add_weighted(cells[WEIGHTED, cell], of.value[t], of.weight[t], of.scale[t], 1.0, times)
        if plain is not None:
            add(cells[PLAIN, cell], plain[t], times)


def _add_every_visit(cells: ValueCells, batch: Batch, of: Samples, plain: Floats | None) -> None:
    """An episode's visits overlap, so they give a cell one sample: their own average."""
    own, steps = np.zeros(len(cells.last_seen), MOMENTS), (batch.transition, batch.episode)
    _add_episodes(cells.moments[WEIGHTED], cells.cell_of, *steps, of, own)
    if plain is not None:
        add_means(cells, batch, plain, visits=None)


@kernel
def _add_episodes(
    cells: Moments, cell_of: Codes, transition: Codes, episode: Codes, of: Samples, own: Moments
) -> None:
    start = 0
    for stop in range(1, len(transition) + 1):
        t = stop - 1
        add_weighted(own[cell_of[transition[t]]], of.value[t], of.weight[t], of.scale[t], 1.0, 1.0)
        if stop == len(transition) or episode[stop] != episode[t]:
            for k in transition[start:stop]:
                it = own[cell_of[k]]
                if it.visits:
                    mean = it.centre + it.offset / it.weight if it.weight else 0.0
                    add_weighted(cells[cell_of[k]], mean, it.weight, it.scale, it.visits, 1.0)
                    it.visits = it.weight = it.offset = it.scale = 0.0
            start = stop


@kernel
def _add_sizes(sizes: Floats, episodes: Samples, copies: Codes | None) -> None:
    for e in range(len(episodes.weight)):
        weight, times = episodes.weight[e], copies_of(copies, e)
        if episodes.scale[e] and weight:
            weight = min(weight * 2.0 ** min(episodes.scale[e], 128.0), 2.0**64)
        power = int(np.int64(np.float64(weight).view(np.uint64) >> np.uint64(52))) - 1023  # ⌊log₂⌋
        size = min(max(power + WEIGHT_SIZES // 2, 0), WEIGHT_SIZES - 1)
        sizes[size, 0] += times
        sizes[size, 1] += times * weight
