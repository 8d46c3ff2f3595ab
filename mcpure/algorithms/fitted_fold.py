"""The folds that count a model: for the model itself, and for fitted evaluation."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from attrs import evolve, field, frozen

from mcpure.algorithms.fitted import fit
from mcpure.algorithms.fold import Fold
from mcpure.core.environment import Bounds
from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.statistics.cells import cells_in
from mcpure.statistics.counter import SUBSAMPLES, Counter, Subsamples, cells_by_name, per_index
from mcpure.statistics.counts import Counts, OffPolicyStatistics
from mcpure.statistics.estimates import moments_for
from mcpure.statistics.moments import MOMENTS, or_identity
from mcpure.tabular import graph
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import Index
from mcpure.tabular.policy import pair_probabilities, raise_fault
from mcpure.tabular.returns import first_visits, in_sequence
from mcpure.tabular.source import Source, numbered

MOST_TIMED_CELLS = 2 * 10**8
"""The limit on time limit × (states + pairs)."""


class Counted(NamedTuple):
    counts: Counts
    subsamples: Subsamples

    @property
    def episodes(self) -> int:
        return int(self.counts.starts.sum())


@frozen(eq=False)
class Counting(Fold[Counter, Counted]):
    """With a target, it also notes its probabilities, and deals the episodes into subsamples."""

    target: AnyPolicy | None = None
    _probabilities: Callable[[Index], Floats] = field(init=False)

    @_probabilities.default
    def _ask_the_target(self) -> Callable[[Index], Floats]:
        if self.target is None:
            return lambda index: np.zeros(len(index.state_of))
        return per_index(partial(pair_probabilities, self.target))

    def init(self, earlier: Counted | None = None) -> Counter:
        return Counter(subsamples=self.target is not None)

    def step(self, accumulator: Counter, batch: Batch) -> Counter:
        accumulator.add(batch, self._probabilities(batch.index))
        return accumulator

    def result(self, accumulator: Counter) -> Counted:
        if accumulator.stepless:
            raise ValueError("an episode has no step, so a model cannot say where it started")
        return Counted(*accumulator.with_subsamples())


class Fitted(NamedTuple):
    statistics: OffPolicyStatistics
    bounds: Bounds
    """Those given, unless the values broke them."""
    episode_return: Floats
    """From all the episodes, and then without each subsample."""


class Fitting(Fold[Counter, Fitted]):
    """Under a time limit, its result reads the episodes of `source` once more."""

    def __init__(
        self, target: AnyPolicy, gamma: float, time_limit: float | None, bounds: Bounds,
        source: Source,
    ) -> None:  # fmt: skip
        self._counting, self._target, self._gamma = Counting(target), target, gamma
        self._time_limit, self._bounds, self._source = time_limit, bounds, source

    def init(self, earlier: Fitted | None = None) -> Counter:
        return self._counting.init()

    def step(self, accumulator: Counter, batch: Batch) -> Counter:
        return self._counting.step(accumulator, batch)

    def result(self, accumulator: Counter) -> Fitted:
        counted = self._counting.result(accumulator)
        counts, none = counted.counts, np.zeros((1, 1), MOMENTS)
        statistics = OffPolicyStatistics(counts.index, none, none[:, :0], counts=counts)
        if not counted.episodes:
            return Fitted(statistics, self._bounds, np.full(1 + SUBSAMPLES, np.nan))
        if not getattr(self._target, "learned_from", None):  # That one is bound to lack states.
            _expect_answers(counts, self._target)
        limit = counts.time_limit(self._time_limit)
        arrivals = _arrivals(self._source, counted, limit) if limit else None
        may_be_limited = limit is None and self._time_limit is None
        values = fit(
            counts, counted.subsamples, self._gamma, limit, arrivals, may_be_limited, self._bounds
        )
        bounds = values.trusted(self._bounds)
        statistics = evolve(
            statistics, moments=moments_for(values.summary(bounds)), episodes=counted.episodes,
            timed_out=counts.timed_out, untried=values.untried.mean.clip(0, 1),
            if_limited=values.if_limited.max(axis=0),
        )  # fmt: skip
        return Fitted(statistics, bounds, values.estimate.columns[0].copy())


def _expect_answers(counts: Counts, target: AnyPolicy) -> None:
    """The target need only have an action where it would go."""
    if np.isnan(counts.target).any():
        state_of, taken = counts.index.state_of.astype(np.int64), counts.target[counts.pair] > 0
        edges = state_of[counts.pair[taken]], np.maximum(counts.next_state[taken], -1)
        faults = graph.reached(counts.starts > 0, *edges)[state_of] & np.isnan(counts.target)
        if faults.any():
            raise_fault(target, counts.index, state_of[faults.argmax()])


def step_numbers(batch: Batch) -> Ints:
    """For a batch whose episodes come one after another: each step's place in its own."""
    _number_steps(batch.episode, step := np.zeros(len(batch.episode), np.int64))
    return step


@kernel
def _number_steps(episode: Codes, step: Ints) -> None:
    number = 0
    for t in range(1, len(episode)):
        step[t] = number = (number + 1) * (episode[t] == episode[t - 1])


@kernel
def _count_arrivals(
    arrivals: Codes, cell: Ints, cell_of: Codes, transition: Codes, step: Ints, visits: Codes | None
) -> None:
    count = len(step)
    if visits is not None:
        count = len(visits)
    for i in range(count):
        t = or_identity(visits, i)
        arrivals[min(step[t], len(arrivals) - 1), cell[cell_of[transition[t]]]] += 1


def _arrivals(source: Source, counted: Counted, time_limit: int) -> Codes:
    """By step and cell: the first visits. Those after the limit count as at its last step."""
    index = counted.counts.index
    if time_limit * cells_in(index) > MOST_TIMED_CELLS:
        raise ValueError(
            f"{cells_in(index):,} states and pairs over {time_limit:,} steps are too many for the "
            f"fitted estimator, whose limit on their product is {MOST_TIMED_CELLS:,}. Use fewer "
            "states, or time_limit=math.inf with a gamma below 1"
        )
    arrivals = np.zeros((time_limit, cells_in(index) + 1), np.uint32)  # The last takes strangers.
    find = cells_by_name(index)
    last_seen = per_index(lambda other: np.full(cells_in(other), -1))
    for batch in numbered(source.batches()):
        if batch.first + batch.episodes > counted.episodes:
            batch = batch.sliced(0, counted.episodes - batch.first)
        batch, _ = in_sequence(batch)
        step, edge, transitions = (
            step_numbers(batch),
            1 + len(batch.index.states),
            batch.transitions,
        )
        for cells, cell_of in (
            (slice(1, edge), transitions.state),
            (slice(edge, None), transitions.pair),
        ):
            visits = first_visits(batch, cell_of, last_seen(batch.index)[cells])
            _count_arrivals(
                arrivals, find(batch.index)[cells], cell_of, batch.transition, step, visits
            )
        if batch.first + batch.episodes == counted.episodes:
            break
    return arrivals[:, :-1]
