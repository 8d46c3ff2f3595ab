"""The variance that importance sampling really has, worked out on a model.

Heavy-tailed weights mislead: a sample looks most precise just when it has missed the large ones.
A model knows better, since a mean square obeys a Bellman equation in which π² / b stands for π:

    E[W²](s) = Σ π(a|s)² / b(a|s) × Σ P(s′|s, a) E[W²](s′)

The model is the task's table, or else the one counted from the episodes. With β for the discount
on weights, δ = R + γ V′ − Q, and U = 1 − β + β W′, the same is done for the error of one episode:

    whole or partial returns   X = W (G − V) = ρ ((R − V) U + γ V′ W′ + γ X′)
    corrected rewards          Y = ρ (δ + γ Y′ + Q − q̂) − (V − v̂)
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mcpure.algorithms.counted_model import endless
from mcpure.algorithms.importance_sampling import Estimator, corrected_rewards
from mcpure.core.record import Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.statistics.counts import Counts
from mcpure.tabular.policy import TabularPolicy

_MOST_WORK, _MOST_STEPS = 2 * 10**9, 10**6
_HOPELESS, _NEGLIGIBLE = 1e60, 1e-6
_SURPRISING = 5  # An untried action is no accident if the target would have taken it so often.

_MOMENTS = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("value", "ww", "wx", "xx", "yy"),  # V or Q, then E[W²], E[W X], E[X²] and E[Y²].
            "going",  # The target's probability of outlasting the steps that were looked at.
            "lost",  # Its probability of coming to what the behaviour seems never to do.
            "untried",  # Its probability of coming to anything untried.
            "steps",  # Its steps until then, or until the end.
        )
    ],
    align=True,
)


class Chain(NamedTuple):
    """A model with both policies. Rows have choices, and choices have outcomes."""

    initial: Floats
    row_of: Ints
    target: Floats
    """By choice: π, or 0 if it was never tried."""
    gain: Floats
    """By choice: π² / b."""
    rarity: Floats
    """By choice: the share of a typical step's variance to add for outcomes not yet seen."""
    first_outcome: Ints
    probability: Floats
    reward: Floats
    noise: Floats
    """By outcome: the variance of the reward."""
    successor: Ints
    untried: Floats
    """By row: the target's probability of the actions that were never tried."""
    untried_gain: Floats
    lost: Floats
    """By row: the same probability, where it is too much for chance to explain."""
    frequency: Floats
    """By outcome: its share of the steps seen."""


def chain_of_table(behaviour: TabularPolicy, target: Floats) -> Chain:
    table, taken = behaviour.table, behaviour.probability > 0
    gain = np.divide(target**2, behaviour.probability, out=np.zeros(len(taken)), where=taken)
    by_row, by_outcome = np.zeros(table.rows), np.zeros(len(table.reward))
    return _writable(
        table.initial, table.row_of, target * taken, gain, np.zeros(len(gain)), table.first_outcome,
        table.probability, table.reward, by_outcome, table.successor, by_row, by_row, by_row,
        by_outcome,
    )  # fmt: skip


def chain_of_counts(counts: Counts) -> Chain:
    tries, visits = np.maximum(counts.tries, 1), counts.per_state(counts.tries)
    target = np.nan_to_num(counts.target) * (counts.tries > 0)
    untried = counts.rest(target)
    # What was never tried has at most the probability left over, and hardly over 1 / visits.
    left_over, rare = counts.rest(counts.behaviour / tries), 1 / np.maximum(visits, 1)
    untried_gain = untried**2 / np.where(left_over > 0, np.minimum(left_over, rare), rare)
    return _writable(
        counts.starts / counts.starts.sum(), counts.index.state_of.astype(np.int64), target,
        target**2 * counts.inverse / tries, 1 / tries**2, counts.first_transition,
        counts.probabilities(counts.count), counts.reward, counts.scatter / counts.count,
        np.maximum(counts.next_state, -1), untried, untried_gain,
        untried * (untried * visits >= _SURPRISING), counts.count / counts.count.sum(),
    )  # fmt: skip


def _writable(*arrays: Any) -> Chain:
    """So that one compiled kernel serves every chain."""
    return Chain(*map(np.array, arrays))


def _without_traps(chain: Chain) -> Chain:
    """Where the target would never end an episode, nothing is known of it."""
    choice = np.repeat(np.arange(len(chain.target)), np.diff(chain.first_outcome))
    taken = (chain.target[choice] > 0) & (chain.probability > 0)
    trapped = endless(chain.untried > 0, chain.row_of[choice[taken]], chain.successor[taken])
    free = ~trapped[chain.row_of]
    untried, untried_gain, lost = (
        np.where(trapped, 1.0, each) for each in (chain.untried, chain.untried_gain, chain.lost)
    )
    return chain._replace(
        target=chain.target * free, gain=chain.gain * free, untried=untried,
        untried_gain=untried_gain, lost=lost,
    )  # fmt: skip


@kernel
def _back_up_q(chain: Chain, gamma: float, reach: float, v: Any, q: Any) -> float:
    """`v` has one more row, for the end. Gives the variance of R + γ V′ over the steps seen."""
    mean = square = 0.0
    origin = v[0].value  # Near enough to the mean that the variance is not lost to rounding.
    for choice in range(len(q)):
        outcomes = range(chain.first_outcome[choice], chain.first_outcome[choice + 1])
        value = ww = wx = xx = yy = going = lost = untried = steps = 0.0
        for i in outcomes:
            worth = chain.reward[i] + gamma * v[chain.successor[i]].value
            value += chain.probability[i] * worth
            mean += chain.frequency[i] * (worth - origin)
            square += chain.frequency[i] * ((worth - origin) ** 2 + chain.noise[i])
        for i in outcomes:
            p, later, noise = chain.probability[i], v[chain.successor[i]], chain.noise[i]
            # X = a + b W′ + γ X′, where E[W′] = 1 and E[X′] = 0.
            a = (1 - reach) * (chain.reward[i] - value)
            b = reach * (chain.reward[i] - value) + gamma * later.value
            uu = 1 + reach * reach * (later.ww - 1)
            ww += p * uu
            wx += p * (a + b + reach * (b * (later.ww - 1) + gamma * later.wx))
            xx += p * ((a + b) ** 2 + b * b * (later.ww - 1) + noise * uu)
            xx += p * gamma * (2 * b * later.wx + gamma * later.xx)
            yy += p * ((a + b) ** 2 + noise + gamma * gamma * later.yy)
            going += p * reach * later.going
            lost += p * reach * later.lost
            untried += p * reach * later.untried
            steps += p * reach * later.steps
        it = q[choice]
        it.value, it.ww, it.wx, it.xx, it.yy = value, ww, wx, xx, yy
        it.going, it.lost, it.untried, it.steps = going, lost, untried, steps
    return max(square - mean * mean, 0.0)


@kernel
def _begin_v(chain: Chain, typical: float, v: Any, q: Any) -> None:
    """Untried actions end the episode, as good as the rest and as varied as a `typical` step."""
    for row in range(len(v) - 1):
        it, gain = v[row], chain.untried_gain[row]
        it.value = it.wx = it.going = 0.0
        it.ww, it.xx, it.yy = gain, gain * typical, gain * typical
        it.lost, it.untried, it.steps = chain.lost[row], chain.untried[row], 1.0
    for choice in range(len(q)):
        if chain.target[choice]:
            owner, tried = v[chain.row_of[choice]], 1 - chain.untried[chain.row_of[choice]]
            owner.value += chain.target[choice] / tried * q[choice].value


@kernel
def _back_up_v(chain: Chain, typical: float, guessed: bool, v: Any, q: Any) -> None:
    for choice in range(len(q)):
        it, own = v[chain.row_of[choice]], q[choice]
        own.xx += chain.rarity[choice] * typical * own.ww
        own.yy += chain.rarity[choice] * typical
        p, gain, advantage = chain.target[choice], chain.gain[choice], own.value - it.value
        if p:
            it.ww += gain * own.ww
            it.wx += gain * (own.wx + advantage * own.ww)
            it.xx += gain * (own.xx + advantage * (2 * own.wx + advantage * own.ww))
            it.yy += gain * (own.yy + (0.0 if guessed else own.value**2))
            it.going += p * own.going
            it.lost += p * own.lost
            it.untried += p * own.untried
            it.steps += p * own.steps


@kernel
def _finish_v(chain: Chain, guessed: bool, v: Any) -> float:
    """Gives the highest probability that the target's episode is still going."""
    going = 0.0
    for row in range(len(v) - 1):
        it = v[row]
        if not guessed:
            it.yy = max(it.yy + (chain.untried_gain[row] - 1) * it.value**2, 0.0)
        if it.ww > _HOPELESS:
            shrink = _HOPELESS / it.ww
            it.ww, it.wx, it.xx, it.yy = _HOPELESS, it.wx * shrink, it.xx * shrink, it.yy * shrink
        going = max(going, it.going)
    return going


@kernel
def _look_ahead(
    chain: Chain, gamma: float, reach: float, guessed: bool, steps: int, v: Any, q: Any
) -> bool:
    """So many steps further, or until the target's episodes are as good as over. Says which."""
    for _ in range(steps):
        typical = _back_up_q(chain, gamma, reach, v, q)
        _begin_v(chain, typical, v, q)
        _back_up_v(chain, typical, guessed, v, q)
        if _finish_v(chain, guessed, v) < _NEGLIGIBLE:
            return True
    return False


class Spread(NamedTuple):
    """For the whole episode, then for each row, then for each choice."""

    variance: Floats
    """Of one episode's sample."""
    squared_weight: Floats
    lost: Floats
    """The target's probability of going where the model cannot follow."""
    untried: float
    """The probability that an episode of the target's comes to an action never tried."""
    steps: float
    """Its mean length, up to and with that action."""


def spread_of(chain: Chain, estimator: Estimator, gamma: float, time_limit: int | None) -> Spread:
    reach, guessed = estimator.reach(gamma), estimator.name == "doubly_robust"
    if reach == 1 and not time_limit:
        chain = _without_traps(chain)
    v, q = np.zeros(len(chain.initial) + 1, _MOMENTS), np.zeros(len(chain.target), _MOMENTS)
    v["ww"], v["going"][:-1] = 1, 1
    most = min(_MOST_STEPS, _MOST_WORK // len(chain.reward) + 1)
    steps, stride = min(time_limit or most, most), 10**7 // len(chain.reward) + 1
    for done in range(0, steps, stride):  # In strides, so that Ctrl-C is heard.
        if _look_ahead(chain, gamma, reach, guessed, min(stride, steps - done), v, q):
            break
    v, start = v[:-1], np.zeros(1, _MOMENTS)
    for name in _MOMENTS.names or ():
        start[name] = chain.initial @ v[name]
    advantage = v["value"] - start["value"]
    start["wx"] += chain.initial @ (advantage * v["ww"])
    start["xx"] += chain.initial @ (advantage * (2 * v["wx"] + advantage * v["ww"]))
    start["yy"] += chain.initial @ advantage**2
    it = np.concatenate([start, v, q])
    variance = it["xx"]
    if estimator.samples is corrected_rewards:
        variance = it["yy"]
    elif estimator.averaged is not None:  # W G − V = X + V (W − 1)
        variance = variance + it["value"] * (2 * it["wx"] + it["value"] * (it["ww"] - 1))
    lost = it["lost"] + (0 if steps == time_limit else it["going"] * (it["going"] > _NEGLIGIBLE))
    whole = (float(start[name][0]) for name in ("untried", "steps"))
    return Spread(np.maximum(variance, 0), it["ww"], lost, *whole)
