"""The exact variance of a return, for a sample that has missed something rare and large.

Such a sample looks precise, and is far from the truth. Where there is a model, it says how much
returns really vary. It never touches an estimate's mean.
"""

from collections.abc import Callable, Hashable

import numpy as np

from mcpure.core.environment import Bounds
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
def _by_row(table: Table, played: TabularPolicy, gamma: float) -> tuple[Floats, Floats]:
    """V, and Var(s) = E[(r + γ V(s′) − V(s))²] + γ² E[Var(s′)], with any time limit all ahead."""
    limit, outcomes = table.time_limit or 0, len(table.reward) // table.copies
    if outcomes > MOST_OUTCOMES or limit > MOST_STEPS or limit * outcomes > MOST_OUTCOME_STEPS:
        unknown = np.full(len(table.initial), np.nan)
        return unknown, unknown
    policy = rolled(table, played.probability)
    return _timed(policy, gamma, limit) if limit else _untimed(played, gamma)


def _unless_rounding(variance: float, v: Floats) -> float:
    return 0.0 if variance <= (_ROUNDING * np.abs(v).max()) ** 2 else variance


def return_variance(played: TabularPolicy, gamma: float) -> float:
    """Of the episode's return: the starts' own variance, and the spread of V over them."""
    table = played.table
    starts = np.flatnonzero(table.initial)
    v, variance = (values[starts] for values in _by_row(table, played, gamma))
    initial = table.initial[starts]
    return _unless_rounding(float(initial @ (variance + (v - initial @ v) ** 2)), v)


def state_variance(played: TabularPolicy, gamma: float, state: Hashable) -> float:
    """Of the return from a state. Where several look alike, it is the least of theirs."""
    table = played.table
    v, variance = _by_row(table, played, gamma)
    alike = table.observation == table.index.state_number(state)
    rows = np.flatnonzero(alike & np.isfinite(played.distance)) % len(v)
    return _unless_rounding(float(variance[rows].min()), v[rows])


def with_variance_within(sampled: Summary, bounds: Bounds, limits: Callable[[], Bounds]) -> Summary:
    """Given the least and the most that the true variance is, raise errors that are far below.

    A sample that met rare returns too often overstates the variance, and its skew would cut the
    interval short on the truth's side. So that one's interval is made symmetric.
    """
    from scipy.special import chdtri

    (low, high), count = bounds, sampled.effective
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
    least, most = limits()
    stderr = np.where(tolerated < least, np.sqrt(least / np.maximum(count, 1)), sampled.stderr)
    skew_term = np.where(lopsided & (_FAR_BELOW * variance > most), 0, sampled.skew_term)
    return sampled._replace(stderr=stderr, skew_term=skew_term)


def on_policy(origin: Origin) -> TabularPolicy | None:
    """The policy on its model, if there is one and the estimates are of its own returns."""
    if origin.table is None or origin.behaviour is None or origin.target is not None:
        return None
    return TabularPolicy(origin.table, origin.behaviour)


def with_exact_variance(sampled: Summary, origin: Origin) -> Summary:
    """Summaries of the episode's return, with the exact error where theirs is far below."""
    if (played := on_policy(origin)) is None:
        return sampled

    def limits() -> Bounds:
        exact = return_variance(played, origin.gamma)
        return exact, exact

    return with_variance_within(sampled, origin.bounds, limits)
