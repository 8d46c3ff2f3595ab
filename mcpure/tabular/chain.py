"""A Markov chain that ends: its values and its visits, however rarely it ends.

In floating point, 1 − (1 − 10⁻¹⁷) is 0. So the probability of ending is kept apart, and never
found by subtraction.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from attrs import frozen
from scipy import linalg, sparse

from mcpure.core.environment import EndlessEpisodeError
from mcpure.core.record import Floats
from mcpure.jit.compiling import kernel
from mcpure.tabular.fixed_point import ALWAYS_FACTOR, Solver
from mcpure.tabular.index import group_of

_FEW_MOVES = 1e6  # Rounding errors add up along an episode; this many leave 8 digits.
_SLACK_IF_SMALL, _SLACK_IF_LARGE = 1e-9, 1e-4


def too_long_to_compute() -> EndlessEpisodeError:
    return EndlessEpisodeError(
        "episodes end so rarely that rounding errors would swamp their values. Use a gamma below "
        "1 or a time limit, or make the rarest way out more likely"
    )


@kernel
def _eliminate(moves: Floats, exits: Floats) -> None:
    """Gaussian elimination in which each pivot is a sum (Grassmann, Taksar and Heyman)."""
    for k in range(len(exits)):
        pivot = exits[k]
        for j in range(k + 1, len(exits)):
            pivot += moves[k, j]
        moves[k, k] = -pivot
        for i in range(k + 1, len(exits)):
            if moves[i, k] > 0:
                moves[i, k] = share = moves[i, k] / pivot
                exits[i] += share * exits[k]
                into, source = moves[i, k + 1 :], moves[k, k + 1 :]
                for j in range(len(into)):
                    into[j] += share * source[j]


@frozen(eq=False, slots=False)
class Chain:
    """Steps that stay in their row are summed in closed form, so only moves remain."""

    leaving: Floats
    """By row: the probability that a step leaves it."""
    moves: Any
    """By row and row: the probability of going there, on leaving."""
    exits: Floats
    """By row: the probability of ending, on leaving."""

    @staticmethod
    def of(transitions: Any, exits: Floats) -> Chain:
        if not transitions.diagonal().any():
            return Chain(np.ones(len(exits)), transitions, exits)
        here = group_of(transitions.indptr)
        away = np.where(transitions.indices == here, 0, transitions.data)
        leaving = exits + np.bincount(here, away, len(exits))
        entries = away / leaving[here], transitions.indices, transitions.indptr
        moves = sparse.csr_matrix(entries, transitions.shape, copy=True)
        moves.eliminate_zeros()
        return Chain(leaving, moves, exits / leaving)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.moves)

    @property
    def _is_small(self) -> bool:
        return len(self.exits) <= ALWAYS_FACTOR

    @cached_property
    def _unsound(self) -> Any:
        """By row: whether solving fails to find that the chain ends with probability 1."""
        error = np.abs(self._solver.solve(self.exits, row_by_row=False) - 1)
        return ~(error <= (_SLACK_IF_SMALL if self._is_small else _SLACK_IF_LARGE))

    def _eliminated(self, constant: Floats, transposed: bool) -> Floats:
        _eliminate(factors := self.moves.toarray(), self.exits.copy())
        unswapped = -factors, np.arange(len(constant))
        x: Floats = linalg.lu_solve(unswapped, constant, int(transposed), check_finite=False)
        return np.where(np.isfinite(x), x, np.nan)

    def _ends_soon(self, reward: Floats, v: Floats) -> bool:
        """Whether it is plain, with no further solving, that episodes make few moves."""
        if self.exits.min() * _FEW_MOVES >= 1:
            return True
        # If each move costs at least so much, a moderate value leaves room for only so many.
        inner = self.exits * _FEW_MOVES < 1
        if inner.all():
            return False
        cost = max(reward[inner].min(), -reward[inner].max())
        on_ending = ((np.abs(reward[~inner]) + cost) / self.exits[~inner]).max()
        return bool(np.abs(v).max() + on_ending < _FEW_MOVES * cost)

    def values(
        self, reward: Floats, guess: Floats | None = None, rough: bool = False, digits: int = 14
    ) -> Floats:
        """V = r + P V; NaN where rounding would swamp it.

        A `rough` one of a large chain goes by the rounding of the largest value, and is unchecked.
        """
        reward = reward / self.leaving
        v = self._solver.solve(reward, guess, digits, row_by_row=not rough)
        unchecked = rough and not self._is_small
        if unchecked or not reward.any() or self._ends_soon(reward, v) or not self._unsound.any():
            return v
        if self._is_small:
            return self._eliminated(reward, transposed=False)
        return np.where(self._unsound, np.nan, v)

    def visits(self, initial: Floats) -> Floats:
        """By row: the expected number of steps taken there."""
        arrivals = Solver(self.moves.T).solve(initial)
        if not np.abs(arrivals).sum() < _FEW_MOVES and self._unsound.any():
            if not self._is_small:
                raise too_long_to_compute()
            arrivals = self._eliminated(initial, transposed=True)
        return np.maximum(arrivals, 0) / self.leaving
