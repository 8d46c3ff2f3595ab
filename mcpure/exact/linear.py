"""The Bellman equations as sparse linear algebra."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import count, islice
from typing import Any

import numpy as np
from attrs import evolve, frozen
from scipy import sparse
from toolz import iterate

from mcpure.core.record import Flags, Floats
from mcpure.tabular.fixed_point import fixed_point
from mcpure.tabular.index import offsets
from mcpure.tabular.table import Table, memoised


@frozen(eq=False, slots=False)
class Backup:
    """One step of look-ahead, for every choice of a table."""

    table: Table
    reward: Floats
    """By choice: the expected reward."""
    leads: Any
    """By choice and row: the probability of going there."""

    @cached_property
    def absolute(self) -> "Backup":
        """With each reward's size in its place. Rounding errors go by the values under this."""
        return evolve(self, reward=self.table.per_choice(np.abs(self.table.reward)))

    def q(self, v: Floats, gamma: float) -> Floats:
        """By choice, given the value of each row."""
        q: Floats = self.reward + gamma * (self.leads @ v)
        return q

    def chain(self, chance: Floats) -> Any:
        """By row and row: the probability of going there, when choices have this `chance`."""
        taken = np.flatnonzero(chance)
        weights = chance[taken], taken, offsets(chance != 0)[self.table.first_choice]
        return sparse.csr_matrix(weights, shape=(self.table.rows, len(chance))) @ self.leads

    def values(
        self,
        chance: Floats,
        gamma: float,
        defined: Flags,
        guess: Floats | None = None,
        **precision: Any,
    ) -> Floats:
        """V = r + γ P V in the `defined` rows, which must lead to no others; 0 elsewhere."""
        chain, reward = self._equations(chance * defined[self.table.row_of], gamma)
        return fixed_point(chain, reward, guess, **precision)

    def _equations(self, chance: Floats, gamma: float) -> tuple[Any, Floats]:
        """γ P and r."""
        return gamma * self.chain(chance), self.table.per_row(chance * self.reward)

    def _backing_up(self, chance: Floats, gamma: float) -> Callable[[Floats], Floats]:
        chain, reward = self._equations(chance, gamma)
        return lambda v: reward + chain @ v

    def horizons(self, chance: Floats, gamma: float) -> Iterator[Floats]:
        """V with no steps left, then one, and so on."""
        return iterate(self._backing_up(chance, gamma), np.zeros(self.table.rows))

    def countdown(self, chance: Floats, gamma: float, steps: int) -> Iterator[Floats]:
        """The first `steps` horizons in reverse. To save memory, most are worked out twice."""
        stride, back_up = math.isqrt(steps), self._backing_up(chance, gamma)
        kept = list(islice(iterate(back_up, np.zeros(self.table.rows)), 0, steps, stride))
        for left, v in reversed(list(zip(count(0, stride), kept))):
            yield from reversed(list(islice(iterate(back_up, v), min(stride, steps - left))))

    def occupancy(self, chance: Floats, gamma: float) -> Floats:
        """By row: the expected discounted number of visits, with no time limit."""
        return np.maximum(fixed_point(gamma * self.chain(chance).T, self.table.initial), 0)


@memoised
def backup_for(table: Table) -> Backup:
    on = table.successor >= 0
    if table.copies > 1:  # The last step's rows lead nowhere, so no clock need be kept.
        on[-len(on) // table.copies :] = False
    entries = table.probability[on], table.successor[on], offsets(on)[table.first_outcome]
    leads = sparse.csr_matrix(entries, shape=(len(table.row_of), table.rows))
    leads.sum_duplicates()
    return Backup(table, table.per_choice(table.reward), leads)
