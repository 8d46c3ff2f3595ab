"""The best policy, exactly: policy iteration, or backward induction under a time limit."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
from attrs import frozen

from mcpure.core import checks
from mcpure.core.policy import Policy, TimedPolicy
from mcpure.core.record import Flags, Floats, Ints, array_field, sealed
from mcpure.exact.evaluation import Values
from mcpure.exact.lookahead import TIE as TIE
from mcpure.exact.lookahead import Lookahead, optimal_pairs
from mcpure.exact.policy_iteration import expect_no_hidden_gain, policy_iteration
from mcpure.tabular.argmax import argmax_by_group
from mcpure.tabular.policy import by_step
from mcpure.tabular.table import Table, memoised
from mcpure.tabular.tabulate import AnyModel, tabulate

MOST_TIMED_VALUES = 200_000_000


@frozen(repr=False, slots=False, kw_only=True)
class Solution(Values):
    """The values of an optimal policy. Under a time limit, that may be a `TimedPolicy`."""

    optimum: Floats = array_field(np.float64)
    """By step and row: the best value from there on. One step, if there is no time limit."""
    sizes: Floats = array_field(np.float64)
    """The same, if every reward on the way counted as positive."""
    pairs: Ints = array_field(np.int64)
    """By step and state: the pair taken, or −1. One step, if it is the same at all."""

    def _guess(self) -> Floats | None:
        return None if self.table.time_limit else np.nan_to_num(self.optimum[0], neginf=0)

    @cached_property
    def _lookahead(self) -> Lookahead:
        return Lookahead.of(self.table, self.gamma)

    def shortfalls(self, step: int = 0) -> Floats:
        """By choice: how much less than the best it is worth."""
        later = step + 1 if self.table.time_limit else 0
        return self._lookahead.compare(self.optimum[later], self.sizes[later]).shortfalls

    @cached_property
    def policy(self) -> Policy | TimedPolicy:
        pairs = list(self.table.index.pairs())

        def policy(row: Ints) -> Policy:
            entries = dict(map(pairs.__getitem__, row[row >= 0].tolist()))
            return Policy(entries, learned_from=self.table.fitted_to)

        steps = [policy(self.pairs[0])]
        for before, row in pairwise(self.pairs):
            steps.append(steps[-1] if (before == row).all() else policy(row))
        return steps[0] if len(steps) == 1 else TimedPolicy(steps)

    @cached_property
    def best(self) -> Mapping[Hashable, tuple[Hashable, ...]]:
        """By state: all the optimal actions, with all the time there is."""
        return Policy(actions_among(self.table, optimal_pairs(self.table, self.shortfalls())))


def actions_among(table: Table, pairs: Flags) -> dict[Hashable, tuple[Hashable, ...]]:
    """By state: its actions among the flagged pairs."""
    actions: dict[Hashable, tuple[Hashable, ...]] = {}
    for state, action in compress(table.index.pairs(), pairs.tolist()):
        actions[state] = (*actions.get(state, ()), action)
    return actions


def shortfall(worth: float, best: float) -> float:
    """How far `worth` is below `best`; zero if they tie."""
    return 0.0 if abs(best - worth) <= TIE * abs(best) else best - worth


def _untimed(table: Table, gamma: float) -> tuple[Floats, Floats, Ints]:
    lookahead = Lookahead.of(table, gamma)
    v, sizes, chosen = policy_iteration(lookahead)
    shortfalls = lookahead.compare(v, sizes).shortfalls
    expect_no_hidden_gain(table, gamma, v, shortfalls == 0, chosen)
    optimal = optimal_pairs(table, shortfalls)
    votes = np.bincount(table.pair_of[chosen], np.isfinite(v), len(optimal))
    pairs = argmax_by_group(np.where(optimal, votes, np.nan), table.index.first_pair)
    pairs = np.where(np.bincount(table.observation, np.isfinite(v)) > 0, pairs, -1)
    return v[None], sizes[None], pairs[None]


def _timed(table: Table, gamma: float, steps: int) -> tuple[Floats, Floats, Ints]:
    if steps * len(table.row_of) > MOST_TIMED_VALUES:
        raise ValueError(
            f"solving for {steps:,} steps of {len(table.row_of):,} choices is past the limit of "
            f"{MOST_TIMED_VALUES:,} values; lift or shorten the time limit"
        )
    optimum, sizes = np.zeros((2, steps + 1, table.rows))
    optimal = np.empty((steps, len(table.index.state_of)), np.bool_)
    lookahead = Lookahead.of(table, gamma)
    for step in reversed(range(steps)):
        later = optimum[step + 1], sizes[step + 1]
        optimum[step], sizes[step], shortfalls = lookahead.compare(*later)
        optimal[step] = optimal_pairs(table, shortfalls)
    # Prefer what is optimal most often, so that the policy changes with time only where it must.
    votes, first = optimal.sum(axis=0), table.index.first_pair
    pairs = np.array([argmax_by_group(np.where(flags, votes, np.nan), first) for flags in optimal])
    pairs = pairs[:1] if (pairs == pairs[0]).all() else pairs
    # Sealing copies, so it is done while little else is held.
    return sealed(optimum, np.float64), sealed(sizes, np.float64), sealed(pairs, np.int64)


@memoised
def _solution(table: Table, gamma: float) -> Solution:
    limit = table.time_limit
    optimum, sizes, pairs = _timed(table, gamma, limit) if limit else _untimed(table, gamma)
    state = table.observation[table.row_of]
    best = by_step(table, ((row[state] == table.pair_of).astype(float) for row in pairs))
    name = "the optimal policy"
    return Solution(best, best, gamma, policy_name=name, optimum=optimum, sizes=sizes, pairs=pairs)


def solve(environment: AnyModel, gamma: float = 1.0) -> Solution:
    """An optimal policy and its values. At γ = 1 it is the best of the policies that end.

    >>> from mcpure import END, Model
    >>> bandit = Model("s", ["a", "b"], lambda s, a: {(int(a == "b"), END): 1})
    >>> solve(bandit).policy["s"]
    'b'
    """
    return _solution(tabulate(environment).rolled, checks.as_gamma(gamma))
