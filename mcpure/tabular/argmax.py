"""The best item in each of many groups, such as each state's best action."""

import numpy as np

from mcpure.core.record import Floats, Ints
from mcpure.jit.compiling import kernel


@kernel
def _argmax(values: Floats, first: Ints, out: Ints) -> None:
    for group in range(len(out)):
        best = -1
        for i in range(first[group], first[group + 1]):
            if not np.isnan(values[i]) and (best < 0 or values[i] > values[best]):
                best = i
        out[group] = best


def argmax_by_group(values: Floats, first: Ints) -> Ints:
    """In each run from `first[i]` on, the first of the highest values; −1 if all are NaN."""
    out = np.empty(len(first) - 1, np.int64)
    _argmax(np.array(values, float), np.array(first), out)
    return out
