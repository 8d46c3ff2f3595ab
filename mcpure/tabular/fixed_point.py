"""Solving x = constant + matrix x, for a large sparse matrix of probabilities."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import cache
from itertools import count
from threading import Thread
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import kernel
from mcpure.tabular.index import group_of

_ALWAYS_FACTOR = 2_000
_SWEEPS = 8
_MEMORY = 6

NEGLIGIBLE = 1e-100
"""Values below this share of the largest constant may be inexact."""


def fixed_point(
    matrix: Any,
    constant: Floats,
    guess: Floats | None = None,
    digits: int = 14,
    row_by_row: bool = True,
) -> Floats:
    """The x for which x = constant + matrix x.

    Factoring is quick on chains, but fills in quadratically on well-mixed graphs. Iterating is
    quick on just those, so it goes on until it has stalled for as long as factoring might take.
    It ends when each equation holds to so many `digits`: of its own terms, if `row_by_row`, so
    that one huge value blurs no other; else of the largest.
    """
    if not constant.any():
        return np.zeros(len(constant))
    if len(constant) <= _ALWAYS_FACTOR:
        return _factored(matrix, constant)
    size = np.abs(constant).max()
    start = np.zeros(len(constant)) if guess is None else guess / size
    with np.errstate(all="ignore"):
        x = _iterated(matrix.tocsr(), constant / size, start, digits, row_by_row)
    return _interruptibly(_factored, matrix, constant) if x is None else x * size


def _iterated(
    matrix: Any, constant: Floats, x: Floats, digits: int, row_by_row: bool
) -> Floats | None:
    """Each round measures rows in the units that the last one found for them."""
    tolerance = 0.1**digits * np.sqrt(1 + np.diff(matrix.indptr) // 16)  # Long sums round more.
    patience, units = cache(lambda: 2 * _width(matrix) / _SWEEPS), None
    while True:
        bar, stalled = np.inf, 0
        for near in _approaches(matrix, constant, x, units):
            error = np.abs(constant + matrix @ near - near) / tolerance
            left = (error / (max(1, np.abs(near).max()) if units is None else units)).max()
            if left <= 1:
                break
            bar, stalled = (left / 10, 0) if left < bar else (bar, stalled + 1)
            if not left < np.inf or (stalled > 1 and stalled > patience()):
                return None
        if not row_by_row:
            return near
        x, units = near, np.abs(constant) + matrix @ np.abs(near) + NEGLIGIBLE
        if (error <= 2 * units).all():
            return x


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


def _approaches(matrix: Any, constant: Floats, x: Floats, units: Floats | None) -> Iterator[Floats]:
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


def _factored(matrix: Any, constant: Floats) -> Floats:
    system = sparse.identity(len(constant), format="csr") - matrix
    # The diagonal dominates, so no rows need swapping, which would mix large values into small.
    x: Floats = linalg.splu(system.tocsc(), diag_pivot_thresh=0).solve(np.array(constant))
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
