"""Alias tables, which turn random bits into a weighted outcome in constant time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Floats, Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.jit.random_bits import HALF, LOW, Words
from mcpure.tabular.index import offsets

SLOT = np.dtype([("threshold", np.uint64), ("outcome", np.uint32, 2)], align=True)


class AliasTables(NamedTuple):
    """Each table has a power of two of equally likely slots, and a slot has two outcomes."""

    handles: Words
    """By table: its first slot in the high half, and its slots less one in the low half."""
    slots: NDArray[np.void]


@inlined
def sample(tables: AliasTables, handle: np.uint64, bits: np.uint64) -> Any:
    """The low bits pick a slot and the high bits an outcome, without a branch."""
    slot = tables.slots[(handle >> HALF) + (handle & bits & LOW)]
    return slot.outcome[np.uint64(bits >= slot.threshold)]


def alias_tables(table_of: Ints, weights: Floats, count: int) -> AliasTables:
    """`count` tables. Outcome `i` is in table `table_of[i]`, which is sorted, with `weights[i]`."""
    outcomes = np.flatnonzero(weights)
    sizes = np.bincount(table_of[outcomes], minlength=count)
    slots = np.int64(1) << np.frexp(np.maximum(sizes, 1) - 1)[1]
    edges, most = offsets(slots), slots.max()
    handles = (edges[:-1] << 32 | slots - 1).astype(np.uint64)
    tables = AliasTables(handles, np.zeros(edges[-1], SLOT))
    work = np.empty(most), np.empty(most, np.int64)
    _build(offsets(sizes), outcomes, weights[outcomes], tables, *work)
    return tables


@kernel
def _build(
    edges: Ints, outcomes: Ints, weights: Floats, tables: AliasTables, share: Floats, todo: Ints
) -> None:
    """Vose's method: top up each light slot from a heavy one."""
    for number, handle in enumerate(tables.handles):
        first, size = edges[number], edges[number + 1] - edges[number]
        slots, count = tables.slots[np.int64(handle >> HALF) :], np.int64(handle & LOW) + 1
        total, light, heavy = 0.0, 0, count  # `todo` holds a stack at each end.
        for i in range(size):
            total += weights[first + i]
        for i in range(count if size else 0):
            share[i] = weights[first + i] / total * count if i < size else 0.0
            slots[i].outcome[0] = slots[i].outcome[1] = outcomes[first + i % size]
            if share[i] < 1:
                todo[light] = i
                light += 1
            else:
                heavy -= 1
                todo[heavy] = i
        while light > 0 and heavy < count:
            light -= 1
            low, high = todo[light], todo[heavy]
            slots[low].threshold = np.uint64(max(share[low], 0.0) * 2.0**64)
            slots[low].outcome[1] = outcomes[first + high]
            share[high] -= 1 - share[low]
            if share[high] < 1:
                heavy += 1
                todo[light] = high
                light += 1
