"""The exact variance of an episode's return, for a sample that has missed something rare and large.

Such a sample looks precise, and is far from the truth. Where there is a model, it says how much
returns really vary. It never touches an estimate's mean.
"""

import numpy as np

from mcpure.core.estimate import FEW
from mcpure.core.record import Floats
from mcpure.results.origin import Origin
from mcpure.statistics.moments import Summary
from mcpure.tabular.bellman import chain_of, values_backward
from mcpure.tabular.policy import AnyTabularPolicy, TabularPolicy, rolled
from mcpure.tabular.table import Table, memoised

MOST_OUTCOMES = 1_000_000
MOST_STEPS, MOST_OUTCOME_STEPS = 10_000, 100_000_000
"""Past these, it is not worked out. The last two are for a time limit."""

_FAR_BELOW = 0.5
_BY_CHANCE = 1e-3  # A sample is not suspect if normal returns would vary as little this often.
_LOPSIDED = 0.25  # A skewness of the mean that a handful of far-out returns gives.
_ROUNDING = 1e-9


def _surprise(table: Table, probability: Floats, v: Floats, later: Floats, gamma: float) -> Floats:
    """By row: the mean of (r + γ V(next) − V)². Unlike E[G²] − V², it loses no digits."""
    error = table.reward + gamma * np.append(later, 0)[table.successor] - v[table.edges()[0]]
    return table.per_row(probability * table.per_choice(np.nan_to_num(error) ** 2))


def _untimed(policy: TabularPolicy, gamma: float) -> tuple[Floats, Floats]:
    table = policy.table
    probability = policy.probability * policy.reached[table.row_of]
    chain = chain_of(table, probability, gamma)
    v = chain.values(table.per_row(probability * table.expected_reward))
    if gamma < 1:
        chain = chain_of(table, probability, gamma**2)
    return v, chain.values(_surprise(table, probability, v, v, gamma))


def _timed(policy: AnyTabularPolicy, gamma: float, limit: int) -> tuple[Floats, Floats]:
    table, backward = policy.table, values_backward(policy, gamma)
    later = variance = next(backward)
    for step, v in zip(reversed(range(limit)), backward, strict=True):
        probability = policy.at(step)
        onward = gamma**2 * table.per_row(probability * (table.leads @ variance))
        later, variance = v, onward + _surprise(table, probability, v, later, gamma)
    return np.nan_to_num(later), variance


@memoised
def return_variance(table: Table, played: TabularPolicy, gamma: float) -> float:
    """Var(s) = E[(r + γ V(s′) − V(s))²] + γ² E[Var(s′)], and the spread of V over the starts."""
    limit, outcomes = table.time_limit or 0, len(table.reward) // table.copies
    if outcomes > MOST_OUTCOMES or limit > MOST_STEPS or limit * outcomes > MOST_OUTCOME_STEPS:
        return np.nan
    policy = rolled(table, played.probability)
    v, variance = _timed(policy, gamma, limit) if limit else _untimed(played, gamma)
    starts = np.flatnonzero(table.initial)
    initial, v, variance = table.initial[starts], v[starts], variance[starts]
    total = float(initial @ (variance + (v - initial @ v) ** 2))
    return total if total > (_ROUNDING * np.abs(v).max()) ** 2 else 0.0


def with_exact_variance(sampled: Summary, origin: Origin) -> Summary:
    """Summaries of the episode's return, with the exact error where theirs is far below.

    One that met rare returns too often overstates the variance, and its skew would cut the
    interval short on the truth's side. So that one's interval is made symmetric.
    """
    from scipy.special import chdtri

    table, count = origin.table, sampled.effective
    if table is None or origin.behaviour is None or origin.target is not None:
        return sampled
    low, high = origin.bounds
    with np.errstate(all="ignore"):
        share = np.minimum(chdtri(count - 1, 1 - _BY_CHANCE) / (count - 1), _FAR_BELOW)
        variance = sampled.stderr**2 * count
        tolerated = variance / share
        lopsided = (np.abs(sampled.skew_term) > _LOPSIDED * sampled.stderr) & (count > FEW)
    if np.isfinite(high - low):  # A small sample's interval allows for returns at the bounds.
        tolerated = np.where(count > FEW, tolerated, np.inf)
    greatest = (high - low) ** 2 / 4  # Of any variance within the bounds.
    if not (lopsided | (tolerated < greatest)).any():
        return sampled
    exact = return_variance(table, TabularPolicy(table, origin.behaviour), origin.gamma)
    stderr = np.where(tolerated < exact, np.sqrt(exact / np.maximum(count, 1)), sampled.stderr)
    skew_term = np.where(lopsided & (_FAR_BELOW * variance > exact), 0, sampled.skew_term)
    return sampled._replace(stderr=stderr, skew_term=skew_term)
