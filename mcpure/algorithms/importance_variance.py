"""The error that importance sampling really has, worked out on a model.

Heavy-tailed weights mislead: a sample looks most precise just when it has missed the large ones.
A model knows better, since a mean square obeys a Bellman equation in which π² / b stands for π:

    E[W²](s) = Σ π(a|s)² / b(a|s) × Σ P(s′|s, a) E[W²](s′)

With β for the discount on weights, δ = R + γ V′ − Q, and U = 1 − β + β W′, the same is done for one
episode's term in the error:

    whole or partial returns   X = W (G − V) = ρ ((R − V) U + γ V′ W′ + γ X′)
    corrected rewards          Y = ρ (δ + γ Y′ + Q − q̂) − (V − v̂)

The variance may be huge, or infinite, on account of long episodes that no sample holds. But to miss
those costs only what they are worth to the target. So for any horizon, the error is at most the
noise of the steps up to there, and a bias from the episodes that outlast it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mcpure.algorithms.importance_model import Chain, without_traps
from mcpure.algorithms.importance_sampling import Estimator, corrected_rewards
from mcpure.core.record import Floats
from mcpure.jit.compiling import kernel

_MOST_WORK, _MOST_STEPS = 5 * 10**8, 10**6
_HOPELESS, _NEGLIGIBLE = 1e60, 1e-6

_WEIGHED = ("ww", "wx", "xx", "yy")  # E[W²], E[W X], E[X²] and E[Y²].
_BEYOND = ("m0", "m1", "m2")  # The target's mean of (G − V)ᵏ in episodes that outlast the horizon.
_MOMENTS = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("value", *_WEIGHED, *_BEYOND),
            "going",  # The target's probability of outlasting the steps that were backed up.
            "lost",  # Its probability of coming to what the behaviour seems never to do.
            "untried",  # Its probability of coming to anything untried.
            "steps",  # Its steps until then, or until the end.
        )
    ],
    align=True,
)


class _Sweep(NamedTuple):
    gamma: float
    beta: float
    """The discount on weights."""
    guessed: bool
    """Whether q̂ is Q, or 0."""
    late: float
    """1 past the horizon, where an episode that ends has outlasted it; else 0."""


@kernel
def _back_up_q(chain: Chain, sweep: _Sweep, v: Any, q: Any) -> float:
    """`v` has one more row, for the end. Gives the variance of R + γ V′ over the steps seen."""
    gamma, beta, mean, square = sweep.gamma, sweep.beta, 0.0, 0.0
    onward, stops = (gamma if beta == 1 else 1.0), sweep.late * (1 - beta)
    origin = v[0].value  # Near enough to the mean that the variance is not lost to rounding.
    for choice in range(len(q)):
        outcomes = range(chain.first_outcome[choice], chain.first_outcome[choice + 1])
        value = ww = wx = xx = yy = m0 = m1 = m2 = going = lost = untried = steps = 0.0
        for i in outcomes:
            worth = chain.reward[i] + gamma * v[chain.successor[i]].value
            value += chain.probability[i] * worth
            mean += chain.frequency[i] * (worth - origin)
            square += chain.frequency[i] * ((worth - origin) ** 2 + chain.noise[i])
        for i in outcomes:
            p, later, noise = chain.probability[i], v[chain.successor[i]], chain.noise[i]
            paid = chain.reward[i] - value
            ahead, delta = paid + onward * later.value, paid + gamma * later.value
            # X = δ + b (W′ − 1) + γ X′, where E[W′] = 1 and E[X′] = 0.
            b, uu = beta * ahead, 1 + beta * beta * (later.ww - 1)
            ww += p * uu
            wx += p * (delta + beta * (b * (later.ww - 1) + gamma * later.wx))
            xx += p * (delta * delta + b * b * (later.ww - 1) + noise * uu)
            xx += p * gamma * (2 * b * later.wx + gamma * later.xx)
            yy += p * (delta * delta + noise + gamma * gamma * later.yy)
            on = p * beta
            m0 += p * stops + on * later.m0
            m1 += p * stops * paid + on * (ahead * later.m0 + onward * later.m1)
            m2 += p * stops * (paid * paid + noise) + on * (ahead * ahead + noise) * later.m0
            m2 += on * onward * (2 * ahead * later.m1 + onward * later.m2)
            going += on * later.going
            lost += on * later.lost
            untried += on * later.untried
            steps += on * later.steps
        it = q[choice]
        it.value, it.ww, it.wx, it.xx, it.yy, it.m0, it.m1, it.m2 = (
            value,
            ww,
            wx,
            xx,
            yy,
            m0,
            m1,
            m2,
        )
        it.going, it.lost, it.untried, it.steps = going, lost, untried, steps
    return max(square - mean * mean, 0.0)


@kernel
def _begin_v(chain: Chain, sweep: _Sweep, typical: float, v: Any, q: Any) -> None:
    """Untried actions end the episode, as good as the rest and as varied as a `typical` step."""
    for row in range(len(v) - 1):
        it, gain, outlasted = v[row], chain.untried_gain[row], sweep.late * chain.untried[row]
        it.value = it.wx = it.m1 = it.going = 0.0
        it.ww, it.xx, it.yy = gain, gain * typical, gain * typical
        it.m0, it.m2 = outlasted, outlasted * typical
        it.lost, it.untried, it.steps = chain.lost[row], chain.untried[row], 1.0
    for choice in range(len(q)):
        if chain.target[choice]:
            owner, tried = v[chain.row_of[choice]], 1 - chain.untried[chain.row_of[choice]]
            owner.value += chain.target[choice] / tried * q[choice].value


@kernel
def _back_up_v(chain: Chain, sweep: _Sweep, typical: float, v: Any, q: Any) -> None:
    for choice in range(len(q)):
        it, own = v[chain.row_of[choice]], q[choice]
        own.xx += chain.rarity[choice] * typical * own.ww
        own.yy += chain.rarity[choice] * typical
        p, gain, advantage = chain.target[choice], chain.gain[choice], own.value - it.value
        if p:
            it.ww += gain * own.ww
            it.wx += gain * (own.wx + advantage * own.ww)
            it.xx += gain * (own.xx + advantage * (2 * own.wx + advantage * own.ww))
            it.yy += gain * (own.yy + (0.0 if sweep.guessed else own.value**2))
            it.m0 += p * own.m0
            it.m1 += p * (own.m1 + advantage * own.m0)
            it.m2 += p * (own.m2 + advantage * (2 * own.m1 + advantage * own.m0))
            it.going += p * own.going
            it.lost += p * own.lost
            it.untried += p * own.untried
            it.steps += p * own.steps


@kernel
def _finish_v(chain: Chain, sweep: _Sweep, v: Any) -> float:
    """Gives the highest probability that the target's episode is still going."""
    going = 0.0
    for row in range(len(v) - 1):
        it = v[row]
        if not sweep.guessed:
            it.yy = max(it.yy + (chain.untried_gain[row] - 1) * it.value**2, 0.0)
        if it.ww > _HOPELESS:
            shrink = _HOPELESS / it.ww
            it.ww, it.wx, it.xx, it.yy = _HOPELESS, it.wx * shrink, it.xx * shrink, it.yy * shrink
        going = max(going, it.going)
    return going


@kernel
def _sweep(chain: Chain, sweep: _Sweep, steps: int, v: Any, q: Any) -> int:
    """Back up so many steps, or until the target's episodes are as good as over. Says how many."""
    for done in range(steps):
        typical = _back_up_q(chain, sweep, v, q)
        _begin_v(chain, sweep, typical, v, q)
        _back_up_v(chain, sweep, typical, v, q)
        if _finish_v(chain, sweep, v) < _NEGLIGIBLE:
            return done + 1
    return steps


def _back_up(chain: Chain, sweep: _Sweep, steps: int, v: Any, q: Any) -> int:
    """The same in strides, so that Ctrl-C is heard."""
    done, stride = 0, 10**7 // len(chain.reward) + 1
    v["m0"][-1] = sweep.late
    while done < steps and v["going"].max() >= _NEGLIGIBLE:
        done += _sweep(chain, sweep, min(stride, steps - done), v, q)
    return done


class Horizon(NamedTuple):
    """By cell: the whole episode, then each row, then each choice."""

    variance: Floats
    """Of one episode's sample, from the steps up to the horizon."""
    squared_weight: Floats
    """The mean, of the weight of those steps."""
    beyond: Floats
    """The target's probability of outlasting the horizon."""
    bias: Floats
    """The most that it costs to see no such episode."""


class Errors(NamedTuple):
    horizons: Horizon
    """By horizon and cell. The first horizon takes in whole episodes."""
    lost: Floats
    """By cell: the target's probability of going where the model cannot follow."""
    untried: float
    """The probability that an episode of the target's comes to an action never tried."""
    steps: float
    """Its mean length, up to and with that action."""


def errors_of(chain: Chain, estimator: Estimator, gamma: float, time_limit: int | None) -> Errors:
    late = _Sweep(gamma, estimator.weight_discount(gamma), estimator.name == "doubly_robust", 1.0)
    if late.beta == 1 and not time_limit:
        chain = without_traps(chain)
    at_the_end, q = (
        np.zeros(len(chain.initial) + 1, _MOMENTS),
        np.zeros(len(chain.target), _MOMENTS),
    )
    at_the_end["ww"], at_the_end["m0"], at_the_end["going"][:-1] = 1, 1, 1
    most = min(_MOST_STEPS, _MOST_WORK // len(chain.reward) + 1, time_limit or _MOST_STEPS)
    length = _back_up(chain, late, most, later := at_the_end.copy(), q)
    whole = _by_cell(chain, later, q)
    largest = np.abs(q["value"][chain.target > 0]).max(initial=0)
    horizons, early, done = [], late._replace(late=0.0), 0
    if length == time_limit:  # What lies past a horizon then depends on how far off that is.
        for steps in _horizons(length):
            done += _back_up(chain, late, length - steps - done, at_the_end, q)
            _back_up(chain, early, steps, v := _at_the_horizon(at_the_end, steps < length), q)
            horizons.append(_horizon(_by_cell(chain, v, q), estimator, largest))
    else:
        v = _at_the_horizon(later, True)
        for steps in sorted(_horizons(length)):
            done += _back_up(chain, early, steps - done, v, q)
            horizons.insert(0, _horizon(_by_cell(chain, v, q), estimator, largest))
    stacked = Horizon(*map(np.array, zip(*horizons, strict=True)))
    return Errors(stacked, whole["lost"].copy(), whole["untried"][0], whole["steps"][0])


def _at_the_horizon(later: Any, outlasted: bool) -> Any:
    """The steps past it keep their worth to the target, and add no noise."""
    v = later.copy()
    v["ww"], v["m0"], v["going"][:-1] = 1, outlasted, 1
    v["wx"] = v["xx"] = v["yy"] = 0
    return v


def _horizons(steps: int) -> Iterator[int]:
    while steps:
        yield steps
        steps = steps * 2 // 3


def _by_cell(chain: Chain, v: Any, q: Any) -> Any:
    v, start = v[:-1], np.zeros(1, _MOMENTS)
    for name in _MOMENTS.names or ():
        start[name] = chain.initial @ v[name]
    advantage = v["value"] - start["value"]
    for none, first, second in (_WEIGHED[:3], _BEYOND):
        start[first] += chain.initial @ (advantage * v[none])
        start[second] += chain.initial @ (advantage * (2 * v[first] + advantage * v[none]))
    start["yy"] += chain.initial @ advantage**2
    return np.concatenate([start, v, q])


def _horizon(it: Any, estimator: Estimator, largest: float) -> Horizon:
    value, variance, square = it["value"], it["xx"], it["m2"]
    if estimator.samples is corrected_rewards:  # It misses only the rest of such an episode.
        variance, square = it["yy"], it["m0"] * largest**2
    elif not estimator.divides_by_weights:  # W G − V = X + V (W − 1)
        variance = variance + value * (2 * it["wx"] + value * (it["ww"] - 1))
        square = square + value * (2 * it["m1"] + value * it["m0"])
    bias = np.sqrt(np.maximum(it["m0"] * square, 0))  # By Cauchy and Schwarz.
    return Horizon(np.maximum(variance, 0), it["ww"].copy(), it["m0"].copy(), bias)
