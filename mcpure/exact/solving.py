"""The best policy, exactly: policy iteration, or backward induction under a time limit."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cached_property, partial

import numpy as np
from attrs import frozen

from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.environment import EndlessEpisodeError, Environment
from mcpure.core.policy import Policy, TimedPolicy
from mcpure.core.record import Codes, Flags, Floats, Ints, array_field
from mcpure.exact.evaluation import Values
from mcpure.tabular.fixed_point import NEGLIGIBLE, unsigned
from mcpure.exact.linear import backup_for
from mcpure.jit.compiling import kernel
from mcpure.tabular import graph
from mcpure.tabular.argmax import argmax_by_group
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.table import Table, memoised
from mcpure.tabular.tabulate import tabulate

TIE = 1e-11
"""Actions count as equally good within this share of the terms that make up their values."""

MOST_TIMED_VALUES = 200_000_000
_SWEEPS = 8


@frozen(repr=False, slots=False, kw_only=True)
class Solution(Values):
    """The values of an optimal policy. Under a time limit, that may be a `TimedPolicy`."""

    table: Table
    optimum: Floats = array_field(np.float64)
    """By step and row: the best value from there on. One step, if there is no time limit."""
    sizes: Floats = array_field(np.float64)
    """The same, if every reward on the way counted as positive."""
    pairs: Ints = array_field(np.int64)
    """By step and state: the pair taken, or −1. One step, if it is the same at all."""

    def _guess(self) -> Floats | None:
        return None if self.table.time_limit else np.nan_to_num(self.optimum[0], neginf=0)

    def shortfalls(self, step: int = 0) -> Floats:
        """By choice: how much less than the best it is worth."""
        later = step + 1 if self.table.time_limit else 0
        return _look_ahead(self.table, self.gamma, self.optimum[later], self.sizes[later])[2]

    @cached_property
    def policy(self) -> Policy | TimedPolicy:
        index, policy = self.table.index, partial(Policy, learned_from=self.table.fitted_to)
        steps = [policy(dict(map(index.pair, row[row >= 0].tolist()))) for row in self.pairs]
        return steps[0] if len(steps) == 1 else TimedPolicy(steps)

    @cached_property
    def best(self) -> Mapping[Hashable, tuple[Hashable, ...]]:
        """By state: all the optimal actions, with all the time there is."""
        best: dict[Hashable, tuple[Hashable, ...]] = {}
        for pair in np.flatnonzero(_optimal_pairs(self.table, self.shortfalls())).tolist():
            state, action = self.table.index.pair(pair)
            best[state] = (*best.get(state, ()), action)
        return Policy(best)


def shortfall(worth: float, best: float) -> float:
    """How far `worth` is below `best`; zero if they tie."""
    return 0.0 if abs(best - worth) <= TIE * abs(best) else best - worth


def _highest(table: Table, by_choice: Floats) -> Floats:
    highest: Floats = np.maximum.reduceat(by_choice, table.first_choice[:-1])
    return highest


def _look_ahead(
    table: Table, gamma: float, v: Floats, sizes: Floats
) -> tuple[Floats, Floats, Floats]:
    """From the next step's: each row's best value and its size, and each choice's shortfall."""
    backup = backup_for(table)
    q, terms = backup.q(v, gamma), backup.absolute.q(sizes, gamma)
    optimum = _highest(table, q)
    best = optimum[table.row_of]
    size = _highest(table, terms * (q == best))
    # Rounding goes by the size of each choice's own terms, so one huge penalty blurs nothing else.
    noise = TIE * terms + TIE * size[table.row_of]
    with np.errstate(invalid="ignore"):
        return optimum, size, np.where(best - q > noise, best - q, 0.0)


def _optimal_pairs(table: Table, shortfalls: Floats) -> Flags:
    """The pairs that are best in every row of their state, or a refusal if a state has none."""
    optimal: Flags = np.bincount(table.pair_of, shortfalls > 0) == 0
    for state in np.flatnonzero(np.bincount(table.index.state_of, optimal) == 0)[:1]:
        raise ValueError(
            f"states that look like {brief(table.index.states[state])} need different actions, so "
            "no policy on what the agent observes is best in all of them; let it observe more"
        )
    return optimal


@kernel
def _sweep(
    first_choice: Ints, reward: Floats, first: Codes, column: Codes, weight: Floats, order: Ints,
    gamma: float, margin: Floats, v: Floats, chosen: Ints,
) -> bool:  # fmt: skip
    """Improve rows in place, so that news crosses the table in one pass; say if a choice changed.

    Only a strict gain changes a choice, which keeps a policy that ends from coming to loop.
    """
    changed = False
    for row in order:
        value, best = v[row], chosen[row]
        for choice in range(np.uint64(first_choice[row]), np.uint64(first_choice[row + 1])):
            later = 0.0
            for j in range(first[choice], first[choice + np.uint64(1)]):
                later += weight[j] * v[column[j]]
            q = reward[choice] + gamma * later
            if q > value + margin[row]:
                value, best = q, np.int64(choice)
        changed |= best != chosen[row]
        v[row], chosen[row] = value, best
    return changed


def _heading_for_the_end(table: Table, gamma: float) -> tuple[Ints, Floats]:
    """A policy that surely ends wherever one can, and each row's fewest steps to do so."""
    safe = np.ones(len(table.row_of), np.bool_)
    while True:
        steps = graph.distances(*graph.backward(table.rows, *table.edges(safe)))
        after = np.append(steps, -1)[table.successor]
        still = safe & (table.per_choice(np.isinf(after)) == 0)
        if gamma < 1 or (still == safe).all():
            break
        safe = still
    nearer = after < steps[table.row_of[table.choice_of]]
    progress = table.per_choice(nearer)
    return argmax_by_group(progress * safe, table.first_choice), steps


def _taking(table: Table, chosen: Ints) -> Floats:
    return np.bincount(chosen, minlength=len(table.row_of)).astype(float)


def _sizes(table: Table, chance: Floats, gamma: float, defined: Flags, v: Floats) -> Floats:
    """By row: what the policy would be worth if every reward counted as positive."""
    rewards = table.reward[(chance > 0)[table.choice_of]]
    sizes = np.abs(v)
    if rewards.min() < 0 < rewards.max():
        sizes = backup_for(table).absolute.values(chance, gamma, defined, sizes, digits=4)
    floor: float = NEGLIGIBLE / TIE * np.abs(rewards).max()
    return sizes + floor


def _policy_iteration(table: Table, gamma: float) -> tuple[Floats, Floats, Ints]:
    """It first goes by the rounding of the largest value, and at the last by each row's own."""
    backup, (chosen, steps) = backup_for(table), _heading_for_the_end(table, gamma)
    defined = np.isfinite(steps) | (gamma < 1)
    for row in np.flatnonzero(~defined & (table.initial > 0))[:1]:
        raise EndlessEpisodeError(
            f"no policy is sure to end an episode from state {brief(table.state(row))}, "
            "so there is no return at gamma=1"
        )
    # Nearest the end first, then farthest from the start first: rewards may lie either way.
    orders = np.argsort(steps, kind="stable")[: defined.sum()], np.flatnonzero(defined)[::-1].copy()
    sweep = partial(_sweep, table.first_choice, backup.reward, *unsigned(backup.leads))
    guess, sweeps = None, _SWEEPS if table.rows < 1000 else 8 * _SWEEPS
    finely = False
    while True:
        chance = _taking(table, chosen)
        if gamma == 1 and table.repeats:
            for row in np.flatnonzero(TabularPolicy(table, chance).endless & defined)[:1]:
                raise EndlessEpisodeError(
                    f"a policy can earn without limit by never ending, from state "
                    f"{brief(table.state(row))}; use a gamma below 1, or a time limit"
                )
        guess = backup.values(chance, gamma, defined, guess, row_by_row=finely)
        if finely:
            margin = TIE * (sizes := _sizes(table, chance, gamma, defined, guess))
        else:
            noise = np.abs(backup.q(guess, gamma)[chosen] - guess)[defined].max()
            margin = np.full(table.rows, max(4 * noise, TIE / 100 * np.abs(guess).max()))
        v = np.where(defined, guess, -np.inf)
        if not sweep(orders[0], gamma, margin, better := v.copy(), chosen):
            if finely:
                return v, sizes, chosen
            finely = True
            continue
        for turn in range(1, sweeps):
            if not sweep(orders[turn % 2], gamma, margin, better, chosen):
                break
        else:
            sweeps *= 2
        guess = np.where(defined, better, 0)


def _untimed(table: Table, gamma: float) -> tuple[Floats, Floats, Ints]:
    v, sizes, chosen = _policy_iteration(table, gamma)
    optimal = _optimal_pairs(table, _look_ahead(table, gamma, v, sizes)[2])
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
    for step in reversed(range(steps)):
        later = optimum[step + 1], sizes[step + 1]
        optimum[step], sizes[step], shortfalls = _look_ahead(table, gamma, *later)
        optimal[step] = _optimal_pairs(table, shortfalls)
    # Prefer what is optimal most often, so that the policy changes with time only where it must.
    votes, first = optimal.sum(axis=0), table.index.first_pair
    pairs = np.array([argmax_by_group(np.where(flags, votes, np.nan), first) for flags in optimal])
    return optimum, sizes, pairs[:1] if (pairs == pairs[0]).all() else pairs


@memoised
def _solution(table: Table, gamma: float) -> Solution:
    limit = table.time_limit
    optimum, sizes, pairs = _timed(table, gamma, limit) if limit else _untimed(table, gamma)
    chance = pairs[:, table.observation[table.row_of]] == table.pair_of
    best = TabularPolicy(table if len(pairs) == 1 else table.unrolled(), chance.ravel())
    if gamma == 1:
        best.expect_an_end()
    return Solution(best, best, gamma, table=table, optimum=optimum, sizes=sizes, pairs=pairs)


def solve(environment: Environment, gamma: float = 1.0) -> Solution:
    """An optimal policy and its values. At γ = 1 it is the best of the policies that end.

    >>> from mcpure import END, Model
    >>> bandit = Model("s", ["a", "b"], lambda s, a: {(int(a == "b"), END): 1})
    >>> solve(bandit).policy["s"]
    'b'
    """
    return _solution(tabulate(environment), checks.as_gamma(gamma))
