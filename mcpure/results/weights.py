"""Whether importance weights have shown enough of themselves for a standard error to be trusted.

Heavy-tailed weights mislead: a sample looks most precise just when it has missed the large ones.
Where there is a model, it says how large they really get. It never touches an estimate's mean.
"""

from typing import Any

import numpy as np
from scipy import sparse

from mcpure.core.record import Floats
from mcpure.results.origin import Origin
from mcpure.statistics.moments import Moments, Summary
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.table import Table, memoised

_SHORT = 24  # Up to this many steps, with no cycle, a sample shows its weights well enough.
_MOST_STEPS, _MOST_WORK = 3000, 10**8
_HOPELESS, _SETTLED = 1e30, 1e-6
_ENOUGH, _STANDARD_ERRORS = 100, 6


@memoised
def _squared_weights(
    table: Table, played: TabularPolicy, target: TabularPolicy, reach: float, gamma: float
) -> Floats:
    """E[w²], E[w² G] and E[w² G²], each by cell: the episode, then each state, then each pair."""
    taken, rows = played.probability > 0, table.rows
    gain = np.divide(
        target.probability**2, played.probability, out=np.zeros(len(taken)), where=taken
    )
    by_row = sparse.csr_matrix((gain, np.arange(len(gain)), table.first_choice))
    onward = table.successor % (rows + 1), table.first_outcome  # The last column is the end.
    by_choice = [
        sparse.csr_matrix((table.probability * table.reward**k, *onward), (len(gain), rows + 1))
        for k in range(3)
    ]
    pooled, beyond = [by_row @ each for each in by_choice], (1 - reach**2) * table.per_row(gain)

    def back_up(matrices: list[Any], unweighted: Any, v: Floats) -> Floats:
        (chance, reward, square), (w, g, gg) = matrices, v
        first = reward @ w + gamma * (chance @ g)
        second = square @ w + gamma * (2 * (reward @ g) + gamma * (chance @ gg))
        return np.array([unweighted + reach**2 * (chance @ w), first, second])

    v = np.zeros((3, rows + 1))
    v[0] = 1
    steps = min(table.time_limit or _MOST_STEPS, _MOST_STEPS, _MOST_WORK // len(table.reward) + 1)
    for left in reversed(range(steps)):
        new = back_up(pooled, beyond, v)
        new[0] = new[0].clip(1)
        new *= np.minimum(_HOPELESS / new[0], 1)
        if not left or (np.abs(new[::2] - v[::2, :-1]) <= _SETTLED * v[::2, :-1]).all():
            break
        v[:, :-1] = new
    q = back_up(by_choice, 1 - reach**2, v)
    # Among look-alikes, the one with the wildest weights speaks for all.
    states, pairs = np.ones((3, len(table.index.states))), np.ones((3, len(table.index.state_of)))
    for cells, key, values in ((states, table.observation, new), (pairs, table.pair_of, q)):
        order = np.argsort(values[0])
        cells[:, key[order]] = values[:, order]
    return np.column_stack([new @ table.initial, states, pairs])


def _by_the_model(
    sampled: Summary, count: Floats, weighted: bool, cells: slice, origin: Origin
) -> Floats:
    table, stderr = origin.table, sampled.stderr
    if table is None or origin.behaviour is None or origin.target is None:
        return stderr
    if not table.repeats and table.horizon <= _SHORT:
        return stderr
    policies = TabularPolicy(table, origin.behaviour), TabularPolicy(table, origin.target)
    w, g, gg = _squared_weights(table, *policies, origin.reweighting or 0.0, origin.gamma)[:, cells]
    flattery = sampled.effective * w / count
    stderr = np.where(flattery > 2, stderr * np.sqrt(flattery), stderr)
    if weighted and origin.reweighting == 1 and not table.time_limit:
        # The large weights often come with the far-out returns: E[w² (G − mean)²] counts both.
        spread = (1 - 100 * _SETTLED) * gg - sampled.mean * (2 * g - sampled.mean * w)
        stderr = np.fmax(stderr, np.sqrt(spread / count) * (w > 1 + _SETTLED))
    return np.where(flattery > 100, np.inf, stderr)


def guarded(sampled: Summary, layers: Moments, cells: slice, origin: Origin) -> Summary:
    """`sampled`, with the standard errors raised where the weights are known to be understated."""
    if origin.reweighting is None:
        return sampled
    weights, count = layers[-1], layers[-1]["samples"]
    with np.errstate(all="ignore"):
        stderr = _by_the_model(sampled, count, len(layers) == 1, cells, origin)
        # Weights average 1 in the long run. Far below that, most of the target is yet to be seen.
        mean = weights["weight"] * np.exp2(weights["scale"]) / count
        error = np.maximum(mean / np.sqrt(np.maximum(sampled.effective, 1)), 1 / count)
        unseen = (count >= _ENOUGH) & (mean < 1 - _STANDARD_ERRORS * error)
    return sampled._replace(stderr=np.where(unseen, np.inf, stderr))
