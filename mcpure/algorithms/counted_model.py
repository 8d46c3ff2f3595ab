"""A policy's values on the model counted from episodes (certainty equivalence, section 6.3).

    Q(s, a) = r̂(s, a) + γ Σ P̂(s′ | s, a) V(s′)        V(s) = Σ π(a | s) Q(s, a)

Arrays have a column for the model itself, and may have more for models close to it. Those are
evaluated to first order, so that all of them share one system of equations.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen
from scipy import sparse

from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.statistics.cells import cells_in
from mcpure.statistics.counts import ENDED, UNSEEN, Counts
from mcpure.tabular import graph
from mcpure.tabular.fixed_point import Solver


class _Equations(NamedTuple):
    first_transition: Ints
    next_cell: Ints
    probability: Floats
    reward: Floats
    state_of: Codes
    policy: Floats
    gamma: float


@kernel
def _back_up(model: _Equations, later: Floats, values: Floats) -> None:
    """Fill in Q from the `later` values, and add it to V. Both arrays are by cell."""
    columns, pairs_from = values.shape[1], len(values) - len(model.policy)
    for pair in range(len(model.policy)):
        q, v = values[pairs_from + pair], values[1 + model.state_of[pair]]
        for k in range(columns):
            q[k] = model.reward[pair, k]
        for i in range(model.first_transition[pair], model.first_transition[pair + 1]):
            if model.next_cell[i] >= 0:
                p, after = model.probability[i], later[model.next_cell[i]]
                p0, after0 = model.gamma * p[0], after[0]
                for k in range(columns):
                    q[k] += model.gamma * p[k] * after0 + p0 * (after[k] - after0)
        for k in range(columns):
            v[k] += model.policy[pair] * q[k]


@frozen(eq=False)
class CountedModel:
    counts: Counts
    probability: Floats
    """By transition and column."""
    reward: Floats
    """By pair and column."""
    tries: Floats
    """By pair."""
    gamma: float
    time_limit: int | None

    def unpaid(self) -> CountedModel:
        return evolve(self, reward=np.zeros_like(self.reward))

    def alone(self) -> CountedModel:
        """Without the models close to it."""
        first = self.probability[:, :1].copy(), self.reward[:, :1].copy()
        return evolve(self, probability=first[0], reward=first[1])

    def known(self) -> Floats:
        """By pair: the target's probability, where the model knows what follows."""
        policy: Floats = np.nan_to_num(self.counts.target) * (self.tries > 0)
        return np.where(self._trapped(policy), 0.0, policy)

    def completed(self) -> Floats:
        """The target among the actions that were tried, and failing those the behaviour."""
        logged = self._rescaled(self.tries)
        policy = self._rescaled(np.nan_to_num(self.counts.target) * (self.tries > 0))
        silent = (self.counts.per_state(policy) == 0)[self.counts.index.state_of]
        policy = np.where(silent, logged, policy)
        policy = np.where(self._trapped(policy), logged, policy)
        return np.where(self._trapped(policy), 0.0, policy)

    def _rescaled(self, weights: Floats) -> Floats:
        total = self.counts.per_state(weights)[self.counts.index.state_of]
        return weights / np.where(total > 0, total, 1)

    def _trapped(self, policy: Floats) -> Flags:
        """By pair: whether no episode from its state ends, so that there is no value."""
        if self.gamma < 1 or self.time_limit:
            return np.zeros(len(policy), np.bool_)
        counts, state_of = self.counts, self.counts.index.state_of
        taken = (policy[counts.pair] > 0) & (self.probability[:, 0] > 0)
        edges = state_of[counts.pair[taken]], counts.next_state[taken]
        trapped: Flags = endless(counts.rest(policy) > 0, *edges)[state_of]
        return trapped

    def values(self, policy: Floats, unknown: float = 0.0) -> Iterator[Floats]:
        """By cell and column: with 1, 2 and so on steps left or, with no time limit, just once.

        Whatever the model does not know is worth `unknown`: that which `policy` leaves of its
        probability, and the state after a pair that only ever timed out.
        """
        counts, states = self.counts, slice(1, 1 + len(self.counts.index.states))
        next_cell = np.where(counts.next_state == UNSEEN, 0, counts.next_state + 1)
        next_cell[counts.next_state == ENDED] = -1
        equations = _Equations(
            counts.first_transition, next_cell, self.probability, self.reward,
            counts.index.state_of, policy, self.gamma,
        )  # fmt: skip
        left_over = unknown * counts.rest(policy)[:, None]

        def back_up(later: Floats) -> Floats:
            values = np.empty_like(later)
            values[0], values[states] = unknown, left_over  # Cell 0 stands for the unseen state.
            _back_up(equations, later, values)
            return values

        values = np.zeros((cells_in(counts.index), self.reward.shape[1]))
        if self.time_limit:
            for _ in range(self.time_limit):
                yield (values := back_up(values))
            return
        solver, values[0] = Solver(self._chain(policy)), unknown
        values[states] = solver.solve(back_up(values)[states, 0].copy())[:, None]
        backed_up = back_up(values)[states]
        for k in range(1, values.shape[1]):  # An error needs but a few digits.
            values[states, k] += solver.solve(backed_up[:, k] - backed_up[:, 0], digits=5)
        yield back_up(values)

    def values_at_the_start(self, policy: Floats, unknown: float = 0.0) -> Floats:
        return deque(self.values(policy, unknown), maxlen=1)[0]

    def _chain(self, policy: Floats) -> Any:
        """γ × the probability of going from each state to each."""
        counts, size = self.counts, len(self.counts.index.states)
        weight = self.gamma * policy[counts.pair] * self.probability[:, 0]
        on = (counts.next_state >= 0) & (weight > 0)
        places = counts.index.state_of[counts.pair[on]], counts.next_state[on]
        return sparse.csr_matrix((weight[on], places), shape=(size, size))


def endless(leaves: Flags, here: Any, there: Ints) -> Flags:
    """The states from which no path of edges ends, or comes to a state that `leaves`."""
    last, *reverse = graph.backward(len(leaves), here.astype(np.int64), np.maximum(there, -1))
    return ~graph.reached(last | leaves, *reverse)


def estimates_from(counts: Counts, count: Floats, rewards: Floats) -> tuple[Floats, Floats]:
    """P̂ and r̂, given how often each transition occurred, and the sum of each pair's rewards."""
    return counts.probabilities(count), rewards / np.maximum(counts.per_pair(count), 1)
