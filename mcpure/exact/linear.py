"""The Bellman equations as sparse linear algebra."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any

import numpy as np
from attrs import frozen
from scipy import sparse
from scipy.sparse import linalg

from mcpure.core.record import Flags, Floats
from mcpure.engine.table import Table, remembered

_ALWAYS_FACTOR = 2_000


@frozen(eq=False)
class Backup:
    """One step of look-ahead, for every choice of a table."""

    table: Table
    reward: Floats
    """By choice: the expected reward."""
    leads: Any
    """By choice and row: the probability of going there."""

    def q(self, v: Floats, gamma: float) -> Floats:
        """By choice, given the value of each row."""
        q: Floats = self.reward + gamma * (self.leads @ v)
        return q

    def per_row(self, by_choice: Floats) -> Floats:
        return np.add.reduceat(by_choice, self.table.first_choice[:-1])

    def chain(self, chance: Floats) -> Any:
        """By row and row: the probability of going there, when choices have this `chance`."""
        table, taken = self.table, np.flatnonzero(chance)
        weights = chance[taken], (table.row_of[taken], taken)
        return sparse.csr_matrix(weights, shape=(table.rows, len(chance))) @ self.leads

    def values(self, chance: Floats, gamma: float, defined: Flags) -> Floats:
        """V = r + γ P V in the `defined` rows, which must lead to no others; 0 elsewhere."""
        chance = chance * defined[self.table.row_of]
        return fixed_point(gamma * self.chain(chance), self.per_row(chance * self.reward))

    def occupancy(self, chance: Floats, gamma: float) -> Floats:
        """By row: the expected discounted number of visits, with no time limit."""
        return np.maximum(fixed_point(gamma * self.chain(chance).T, self.table.initial), 0)


@remembered
def backup_for(table: Table) -> Backup:
    on = table.successor >= 0
    entries = table.probability[on], (table.choice_of[on], table.successor[on])
    return Backup(
        table,
        np.add.reduceat(table.probability * table.reward, table.first_outcome[:-1]),
        sparse.csr_matrix(entries, shape=(len(table.row_of), table.rows)),
    )


def fixed_point(matrix: Any, constant: Floats) -> Floats:
    """The x for which x = constant + matrix x.

    Factoring is quick on chains and grids, but fills in quadratically on well-mixed graphs.
    Iterating is quick on just those, so it is tried first, for as long as it gains quickly.
    """
    system = sparse.identity(len(constant), format="csr") - matrix
    x: Floats = np.zeros(len(constant))
    size = np.abs(constant).max()
    if size == 0:
        return x
    if len(constant) > _ALWAYS_FACTOR:
        error = np.inf
        with np.errstate(all="ignore"):
            while (left := np.abs(residual := constant - system @ x).max()) < error / 10:
                if left <= 1e-14 * max(size, np.abs(x).max()):
                    return x
                step, _ = linalg.gcrotmk(system, residual / left, rtol=1e-8, maxiter=3, m=15, k=5)
                x, error = x + step * left, left
        return _interruptibly(_factored, system, constant)
    return _factored(system, constant)


def _factored(system: Any, constant: Floats) -> Floats:
    x: Floats = linalg.splu(system.tocsc()).solve(np.array(constant))
    return x


def _interruptibly(function: Callable[..., Floats], *arguments: object) -> Floats:
    """Run a long call into C on a thread that Ctrl-C, and the end of the program, leave behind."""
    future: Future[Floats] = Future()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future.result()
