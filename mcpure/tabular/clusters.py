"""Solving between the weakly joined clusters of a chain, where sweeps make almost no progress."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from mcpure.core.record import Floats, Ints
from mcpure.tabular.index import group_of

_WEAK = 0.05  # Of the row's likeliest move.
_MOST_CLUSTERS = 2_000
_SMOOTHING_STEPS = 12


def _clusters(matrix: Any) -> Ints:
    """By row: the number of the nearest group of rows that only weak moves leave."""
    is_transposed = matrix.sum(axis=1).max() > 1 + 1e-9
    strong = matrix.T.tocsr() if is_transposed else matrix.copy()
    likeliest = strong.max(axis=1).toarray().ravel()
    strong.data[strong.data < _WEAK * likeliest[group_of(strong.indptr)]] = 0
    strong.eliminate_zeros()
    count, group = csgraph.connected_components(strong, connection="strong")
    here = group[group_of(strong.indptr)]
    closed = np.bincount(here, here != group[strong.indices], count) == 0
    cores = np.flatnonzero((closed & (np.bincount(group) > 1))[group])
    if not len(cores):
        return np.zeros(len(group), np.int64)
    nearest = csgraph.dijkstra(
        strong.T, indices=cores, unweighted=True, min_only=True, return_predecessors=True
    )[2]
    return np.unique(np.append(group, -1)[nearest.clip(-1)], return_inverse=True)[1]


def _shapes(matrix: Any, cluster: Ints) -> Any:
    """By row and cluster: roughly the mode in that cluster which `matrix` shrinks the least."""
    shape = np.ones(len(cluster))
    for _ in range(_SMOOTHING_STEPS):
        shape = 0.2 * shape + 0.8 * (matrix @ shape)  # Lazy, or a periodic cluster never settles.
    return sparse.csr_matrix((shape, cluster, np.arange(len(cluster) + 1)))


def coarse_solver(matrix: Any) -> Callable[[Floats], Floats] | None:
    """From the residual of x = constant + matrix x to a correction of each cluster as a whole.

    None if there are no clusters to speak of.
    """
    cluster = _clusters(matrix)
    if not 0 < cluster.max() < _MOST_CLUSTERS:
        return None
    spread, gather = _shapes(matrix, cluster), _shapes(matrix.T, cluster).T.tocsr()
    try:
        factors = linalg.splu((gather @ (spread - matrix @ spread)).tocsc())
    except RuntimeError:  # Singular.
        return None
    return lambda residual: spread @ factors.solve(gather @ residual)
