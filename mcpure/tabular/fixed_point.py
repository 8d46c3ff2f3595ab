"""Solving x = constant + matrix x, for a large sparse matrix of probabilities."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import cached_property
from itertools import count
from threading import Thread
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import kernel
from mcpure.tabular.clusters import coarse_solver
from mcpure.tabular.index import group_of

ALWAYS_FACTOR = 2_000
_SWEEPS = 8
_MEMORY = 6

NEGLIGIBLE = 1e-100
"""Values below this share of the largest constant may be inexact."""


class Solver:
    """Finds the x for which x = constant + matrix x, for any number of constants.

    Factoring is quick on chains, but fills in quadratically on well-mixed graphs. Iterating is
    quick on just those, so it goes on until it has stalled for as long as factoring might take.
    """

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix.tocsr()
        self._factors: Any = None
        self._coarse: Callable[[Floats], Floats] | None = None
        self._sought_clusters = False

    def solve(
        self,
        constant: Floats,
        guess: Floats | None = None,
        digits: int = 14,
        row_by_row: bool = True,
    ) -> Floats:
        """Each equation holds to so many `digits`.

        They are of its own terms if `row_by_row`, so that one huge value blurs no other; else of
        the largest.
        """
        if not constant.any():
            return np.zeros(len(constant))
        if self._factors is None and len(constant) <= ALWAYS_FACTOR:
            self._factors = _factored(self._matrix)
        if self._factors is None:
            size = np.abs(constant).max()
            start = np.zeros(len(constant)) if guess is None else guess / size
            with np.errstate(all="ignore"):
                near = self._iterated(constant / size, start, digits, row_by_row)
            if near is not None:
                return near * float(size)
            self._factors = _interruptibly(_factored, self._matrix)
        x: Floats = self._factors.solve(np.array(constant))
        return x

    @cached_property
    def _patience(self) -> float:
        return 2 * _width(self._matrix) / _SWEEPS

    def _iterated(self, constant: Floats, x: Floats, digits: int, by_row: bool) -> Floats | None:
        """Each round measures rows in the units that the last one found for them."""
        matrix, units = self._matrix, None
        tolerance = 0.1**digits * np.sqrt(1 + np.diff(matrix.indptr) // 16)  # Long sums round more.
        while True:
            bar, stalled = np.inf, 0
            for near in _approaches(matrix, constant, x, units, self._coarse):
                error = np.abs(constant + matrix @ near - near) / tolerance
                left = (error / (max(1, np.abs(near).max()) if units is None else units)).max()
                if left <= 1:
                    break
                bar, stalled = (left / 10, 0) if left < bar else (bar, stalled + 1)
                if not left < np.inf or (stalled > 1 and stalled > self._patience):
                    return self._without_clusters(constant, x, digits, by_row)
                if stalled > 2 and not self._sought_clusters:
                    self._sought_clusters, self._coarse = True, coarse_solver(matrix)
                    if self._coarse is not None:
                        return self._iterated(constant, near, digits, by_row)
            if not by_row:
                return near
            x, units = near, np.abs(constant) + matrix @ np.abs(near) + NEGLIGIBLE
            if (error <= 2 * units).all():
                return x

    def _without_clusters(
        self, constant: Floats, x: Floats, digits: int, by_row: bool
    ) -> Floats | None:
        """Clusters that mix slowly inside can hinder more than they help."""
        if self._coarse is None:
            return None
        self._coarse = None
        return self._iterated(constant, x, digits, by_row)


def fixed_point(
    matrix: Any, constant: Floats, guess: Floats | None = None, **precision: Any
) -> Floats:
    """The x for which x = constant + matrix x."""
    return Solver(matrix).solve(constant, guess, **precision)


def _width(matrix: Any) -> float:
    """About how many sweeps factoring costs at the least.

    Rows are numbered breadth first, so it is the length of a typical edge. Those of a hub, such
    as a start to which every row may fall back, cost little.
    """
    here, there, rows = group_of(matrix.indptr), matrix.indices, matrix.shape[0]
    hub = np.diff(matrix.indptr) + np.bincount(there, minlength=rows) > math.sqrt(rows)
    hub &= hub.sum() <= math.sqrt(rows)
    return float(np.abs(here - there)[~hub[here] & ~hub[there]].sum() / matrix.nnz)


def unsigned(matrix: Any) -> tuple[Codes, Codes, Floats]:
    """A CSR matrix for a kernel: where each row's entries start, their columns and their values."""
    first, column = (a.view(f"u{a.itemsize}") for a in (matrix.indptr, matrix.indices))
    return first, column, matrix.data


@kernel
def _gauss_seidel(
    first: Codes, column: Codes, weight: Floats, stays: Floats, constant: Floats, x: Floats
) -> None:
    """Solve each row's equation in turn, down and up, so that no row waits for its order."""
    for sweep in range(_SWEEPS):
        for i in range(len(x)):
            row = np.uint64(i if sweep % 2 else len(x) - 1 - i)
            x[row], total = 0, constant[row]  # `stays` accounts for the row's own term.
            for j in range(first[row], first[row + np.uint64(1)]):
                total += weight[j] * x[column[j]]
            x[row] = total * stays[row]


def _approaches(
    matrix: Any,
    constant: Floats,
    x: Floats,
    units: Floats | None,
    coarse: Callable[[Floats], Floats] | None,
) -> Iterator[Floats]:
    """Sweeps settle all but the few slowest modes, and Anderson's mixing takes those out.

    It weighs each row's moves in `units` of its own, if they are given.
    SciPy's Krylov solvers would do as well, but their BLAS threads crawl on a busy machine.
    """
    stays = 1 / (1 - matrix.diagonal())
    (places, moves), products = np.empty((2, _MEMORY, len(x))), np.empty((_MEMORY, _MEMORY))
    last = None
    for turn in count():
        _gauss_seidel(*unsigned(matrix), stays, constant, place := x.copy())
        yield place
        if coarse is not None:
            place = place + coarse(constant + matrix @ place - place)
        move, x = place - x if units is None else (place - x) / units, place
        if last is not None:
            slot, known = (turn - 1) % _MEMORY, min(turn, _MEMORY)
            places[slot], moves[slot] = place - last[0], move - last[1]
            recent = moves[:known]
            products[slot, :known] = products[:known, slot] = np.einsum("ij,j", recent, moves[slot])
            norms = np.sqrt(products.diagonal()[:known]) + 1e-150
            gram, overlap = products[:known, :known] / norms, np.einsum("ij,j", recent, move)
            mix = np.linalg.lstsq(gram / norms[:, None], overlap / norms, rcond=None)[0] / norms
            x = place - np.einsum("i,ij", mix, places[:known])
        last = place, move


def _factored(matrix: Any) -> Any:
    # The diagonal dominates, so no rows need swapping, which would mix large values into small.
    identity = sparse.identity(matrix.shape[0], format="csr")
    try:
        return linalg.splu((identity - matrix).tocsc(), diag_pivot_thresh=0)
    except RuntimeError:  # Rounding made it singular. `Chain` finds out which rows that spoils.
        return linalg.splu(((1 + 1e-14) * identity - matrix).tocsc(), diag_pivot_thresh=0)


def _interruptibly(function: Callable[..., Any], *arguments: object) -> Any:
    """Run a long call into C on a thread that Ctrl-C, and the end of the program, leave behind."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future.result()
