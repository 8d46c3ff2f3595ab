"""Comparing a state's actions by one step of look-ahead, rounding errors aside."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from attrs import frozen
from scipy import sparse

from mcpure.core.checks import brief
from mcpure.core.record import Flags, Floats
from mcpure.tabular.index import group_of
from mcpure.tabular.table import Table

TIE = 1e-11
"""Actions count as equally good within this share of the terms that make up their values."""

_STICKY = 1e-3


class Comparison(NamedTuple):
    optimum: Floats
    """By row: the best value."""
    size: Floats
    """The same, if every reward on the way counted as positive."""
    shortfalls: Floats
    """By choice: how much less than the best it is worth."""


@frozen(eq=False)
class Lookahead:
    """A choice that nearly always stays in its row is repeated here until it leaves.

    One step of it would gain too little to be told from a tie. The arrays are by choice.
    """

    table: Table
    gamma: float
    reward: Floats
    absolute_reward: Floats
    leads: Any
    repeats: Floats | float = 1.0
    """How many steps, discounted, it stands for."""

    @staticmethod
    def of(table: Table, gamma: float) -> Lookahead:
        reward, leads = table.expected_reward, table.leads
        absolute = table.per_choice(np.abs(table.reward))
        if table.time_limit or gamma * leads.data.max(initial=0) <= 1 - _STICKY:
            return Lookahead(table, gamma, reward, absolute, leads)
        leaving = 1 - gamma + gamma * table.per_choice(np.not_equal(*table.edges()))
        sticky = (leaving > 0) & (leaving < _STICKY)
        repeats, choice = 1 / np.where(sticky, leaving, 1), group_of(leads.indptr)
        stays = sticky[choice] & (leads.indices == table.row_of[choice])
        entries = np.where(stays, 0, leads.data * repeats[choice]), leads.indices, leads.indptr
        leads = sparse.csr_matrix(entries, leads.shape, copy=True)
        leads.eliminate_zeros()
        return Lookahead(table, gamma, reward * repeats, absolute * repeats, leads, repeats)

    def q(self, v: Floats) -> Floats:
        q: Floats = self.reward + self.gamma * (self.leads @ v)
        return q

    def compare(self, v: Floats, sizes: Floats) -> Comparison:
        """Given the next step's best values and their sizes."""
        first, row_of = self.table.first_choice[:-1], self.table.row_of
        q, terms = self.q(v), self.absolute_reward + self.gamma * (self.leads @ sizes)
        optimum = np.maximum.reduceat(q, first)
        best = optimum[row_of]
        size = np.maximum.reduceat(terms * (q == best), first)
        # Rounding goes by each choice's own terms, so one huge penalty blurs nothing else.
        noise = TIE * terms + TIE * size[row_of]
        with np.errstate(invalid="ignore"):
            shortfalls = np.where(best - q > noise, (best - q) / self.repeats, 0.0)
        return Comparison(optimum, size, shortfalls)


def optimal_pairs(table: Table, shortfalls: Floats) -> Flags:
    """The pairs that are best in every row of their state, or a refusal if a state has none."""
    optimal: Flags = np.bincount(table.pair_of, shortfalls > 0) == 0
    counts = np.bincount(table.index.state_of, optimal)
    if not counts.all():
        raise ValueError(
            f"states that look like {brief(table.index.states[counts.argmin()])} need different "
            "actions, so no policy on what the agent observes is best in all of them; "
            "let it observe more"
        )
    return optimal
