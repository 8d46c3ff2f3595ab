"""The ratios of a target policy to the behaviour, for whatever states the episodes hold."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from attrs import define

from mcpure.algorithms.fold import AveragingFold
from mcpure.algorithms.importance_sampling import Reweighted, layers_for
from mcpure.core.checks import brief
from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Flags, Floats
from mcpure.statistics.accumulator import Accumulator
from mcpure.tabular.batch import Batch, Transitions
from mcpure.tabular.index import Index
from mcpure.tabular.policy import TabularPolicy, answer, pair_probabilities, raise_fault

_LEAST_PROBABILITY = 1e-200


class _Aim(NamedTuple):
    """The target on one index."""

    names: Index
    chance: Floats
    """By pair, as `consult` gives it."""
    q_hat: Floats
    v_hat: Floats


@define(eq=False)
class Correction(AveragingFold):
    """The rule for batches that each bring their own kinds of step."""

    target: AnyPolicy
    estimator: str
    gamma: float
    guess: Mapping[Any, float]
    _last: _Aim | None = None

    @property
    def layers(self) -> int:
        return layers_for(self.estimator)

    def step(self, accumulator: Accumulator, batch: Batch) -> Accumulator:
        kinds, index, aim = batch.transitions, batch.index, self._last
        for k in np.flatnonzero(~(kinds.probability >= _LEAST_PROBABILITY))[:1]:
            state, action = index.pair(kinds.pair[k])
            raise ValueError(
                f"action {brief(action)} in state {brief(state)} comes with no usable probability. "
                "Off-policy estimates need the behaviour's probability of every action: give it as "
                "the fourth item of each step, or in a log's `probability` column"
            )
        if aim is None or aim.names is not index:
            self._last = aim = self._aim(index, pair_probabilities(self.target, index))
        occurs = np.ones(len(kinds.pair), np.bool_)
        return self._for_kinds(aim, kinds, occurs).step(accumulator, batch)

    def on_table(
        self, behaviour: TabularPolicy, target: TabularPolicy, kinds: Transitions
    ) -> Reweighted:
        """The rule for all the batches from one table."""
        table, chance = behaviour.table, np.empty(len(behaviour.table.index.state_of))
        answered = (table.per_row(target.probability) > 0)[table.row_of]
        chance[table.pair_of] = np.where(answered, target.probability, np.nan)
        taken = np.isfinite(behaviour.distance)[table.row_of] & (behaviour.probability > 0)
        return self._for_kinds(self._aim(table.index, chance), kinds, taken[table.choice_of])

    def _aim(self, index: Index, chance: Floats) -> _Aim:
        q_hat, v_hat = np.zeros(len(chance)), np.zeros(len(index.states))
        if self.guess:
            q_hat[:] = [self.guess.get(pair, 0.0) for pair in index.pairs()]
            v_hat[:] = np.bincount(index.state_of, np.nan_to_num(chance) * q_hat, len(v_hat))
            # The target may take actions that these episodes do not show.
            for state in np.flatnonzero(np.bincount(index.state_of, chance) < 1 - 1e-13).tolist():
                given, name = answer(self.target, index, state), index.states[state]
                v_hat[state] = sum(p * self.guess.get((name, a), 0.0) for a, p in given.items())
        return _Aim(index, chance, q_hat, v_hat)

    def _for_kinds(self, aim: _Aim, kinds: Transitions, occurs: Flags) -> Reweighted:
        index, target = aim.names, aim.chance
        pair, chance, size = kinds.pair[occurs], kinds.probability[occurs], len(index.states)
        if np.isnan(target).any():
            for number in pair[np.isnan(target[pair])][:1]:
                raise_fault(self.target, index, index.state_of[number])
        # The behaviour is known never to do anything else where what it did accounts for all of
        # its probability: in a single step, or over all the actions seen.
        least = np.full(len(target), np.inf)
        np.minimum.at(least, pair, chance)
        seen = np.isfinite(least)
        accounted = np.bincount(index.state_of[seen], least[seen], size) > 1 - 1e-9
        covered = np.bincount(index.state_of[seen], target[seen], size) > 1 - 1e-9
        for number in pair[(chance == 1) & (target[pair] < 1 - 1e-9)][:1]:
            raise self._uncovered(index, index.state_of[number], [number])
        for state in np.flatnonzero(accounted & ~covered)[:1]:
            raise self._uncovered(index, state, np.flatnonzero(seen & (index.state_of == state)))
        ratio = np.divide(
            target[kinds.pair], kinds.probability, out=np.zeros(len(occurs)), where=occurs
        )
        guesses = aim.q_hat[kinds.pair], aim.v_hat[kinds.state]
        return Reweighted(self.gamma, self.estimator, ratio, *guesses)

    def _uncovered(self, index: Index, state: int, taken: Iterable[int]) -> ValueError:
        actions = {index.pair(pair)[1] for pair in taken}
        action = next(each for each in answer(self.target, index, state) if each not in actions)
        return ValueError(
            f"the behaviour never takes action {brief(action)} in state "
            f"{brief(index.states[state])}, but the target does, so these episodes cannot say what "
            "the target is worth. Play a softer behaviour, such as mc.uniform"
        )
