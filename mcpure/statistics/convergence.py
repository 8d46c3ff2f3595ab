"""The mean of the episodes' own returns, with a history of how it converged."""

import numpy as np

from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.statistics.moments import Moments, Samples, add, add_weighted, finalise, or_identity

CHECKPOINTS = np.array(
    [*range(1, 10)]
    + [step * 10**power for power in range(15) for step in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)]
)
"""The numbers of episodes at which the estimate of the episode's return is noted."""

_ONE = np.uint64(1)


def checkpoints_to(episodes: int) -> int:
    """How many checkpoints lie within so many episodes."""
    return int(CHECKPOINTS.searchsorted(episodes, "right"))


@kernel
def add_series(
    cells: Moments, values: Floats, played: Codes | None, checkpoints: Ints, history: Moments
) -> None:
    """Add each episode's value to `cells[0]`, copied to `history[i]` after `checkpoints[i]`."""
    cell, start, count = cells[0], np.uint64(0), len(values)
    if played is not None:
        count = len(played)
    for i in range(len(checkpoints) + 1):
        stop = np.uint64(checkpoints[i] if i < len(checkpoints) else count)
        while start < stop and (cell.s0 == 0 or (stop - start) & _ONE):
            add(cell, values[or_identity(played, start)], 1.0)
            start += _ONE
        s1 = s2 = s3 = 0.0  # In registers: through memory, each sample would wait for the last.
        for j in range(start, stop, _ONE + _ONE):
            a = values[or_identity(played, j)] - cell.centre
            b = values[or_identity(played, j + _ONE)] - cell.centre
            s1, s2, s3 = s1 + (a + b), s2 + (a * a + b * b), s3 + (a * a * a + b * b * b)
        cell.s0 += stop - start
        cell.s1, cell.s2, cell.s3, start = cell.s1 + s1, cell.s2 + s2, cell.s3 + s3, stop
        finalise(cell)
        if i < len(checkpoints):
            history[i] = cell


@kernel
def add_weighted_series(
    cells: Moments, samples: Samples, played: Codes | None, checkpoints: Ints, history: Moments,
    visits: Floats | None,
) -> None:  # fmt: skip
    """The same for weighted samples, each of which stands for one return or else for `visits`."""
    i, count = 0, len(samples.value)
    if played is not None:
        count = len(played)
    for number in range(count):
        j = or_identity(played, number)
        returns = 1.0 if visits is None else visits[j]
        add_weighted(cells[0], samples.value[j], samples.weight[j], samples.scale[j], returns, 1.0)
        while i < len(checkpoints) and checkpoints[i] == number + 1:
            history[i] = cells[0]
            i += 1


@kernel
def add_group_series(
    cells: Moments, values: Floats, played: Codes | None, group: Codes, checkpoints: Ints,
    history: Moments,
) -> None:  # fmt: skip
    """One sample for each group: its mean. A checkpoint waits for the end of its group."""
    i, total, size = 0, 0.0, 0.0
    for number in range(len(group)):
        total, size = total + values[or_identity(played, number)], size + 1
        if number + 1 == len(group) or group[number + 1] != group[number]:
            add_weighted(cells[0], total / size, size, 0.0, size, 1.0)
            total = size = 0.0
            while i < len(checkpoints) and checkpoints[i] <= number + 1:
                history[i] = cells[0]
                i += 1
