"""Whether importance weights have shown enough of themselves for a standard error to be trusted.

Heavy-tailed weights mislead: a sample looks most precise just when it has missed the large ones.
"""

import numpy as np

from mcpure.core.record import Floats
from mcpure.engine.acting import Acting
from mcpure.engine.moments import Moments, Summary
from mcpure.engine.table import Table, remembered

SHORT = 24
"""Up to this many steps, and with no cycle, a sample shows its weights well enough by itself."""

_MOST_STEPS, _MOST_WORK = 3000, 10**8
_HOPELESS = 1e30
_ENOUGH, _STANDARD_ERRORS = 100, 6


@remembered
def mean_square_weights(table: Table, behaviour: Acting, target: Acting, gamma: float) -> Floats:
    """E[w²] by cell: for the episode, then each state, then each pair."""
    taken = behaviour.chance > 0
    gain = np.divide(target.chance**2, behaviour.chance, out=np.zeros(len(taken)), where=taken)
    v = np.ones(table.rows)
    for _ in range(
        min(table.time_limit or _MOST_STEPS, _MOST_STEPS, _MOST_WORK // len(table.reward) + 1)
    ):
        after = np.append(1 - gamma**2 + gamma**2 * v, 1)[table.successor]
        q = np.add.reduceat(table.probability * after, table.first_outcome[:-1])
        before, v = v, np.add.reduceat(gain * q, table.first_choice[:-1]).clip(1, _HOPELESS)
        if (v <= before * (1 + 1e-6)).all():
            break
    states, pairs = np.ones(len(table.index.states)), np.ones(len(table.index.state_of))
    np.maximum.at(states, table.observation, v)
    np.maximum.at(pairs, table.pair_of, q)
    return np.concatenate([[table.initial @ v], states, pairs])


def guarded(sampled: Summary, weights: Moments, mean_squares: Floats | None) -> Summary:
    """`sampled`, with the standard errors raised where the weights are known to be understated."""
    count, stderr = weights["samples"], sampled.stderr
    with np.errstate(all="ignore"):
        if mean_squares is not None:
            flattery = sampled.effective * mean_squares / count
            stderr = np.where(flattery > 2, stderr * np.sqrt(flattery), stderr)
            stderr = np.where(flattery > 100, np.inf, stderr)
        # Weights average 1 in the long run. Far below that, most of the target is yet to be seen.
        mean = weights["weight"] * np.exp2(weights["scale"]) / count
        error = np.maximum(mean / np.sqrt(np.maximum(sampled.effective, 1)), 1 / count)
        unseen = (count >= _ENOUGH) & (mean < 1 - _STANDARD_ERRORS * error)
    return sampled._replace(stderr=np.where(unseen, np.inf, stderr))
