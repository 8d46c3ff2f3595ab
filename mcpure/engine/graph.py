"""Questions about which rows lead to which. Edge `i` goes from `here[i]` to `there[i]`; −1 ends."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from mcpure.core.record import Flags, Floats, Ints

_DEEPEST_SEARCH = 64


def _adjacency(size: int, here: Any, there: Any) -> Any:
    return sparse.csr_matrix((np.ones(len(here)), (here, there)), shape=(size, size))


def has_cycle(size: int, here: Any, there: Any) -> bool:
    """Whether some path returns to where it began."""
    groups, _ = csgraph.connected_components(_adjacency(size, here, there), connection="strong")
    return bool(groups < size or (here == there).any())


def depth(size: int, here: Ints, there: Ints) -> int:
    """A limit on the steps of an episode where there is no cycle; exact when it is small."""
    for steps in range(1, _DEEPEST_SEARCH):
        here, there = here[there >= 0], there[there >= 0]
        if not len(here):
            return steps
        entered = np.zeros(size, np.bool_)
        entered[there] = True
        here, there = here[entered[here]], there[entered[here]]
    return size


def distances(sources: Flags, here: Ints, there: Ints) -> Any:
    """The fewest steps from any of `sources` to each row; infinite where there is no path."""
    if not sources.any():
        return np.full(len(sources), np.inf)
    inside = (here >= 0) & (there >= 0)
    edges = _adjacency(len(sources), here[inside], there[inside])
    return csgraph.dijkstra(edges, indices=np.flatnonzero(sources), unweighted=True, min_only=True)


def reached(sources: Flags, here: Ints, there: Ints) -> Flags:
    """The rows that some path from `sources` comes to."""
    found: Flags = np.isfinite(distances(sources, here, there))
    return found


def steps_to_end(size: int, here: Ints, there: Ints) -> Floats:
    """The fewest steps from each row to one that can end the episode."""
    last = np.zeros(size, np.bool_)
    last[here[there < 0]] = True
    steps: Floats = distances(last, there, here)
    return steps
