"""The default learner, and how it sets itself between rounds of episodes.

How it acts and updates within one is in `automatic_control.py`. Each rule here goes by ratios of
returns, so that the unit of reward cannot matter. The constants come from trials on the first ten
tasks of `pipelines/every_learner.py`.
"""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
from attrs import frozen

from mcpure.algorithms.action_values import ActionValues
from mcpure.algorithms.adaptive_starts import starts_by_doubt
from mcpure.algorithms.automatic_control import BY_PAIR, ROUND, AutomaticControl, revalue
from mcpure.algorithms.epsilon_greedy import improve
from mcpure.algorithms.learner import Learner, NextRound
from mcpure.algorithms.schedules import Schedule
from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import inlined, kernel
from mcpure.statistics.estimates import Estimates

_GROWTH = 0.1  # A round's length, as a share of the episodes before it.
_TOLERATED_DRIFT = 0.4  # In standard errors.
_LEAST_FORGETTING, _MOST_FORGETTING = 1.5, 8.0
_RETRY_BUDGET = 0.2  # What retries may cost an episode, in standard deviations of its return.
_PRIOR_RETURNS = 2  # A rival's variance leans toward the greedy action's, as if by so many more.
_STUCK_POWER = 3  # A few time-outs among many episodes should add hardly any retries.
_UNTRIED = 1e150  # Above any return, so that every action is tried once before any is again.
_GOLDEN_RATIO = np.uint64(0x9E37_79B9_7F4A_7C15)  # Its fractional part, times 2⁶⁴.


class _Returns(NamedTuple):
    """By pair, with zeros where there is none."""

    mean: Floats
    variance: Floats
    effective: Floats
    """The effective sample size."""
    weight: Floats
    """Of all of them, where a new one weighs 1. So it falls while a pair is left untried."""


@kernel
def _fill_epsilons(episode: Floats, out: Floats) -> None:
    """The squares of numbers that spread evenly from 0 to 1, in any run of episodes."""
    for i in range(len(out)):
        out[i] = (np.float64(np.uint64(episode[i]) * _GOLDEN_RATIO) * 2.0**-64) ** 2


def _epsilons(episode: Floats) -> Floats:
    out = np.empty(len(episode))
    _fill_epsilons(episode, out)
    return out


@frozen(repr=False)
class Automatic(Learner):
    """The default learner: Monte Carlo control with no settings.

    Q is an average of sampled returns in which old ones fade, the faster the more the policy
    still changes. An episode wanders for a while, tries one action at random, and goes on
    greedily. Where the environment allows, some episodes start where the best action is in doubt.
    """

    weighs_returns: ClassVar[bool] = True
    # Among many actions, the highest average is often a lucky one that has had few returns.
    caution: ClassVar[float] = 1.0

    def init(self, q: ActionValues, gamma: float) -> AutomaticControl:
        now = np.zeros(1, ROUND)
        now["usual_start"], now["horizon"], now["forgetting"] = 1, 100, _MOST_FORGETTING
        return AutomaticControl(q, np.zeros(len(q.pairs), BY_PAIR), now)

    def initial_value(self) -> float:
        return _UNTRIED

    def exploration(self) -> Schedule:
        return _epsilons

    def round_after(self, episodes: int, pairs: int) -> float:
        return max(20, pairs // 32, int(_GROWTH * episodes))

    def begin_round(self, state: AutomaticControl, coming: NextRound) -> Floats | None:
        now, q = state.round[0], coming.estimates()
        returns = _returns(state, q)
        if not returns.weight.any():
            now["usual_episodes"] += coming.episodes
            return None
        length = max(now["usual_steps"] / now["usual_episodes"], 1)
        _forget(state, returns, length, coming)
        now["lowest"] = returns.mean[returns.weight > 0].min()
        state.pairs["step_cost"] = _noise(state, returns, q) / length * min(0.1, 100 / coming.done)
        now["horizon"] = _horizon(state, length, coming.gamma)
        _set_trends(state, returns, q.index.state_of)
        _set_retries(state, returns, length)
        # Long episodes find their own way to most states, and gain little by a chosen start.
        due, now["chosen_share"] = divmod(now["chosen_share"] + min(length**-0.5, 0.9), 1)
        if due and coming.startable.any():
            now["usual_start"] = now["tau_below"] = 0
            return _starts(state, q, coming)
        # Where the greedy policy gives up at once, some episodes must still wander a few steps.
        now["usual_start"], now["tau_below"] = (
            1,
            max(1.2 * length, min(2 * now["most_before_repeat"], 16)),
        )
        now["usual_steps"] /= 2
        state.pairs["usual_visits"] /= 2
        now["usual_episodes"] = now["usual_episodes"] / 2 + coming.episodes
        return None


def _returns(state: AutomaticControl, q: Estimates) -> _Returns:
    cells = state.q.returns
    variance = np.where(q.effective > 1, q.stderr, 0) ** 2 * np.maximum(q.effective - 1, 0)
    weight = cells["weight"] * np.exp2(cells["scale"] - state.round[0]["log_weight"])
    return _Returns(np.where(weight > 0, q.mean, 0), variance, q.effective, weight)


def _spread(returns: _Returns) -> float:
    """The standard deviation of all recent returns."""
    share = returns.weight / returns.weight.sum()
    about_the_mean = returns.mean - (share * returns.mean).sum()
    return math.sqrt((share * (returns.variance + about_the_mean**2)).sum())


def _noise(state: AutomaticControl, returns: _Returns, q: Estimates) -> Floats:
    """By pair: the scale of the differences that its state's leading actions may owe to chance.

    A large reward that none of them earns must not count, or it would drown true differences.
    """
    first, state_of, tried = state.q.first_pair, q.index.state_of, returns.weight > 0
    best = np.maximum.reduceat(np.where(tried, returns.mean, -np.inf), first)[state_of]
    leading = tried & (best - returns.mean <= 3 * q.stderr)
    own = np.where(leading, 30 * np.sqrt(returns.variance) + 1e-6 * np.abs(returns.mean), 0)
    noise: Floats = np.minimum(np.maximum.reduceat(own, first), _spread(returns))[state_of]
    return noise


def _drift(state: AutomaticControl, returns: _Returns) -> float:
    """How far the last round's returns were from the older ones, in Q's standard errors."""
    old = state.pairs["old_weight"]
    both = np.flatnonzero((old > 3) & (returns.weight > old + 0.5) & (returns.variance > 0))
    if len(both) < 2:
        return _TOLERATED_DRIFT
    new_share = 1 - old[both] / returns.weight[both]
    apart = (returns.mean[both] - state.pairs["old_value"][both]) / new_share
    errors = apart / np.sqrt(returns.variance[both] / returns.effective[both])
    return abs(float((new_share * errors.clip(-10, 10)).sum() / new_share.sum()))


def _forget(state: AutomaticControl, returns: _Returns, length: float, coming: NextRound) -> None:
    """Forget faster while old returns are off by more than their noise, and else more slowly."""
    now, excess = state.round[0], min(_drift(state, returns) / _TOLERATED_DRIFT - 1, 1)
    wanted = max(now["forgetting"] * math.exp(excess / 5), _LEAST_FORGETTING)
    # A return that follows few later decisions cannot go far out of date.
    now["forgetting"] = min(wanted, 0.5 + 2.5 * math.log(length) ** 1.5, _MOST_FORGETTING)
    rise = now["forgetting"] * math.log2(1 + coming.episodes / coming.done)
    now["log_weight"] += rise
    state.pairs["old_value"], state.pairs["old_weight"] = returns.mean, returns.weight * 0.5**rise


def _horizon(state: AutomaticControl, length: float, gamma: float) -> float:
    """Well beyond most episodes. It rises slowly, since loops themselves make episodes long."""
    now = state.round[0]
    worth_waiting = 20 / (1 - gamma) if gamma < 1 else math.inf
    return float(
        max(
            min(20 + 4 * length, 1.5 * now["horizon"], worth_waiting), 2 * now["most_before_repeat"]
        )
    )


def _set_trends(state: AutomaticControl, returns: _Returns, state_of: Codes) -> None:
    """Regress each state's returns on the step, if time runs out often enough to matter there."""
    if not state.pairs["out_of_time"].any():
        return
    weight = np.bincount(state_of, returns.weight)
    out_of_time, variance, covariance = (
        np.bincount(state_of, returns.weight * state.pairs[name])
        for name in ("out_of_time", "when_variance", "when_covariance")
    )
    matters = (out_of_time > weight / 100) & (variance > weight) & (weight > 10)
    trend = np.divide(covariance, variance, out=np.zeros(len(weight)), where=matters)
    state.pairs["trend"] = trend[state_of]


def _starts(state: AutomaticControl, q: Estimates, coming: NextRound) -> Floats:
    """Where the best action is in doubt, and more so where episodes often come.

    A state that they now pass by still counts: they may come once it is played well.
    """
    state_of = q.index.state_of
    visits = np.bincount(state_of, state.pairs["usual_visits"]) + 1e-9
    importance = visits / visits.mean() + 0.5
    weights = starts_by_doubt(q, q.effective, coming.episodes, importance[state_of])
    starts: Floats = (weights + weights.mean() / 20) * coming.startable[state_of]
    return starts


@inlined
def _retry(
    returns: _Returns, rival: int, best: int, gap: float, length: float, stuck: float
) -> float:
    """The rival's chance of being the better one, but no more often than costs little."""
    variance, effective = returns.variance, returns.effective
    weight = returns.weight[rival]
    own = effective[rival] * variance[rival] + _PRIOR_RETURNS * variance[best]
    own /= effective[rival] + _PRIOR_RETURNS
    error_of_best = variance[best] / effective[best]
    # A few returns that agree prove little, so the gap itself counts toward their variance.
    error = (own + _PRIOR_RETURNS * gap**2 / (weight + _PRIOR_RETURNS)) / weight + error_of_best
    doubt = math.exp(-(gap**2) / error / 4) if gap > 0 else 1.0
    cost = length * (gap + math.sqrt(own / effective[rival] + error_of_best))
    affordable = _RETRY_BUDGET * math.sqrt(variance[best]) / cost if cost > 0 else 0.0
    return float(doubt * min(affordable + stuck, 1.0))


@kernel
def _set_retries(learner: Any, returns: _Returns, length: float) -> None:
    """Also makes the policy greedy again, since the cost of a step has changed."""
    q = learner.q
    for state in range(len(q.first_pair)):
        first, best = np.int64(q.first_pair[state]), -1
        for pair in range(first, first + q.action_count[state]):
            if returns.weight[pair] > 0:
                revalue(learner, pair)
                if best < 0 or q.pairs[pair].score > q.pairs[best].score:
                    best = pair
        if best < 0:
            continue
        improve(q, state)
        # Where greedy episodes mostly run out of time, one try changes nothing: it takes many.
        stuck = learner.pairs[best].out_of_time ** _STUCK_POWER
        for pair in range(first, first + q.action_count[state]):
            own = learner.pairs[pair]
            if returns.weight[pair] > 0:
                gap = q.pairs[best].score - q.pairs[pair].score
                own.retry = _retry(returns, pair, best, gap, length, stuck)
            else:
                own.retry = 1.0
