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
    if (here == there).any() or np.bincount(here, minlength=size).all():  # No dead end at all.
        return True
    return bool(components(size, here, there).max() + 1 < size)


def components(size: int, here: Any, there: Any) -> Ints:
    """By row: the number of its group of rows that all lead to each other."""
    found: Ints = csgraph.connected_components(_adjacency(size, here, there), connection="strong")[
        1
    ]
    return found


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


def _parents(sources: Flags, here: Ints, there: Ints) -> Ints:
    """The tree of a breadth-first search from a root after the last row, which leads to `sources`.

    A row that is not reached has a negative parent.
    """
    root, first = len(sources), np.flatnonzero(sources)
    useful = np.append(~sources, False)[there] & (here >= 0)
    ends = np.append(here[useful], np.full(len(first), root)), np.append(there[useful], first)
    parents: Ints = csgraph.breadth_first_order(_adjacency(root + 1, *ends), root)[1]
    return parents


def reached(sources: Flags, here: Ints, there: Ints) -> Flags:
    """The rows that some path from `sources` comes to."""
    return _parents(sources, here, there)[:-1] >= 0


def distances(sources: Flags, here: Ints, there: Ints) -> Floats:
    """The fewest steps from any of `sources` to each row; infinite where there is no path."""
    parents, root = _parents(sources, here, there), len(sources)
    above, steps = np.where(parents < 0, root, parents), (parents >= 0).astype(np.int32)
    while above.min() < root:  # Each pass climbs twice as far up the tree.
        above, steps = above[above], steps + steps[above]
    return np.where(parents < 0, np.inf, steps - 1)[:-1]


def backward(size: int, here: Ints, there: Ints) -> tuple[Flags, Ints, Ints]:
    """The rows that can end an episode, and the edges reversed, to search from those."""
    last = np.zeros(size, np.bool_)
    last[here[there < 0]] = True
    return last, there, here
