"""Returns that depend on each other, taken together as one sample."""

import numpy as np

from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import kernel
from mcpure.statistics.cells import ValueCells
from mcpure.statistics.moments import Moments, add_weighted, or_identity
from mcpure.tabular.batch import Batch


def add_means(cells: ValueCells, batch: Batch, returns: Floats, visits: Codes | None) -> None:
    """Give each cell one sample for each episode, or group: its mean return there.

    The sample weighs as much as the returns behind it, which are those after `visits`, or all.
    """
    size = len(cells.last_seen)
    sums, touched = np.zeros((size, 2)), np.empty(size + 1, np.uint32)
    steps = batch.transition, batch.episode, batch.group
    _add(cells.moments[0], cells.cell_of, *steps, returns, visits, sums, touched)


@kernel
def _add(
    cells: Moments, cell_of: Codes, transition: Codes, episode: Codes, group: Codes | None,
    returns: Floats, visits: Codes | None, sums: Floats, touched: Codes,
) -> None:  # fmt: skip
    i, count = np.uint64(0), np.uint64(len(transition))
    if visits is not None:
        count = np.uint64(len(visits))
    while i < count:
        now, found = or_identity(group, episode[or_identity(visits, i)]), np.uint64(0)
        while i < count and or_identity(group, episode[or_identity(visits, i)]) == now:
            t = or_identity(visits, i)
            touched[found] = cell = cell_of[transition[t]]  # Kept only if it is new: no branch.
            found += np.uint64(sums[cell, 1] == 0)
            sums[cell, 0] += returns[t]
            sums[cell, 1] += 1
            i += np.uint64(1)
        for cell in touched[:found]:
            weight = sums[cell, 1]
            add_weighted(cells[cell], sums[cell, 0] / weight, weight, 0.0, weight, 1.0)
            sums[cell, 0] = sums[cell, 1] = 0
