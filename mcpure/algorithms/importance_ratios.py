"""The ratios ρ = π(a|s) / b(a|s) of a batch's transitions, or why there can be none."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple, Protocol

import numpy as np
from attrs import define, frozen

from mcpure.algorithms.importance_sampling import Guess
from mcpure.core.checks import brief
from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Flags, Floats, Record, array_field
from mcpure.tabular.batch import Batch, Transitions
from mcpure.tabular.index import Index
from mcpure.tabular.policy import TabularPolicy, answer, pair_probabilities, raise_fault

_LEAST_PROBABILITY = 1e-200

Guesses = Mapping[tuple[Hashable, Hashable], float]


class ImportanceRatios(NamedTuple):
    """What importance sampling needs beside a batch."""

    ratio: Floats
    """By transition."""
    guess: Guess
    target: Floats
    """By pair: π."""


class RatiosOf(Protocol):
    def __call__(self, batch: Batch) -> ImportanceRatios: ...


class _Target(NamedTuple):
    """By pair: π, which is NaN in a state where it has no answer; q̂; and its state's v̂."""

    probability: Floats
    q: Floats
    v: Floats


@define(eq=False)
class LoggedRatios:
    """For batches that bring their own probabilities."""

    target: AnyPolicy
    guesses: Guesses
    _last: tuple[Index, _Target] | None = None

    def __call__(self, batch: Batch) -> ImportanceRatios:
        transitions, index, last = batch.transitions, batch.index, self._last
        if last is None or last[0] is not index:
            probability = pair_probabilities(self.target, index)
            self._last = last = index, _with_guesses(self.target, index, probability, self.guesses)
        target, occurs = last[1], np.zeros(len(transitions.pair), np.bool_)
        occurs[batch.transition] = True
        ratio = _ratios(self.target, index, target.probability, transitions, occurs)
        guess = Guess(transitions.pair.take(batch.transition), target.q, target.v)
        return ImportanceRatios(ratio, guess, target.probability)


@frozen(eq=False)
class TableRatios(Record):
    """For the batches of one table. It holds only arrays, so that it travels to any worker."""

    ratio: Floats = array_field(np.float64)
    q: Floats = array_field(np.float64)
    v: Floats = array_field(np.float64)
    target: Floats = array_field(np.float64)

    @staticmethod
    def of(
        policy: AnyPolicy, target: TabularPolicy, behaviour: TabularPolicy,
        transitions: Transitions, guesses: Guesses,
    ) -> "TableRatios":  # fmt: skip
        table, probability = target.table, np.empty(len(target.table.index.state_of))
        answered = (table.per_row(target.probability) > 0)[table.row_of]
        probability[table.pair_of] = np.where(answered, target.probability, np.nan)
        taken = np.isfinite(behaviour.distance)[table.row_of] & (behaviour.probability > 0)
        ratio = _ratios(policy, table.index, probability, transitions, taken[table.choice_of])
        _, q, v = _with_guesses(policy, table.index, probability, guesses)
        return TableRatios(ratio, q[transitions.pair], v[transitions.pair], probability)

    def __call__(self, batch: Batch) -> ImportanceRatios:
        return ImportanceRatios(self.ratio, Guess(batch.transition, self.q, self.v), self.target)


def _with_guesses(policy: AnyPolicy, index: Index, target: Floats, guesses: Guesses) -> _Target:
    q, v = np.zeros(len(target)), np.zeros(len(index.states))
    if guesses:
        q[:] = [guesses.get(pair, 0.0) for pair in index.pairs()]
        v[:] = np.bincount(index.state_of, np.nan_to_num(target) * q, len(v))
        # The target may take actions that these episodes do not show.
        for state in np.flatnonzero(np.bincount(index.state_of, target) < 1 - 1e-13).tolist():
            given, name = answer(policy, index, state), index.states[state]
            v[state] = sum(p * guesses.get((name, a), 0.0) for a, p in given.items())
    return _Target(target, q, v[index.state_of])


def _ratios(
    policy: AnyPolicy, index: Index, target: Floats, transitions: Transitions, occurs: Flags
) -> Floats:
    pair, behaviour = transitions.pair, transitions.probability
    if not occurs.all():
        pair, behaviour = pair[occurs], behaviour[occurs]
    if not behaviour.min(initial=1) >= _LEAST_PROBABILITY:
        state, action = index.pair(pair[np.argmin(behaviour >= _LEAST_PROBABILITY)])
        raise ValueError(
            f"action {brief(action)} in state {brief(state)} comes with no usable probability. "
            "Importance sampling needs the behaviour's probability of every action: give it as "
            "the fourth item of each step, or in a log's `probability` column. The estimator "
            '"fitted" needs none'
        )
    if np.isnan(target).any() and (faults := np.isnan(target[pair])).any():
        raise_fault(policy, index, index.state_of[pair[faults.argmax()]])
    _expect_coverage(policy, index, target, pair, behaviour)
    return np.divide(
        target[transitions.pair], transitions.probability, out=np.zeros(len(occurs)), where=occurs
    )


def _expect_coverage(
    policy: AnyPolicy, index: Index, target: Floats, pair: np.ndarray, behaviour: Floats
) -> None:
    """The behaviour is known never to do anything else where what it did accounts for all of its
    probability: in a single step, or over all the actions seen.
    """
    least, size = np.full(len(target), np.inf), len(index.states)
    np.minimum.at(least, pair, behaviour)
    seen = np.isfinite(least)
    accounted = np.bincount(index.state_of[seen], least[seen], size)
    covered = np.bincount(index.state_of[seen], target[seen], size) > 1 - 1e-9
    certain = pair[behaviour == 1]
    if len(certain := certain[target[certain] < 1 - 1e-9]):
        state = int(index.state_of[certain[0]])
        raise _uncovered(policy, index, state, certain[:1], accounted[state])
    if (uncovered := (accounted > 1 - 1e-9) & ~covered).any():
        state = int(uncovered.argmax())
        taken = np.flatnonzero(seen & (index.state_of == state))
        raise _uncovered(policy, index, state, taken, accounted[state])


def _uncovered(
    policy: AnyPolicy, index: Index, state: int, taken: Iterable[int], accounted: float
) -> ValueError:
    name = brief(index.states[state])
    if accounted > 1.01:
        return ValueError(
            f"the probabilities logged for the actions in state {name} sum to {accounted:.3g}, so "
            'they are not one behaviour\'s. Mend them, or use the estimator "fitted", which needs '
            "none"
        )
    actions = {index.pair(pair)[1] for pair in taken}
    action = next(each for each in answer(policy, index, state) if each not in actions)
    return ValueError(
        f"the behaviour never takes action {brief(action)} in state {name}, but the target does, "
        "so these episodes cannot say what the target is worth. Play a softer behaviour, such as "
        "mc.uniform"
    )
