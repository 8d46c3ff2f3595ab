"""Off-policy prediction by importance sampling (Sutton & Barto, sections 5.5 to 5.9).

The episodes follow a behaviour b, and the values wanted are those of a target π. Each step has the
ratio ρ = π(A|S) / b(A|S). Going backward through an episode, with ′ for the next step:

    weight      W = ρ W′          from W = 1 at the end
    return      G = R + γ G′      from G = 0

    5.5  ordinary            V(s) = the average of W G over the visits to s
    5.5  weighted            V(s) = Σ W G / Σ W
    5.8  discounting-aware   V(s) = Σ W G / Σ W too (there is no ordinary form here), where
                             discounting is a chance 1 − γ of ending at each step:
                             W = ρ (1 − γ + γ W′), and G′ counts by its share of that weight
    5.9  per-decision        V(s) = the average of Y = ρ (R + γ Y′)
         doubly robust       V(s) = the average of Y = v̂(S) + ρ (R + γ Y′ − q̂(S, A))

Q(s, a) takes its action as given, so it leaves out the first ρ. `importance_fold.py` adds the
samples made here to running sums, which like section 5.6's update need no list of returns. Section
5.7 is a learner, in `off_policy_control.py`.

A product of many ratios leaves the range of a float, so a weight is held as weight × 2^scale.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from attrs import field, frozen

from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import kernel
from mcpure.statistics.moments import Samples, in_range
from mcpure.tabular.returns import fill_returns


class Steps(NamedTuple):
    """Step `t` is transition `transition[t]`, in episode `episode[t]`. Episodes may be mixed."""

    transition: Codes
    episode: Codes
    episodes: int
    reward: Floats
    """By transition."""
    ratio: Floats
    """By transition: ρ."""
    gamma: float


class Guess(NamedTuple):
    """Values to correct: step `t` has q̂ = `q[at[t]]` and v̂ = `v[at[t]]`."""

    at: Codes
    q: Floats
    v: Floats


class Backward(NamedTuple):
    """What the backward pass fills in."""

    later: Samples
    """By episode: V's sample at the next step, and so in the end that of the whole episode."""
    v: Samples
    q: Samples


def init(steps: Steps) -> Backward:
    """Every episode at its end, where W = 1 and G = 0."""
    later = Samples(np.zeros(steps.episodes), np.ones(steps.episodes), np.zeros(steps.episodes))
    v, q = np.empty((2, 3, len(steps.transition)))
    return Backward(later, Samples(*v), Samples(*q))


@kernel
def weigh(steps: Steps, later: Samples, v: Samples, q: Samples) -> None:
    """W = ρ W′."""
    for t in range(len(steps.transition) - 1, -1, -1):
        e, ratio = steps.episode[t], steps.ratio[steps.transition[t]]
        q.weight[t], q.scale[t] = later.weight[e], later.scale[e]
        weight, scale = in_range(later.weight[e] * ratio, later.scale[e])
        v.weight[t] = later.weight[e] = weight
        v.scale[t] = later.scale[e] = scale


@kernel
def weigh_each_horizon(steps: Steps, later: Samples, v: Samples, q: Samples) -> None:
    """W = ρ (1 − γ + γ W′), and G = R + G′ × the share of that which goes on."""
    gamma = steps.gamma
    for t in range(len(steps.transition) - 1, -1, -1):
        k, e = steps.transition[t], steps.episode[t]
        scale = max(later.scale[e], 0.0) if later.weight[e] and gamma else 0.0
        going_on = gamma * later.weight[e] * 2.0 ** min(later.scale[e] - scale, 0.0)
        q.weight[t], q.scale[t] = (1 - gamma) * 2.0**-scale + going_on, scale
        q.value[t] = later.value[e] = steps.reward[k] + going_on / q.weight[t] * later.value[e]
        weight, scale = in_range(q.weight[t] * steps.ratio[k], scale)
        v.weight[t] = later.weight[e] = weight
        v.scale[t] = later.scale[e] = scale


@kernel
def correct_each_decision(steps: Steps, guess: Guess, later: Floats, v: Floats, q: Floats) -> None:
    """Y = v̂ + ρ (R + γ Y′ − q̂)."""
    for t in range(len(steps.transition) - 1, -1, -1):
        k, e, at = steps.transition[t], steps.episode[t], guess.at[t]
        q[t] = steps.reward[k] + steps.gamma * later[e]
        v[t] = later[e] = guess.v[at] + steps.ratio[k] * (q[t] - guess.q[at])


@kernel
def _multiply(samples: Samples, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = samples.value[i] * samples.weight[i]
        if samples.scale[i]:
            out[i] *= 2.0 ** min(samples.scale[i], 1023.0)


def whole_returns(steps: Steps, _: Guess) -> Backward:
    """Section 5.5: each return, with the product of all the ratios that follow."""
    later, v, q = init(steps)
    weigh(steps, later, v, q)
    fill_returns(steps.transition, steps.episode, steps.reward, steps.gamma, later.value, q.value)
    return Backward(later, v._replace(value=q.value), q)


def partial_returns(steps: Steps, guess: Guess) -> Backward:
    """Section 5.8: the flat returns up to each horizon, each with the ratios up to there."""
    if steps.gamma == 1:  # The only horizon is the end.
        return whole_returns(steps, guess)
    later, v, q = init(steps)
    weigh_each_horizon(steps, later, v, q)
    return Backward(later, v._replace(value=q.value), q)


def corrected_rewards(steps: Steps, guess: Guess) -> Backward:
    """Section 5.9 where the guess is 0, and else doubly robust. W serves only to judge them."""
    later, v, q = init(steps)
    (weigh if steps.gamma == 1 else weigh_each_horizon)(steps, later, v, q)
    later.value.fill(0)
    correct_each_decision(steps, guess, later.value, v.value, q.value)
    return Backward(later, v, q)


def times_weight(samples: Samples) -> Floats:
    _multiply(samples, products := np.empty(len(samples.value)))
    return products


def as_it_is(samples: Samples) -> Floats:
    return samples.value


@frozen
class Estimator:
    name: str
    samples: Callable[[Steps, Guess], Backward]
    divides_by_weights: bool = field(kw_only=True)
    """Whether it is Σ W × value / Σ W, or the plain average of `term`."""
    term: Callable[[Samples], Floats] = as_it_is

    def weight_discount(self, gamma: float) -> float:
        """The discount on its weights. Whole returns have the whole episode's, whatever γ."""
        return 1.0 if self.samples is whole_returns else gamma


ESTIMATORS = {
    estimator.name: estimator
    for estimator in (
        Estimator("weighted", whole_returns, divides_by_weights=True),
        Estimator("ordinary", whole_returns, times_weight, divides_by_weights=False),
        Estimator("per_decision", corrected_rewards, divides_by_weights=False),
        Estimator("doubly_robust", corrected_rewards, divides_by_weights=False),
        Estimator("discounting_aware", partial_returns, divides_by_weights=True),
    )
}
