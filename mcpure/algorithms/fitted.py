"""Fitted evaluation: the target's values on the model counted from the episodes.

It needs no logged probabilities, and assumes that states are Markov. An interval has four parts:

    sampling   the jackknife: how the values move when each subsample of whole episodes is left out
    rare       one more try of each pair, whose outcome may be one that the episodes did not show
    untried    where the target does what was never tried, the return may be at either bound
    limit      where it outlasts the longest episode, the task may have a time limit
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen

from mcpure.algorithms.counted_model import CountedModel, estimates_from
from mcpure.core.environment import UNBOUNDED, Bounds
from mcpure.core.estimate import doubt_of
from mcpure.core.record import Codes, Flags, Floats
from mcpure.jit.compiling import kernel
from mcpure.statistics.counter import SUBSAMPLES, Subsamples
from mcpure.statistics.counts import UNSEEN, Counts
from mcpure.statistics.moments import Summary

Z = 1.96
_SLIGHT = 0.3  # A bias of so many standard errors takes one point off the coverage.
_SELDOM, _OFTEN, _MORE_OFTEN = 0.005, 0.1, 1.5  # Of unseen outcomes in an episode.
_MOST_WORK = 10**9


class Jackknifed(NamedTuple):
    """Values by cell: in column 0 from all the episodes, and then without each subsample."""

    columns: Floats
    arrival: Floats
    """The variance that comes from when the episodes first reached the cell."""

    @property
    def mean(self) -> Floats:
        return self.columns[:, 0]

    def plus(self, factor: float, other: Jackknifed) -> Jackknifed:
        arrival = (np.sqrt(self.arrival) + abs(factor) * np.sqrt(other.arrival)) ** 2
        return Jackknifed(self.columns + factor * other.columns, arrival)

    def errors(self) -> tuple[Floats, Floats]:
        """The standard error and the skew term."""
        pulls = self.columns[:, :1] - self.columns[:, 1:]
        second, third = (np.einsum("ik,ik->i", pulls, by) for by in (pulls, pulls * pulls))
        # The jackknife's (K − 1) / K, and the variance of Student's t for K subsamples.
        size = pulls.shape[1]
        stderr = np.sqrt(second * (size - 1) / size * (size - 1) / (size - 3) + self.arrival)
        varies = stderr > 1e-12 * np.abs(self.mean)
        return stderr * varies, np.divide(third, stderr**2, out=np.zeros(len(third)), where=varies)


@frozen(eq=False)
class Fit:
    estimate: Jackknifed
    """As if the target kept to the actions that were tried."""
    known: Jackknifed
    """The rewards until it does something untried."""
    untried: Jackknifed
    """The probability that it does, discounted."""
    if_limited: Floats
    """How much lower, and how much higher, a time limit that the episodes hide might make it."""
    meets_unseen: Flags
    """Whether the target may well meet outcomes that were never seen."""
    visits: Floats
    effective: Floats

    def trusted(self, bounds: Bounds) -> Bounds:
        """Bounds are dropped if the values show them to be wrong."""
        (low, high), mean = bounds, self.estimate.mean[(self.visits > 0) & (self.untried.mean == 0)]
        broken = (mean < low - 1e-9 * abs(low)).any() or (mean > high + 1e-9 * abs(high)).any()
        return UNBOUNDED if broken else bounds

    def summary(self, bounds: Bounds) -> Summary:
        mean, partly = self.estimate.mean, self.untried.mean > 0
        stderr, skew_term = self.estimate.errors()
        below = above = Z * stderr
        if not np.isfinite(bounds).all():
            stderr = np.where(partly | self.meets_unseen, np.inf, stderr)
            partly = np.zeros_like(partly)
        elif partly.any():
            low, high = (self.known.plus(bound, self.untried) for bound in bounds)
            below = np.maximum(below, partly * (mean - low.mean + Z * low.errors()[0]))
            above = np.maximum(above, partly * (high.mean - mean + Z * high.errors()[0]))
        wider = errors_reaching(below + self.if_limited[0], above + self.if_limited[1])
        widened = (partly | self.if_limited.any(axis=0)) & np.isfinite(stderr)
        stderr, skew_term = np.where(widened, wider, (stderr, skew_term))
        mean = np.where(self.visits > 0, mean, np.nan)
        return Summary(mean, stderr, self.visits, self.effective, skew_term)


def errors_reaching(below: Any, above: Any) -> tuple[Floats, Floats]:
    """The standard error and the skew term with which a 95% interval reaches so far."""
    least = np.maximum(below, above) / 100  # With no error at all, the skew would be ignored.
    below, above = np.maximum(below, least), np.maximum(above, least)
    return np.sqrt(below * above) / Z, (above - below) / Z**2


def fit(
    counts: Counts, subsamples: Subsamples, gamma: float, time_limit: int | None,
    arrivals: Codes | None, may_be_limited: bool, bounds: Bounds,
) -> Fit:  # fmt: skip
    """Under a time limit, `arrivals` counts the first visits by step and cell."""
    model = _leaving_out(counts, subsamples, gamma, time_limit)
    policy, known = model.completed(), model.known()
    effective = _effective(counts, subsamples)
    by_pair = effective[1 + len(counts.index.states) :]
    expected, unusual = unseen_outcomes(model.alone(), policy, by_pair, arrivals)
    meets_unseen = unusual | (expected > _OFTEN)
    model = _with_rare_outcomes(model, policy, by_pair, bounds)
    starts = np.column_stack([counts.starts, counts.starts[:, None] - subsamples.starts])
    starts = np.where(starts.any(axis=0), starts, starts[:, :1])

    def evaluate(model: CountedModel, policy: Floats, unknown: float = 0.0) -> Jackknifed:
        return _at_first_visits(model, policy, unknown, starts / starts.sum(axis=0), arrivals)

    estimate = evaluate(model, policy)
    if_limited = np.zeros((2, len(effective)))
    if may_be_limited:
        if_limited = _if_limited(model.alone(), policy, estimate)
    visits = np.concatenate([[counts.starts.sum()], counts.per_state(counts.tries), counts.tries])
    unseen = (counts.next_state == UNSEEN) & (model.probability[:, 0] > 0)
    if not unseen.any() and not counts.rest(known)[counts.per_state(counts.tries) > 0].any():
        none = Jackknifed(np.zeros_like(estimate.columns), np.zeros(len(visits)))
        return Fit(estimate, estimate, none, if_limited, meets_unseen, visits, effective)
    untried = evaluate(model.unpaid(), known, 1.0)
    untried.mean[untried.mean < 1e-12] = 0
    return Fit(
        estimate, evaluate(model, known), untried, if_limited, meets_unseen, visits, effective
    )


def _leaving_out(
    counts: Counts, subsamples: Subsamples, gamma: float, time_limit: int | None
) -> CountedModel:
    """The model, and the models without each subsample. A pair is never left with no try."""
    probability = np.empty((len(counts.count), 1 + SUBSAMPLES))
    reward = np.empty((len(counts.tries), 1 + SUBSAMPLES))
    rewards = subsamples.reward.sum(axis=1)
    probability[:, 0], reward[:, 0] = estimates_from(counts, counts.count, rewards)
    for k in range(SUBSAMPLES):
        spared = counts.per_pair(subsamples.count[:, k]) < counts.tries
        count = counts.count - subsamples.count[:, k] * spared[counts.pair]
        probability[:, 1 + k], reward[:, 1 + k] = estimates_from(
            counts, count, rewards - subsamples.reward[:, k] * spared
        )
    return CountedModel(counts, probability, reward, counts.tries, gamma, time_limit)


def _effective(counts: Counts, subsamples: Subsamples) -> Floats:
    """By cell: about how many independent episodes came there."""
    bits = np.packbits(subsamples.count > 0, axis=1).view(word := f"u{SUBSAMPLES // 8}")[:, 0]
    by_pair, by_state = (np.zeros(n, word) for n in (len(counts.tries), len(counts.starts)))
    np.bitwise_or.at(by_pair, counts.pair, bits)
    np.bitwise_or.at(by_state, counts.index.state_of, by_pair)
    present = np.unpackbits(np.append(by_state, by_pair).view(np.uint8))
    met = present.reshape(-1, SUBSAMPLES).sum(axis=1)
    # So many episodes, dealt at random, would fall into that many subsamples.
    with np.errstate(divide="ignore"):
        episodes = np.log1p(-(met / SUBSAMPLES)) / np.log1p(-1 / SUBSAMPLES)
    visits = np.append(counts.per_state(counts.tries), counts.tries)
    effective: Floats = np.append(np.inf, np.minimum(episodes, visits)).clip(0, subsamples.units)
    return effective


def _with_rare_outcomes(
    model: CountedModel, policy: Floats, effective: Floats, bounds: Bounds
) -> CountedModel:
    """Shake each pair's reward as one more try would, if its outcome were a surprise."""
    counts = model.counts
    v = model.alone().values_at_the_start(policy)[1 : 1 + len(counts.starts), 0]
    worth = counts.reward + model.gamma * np.append(v, [0, 0])[counts.next_state]
    surprise = counts.surprise(worth)
    if np.isfinite(bounds).all():  # A few tries may have missed a way to states never seen.
        surprise = np.maximum(surprise, doubt_of(effective) * (bounds[1] - bounds[0]))
    spread = surprise / np.maximum(effective, 1)
    signs = np.random.default_rng(0).integers(2, size=(len(spread), SUBSAMPLES), dtype=np.int8)
    reward = model.reward.copy()
    reward[:, 1:] += (2 * signs - 1) * (spread / np.sqrt(SUBSAMPLES))[:, None]
    return evolve(model, reward=reward)


def unseen_outcomes(
    model: CountedModel, policy: Floats, effective: Floats, arrivals: Codes | None = None
) -> tuple[Floats, Flags]:
    """By cell: how many the target can expect, and if that is clearly more than the behaviour."""
    counts, episodes = model.counts, model.counts.starts.sum()
    unseen = doubt_of(effective) / (counts.tries + 1)  # The chance of one at a pair's next try.
    counting, starts = evolve(model, reward=unseen[:, None]), counts.starts[:, None] / episodes
    expected = _at_first_visits(counting, policy, 0.0, starts, arrivals).mean
    usual = max(_MORE_OFTEN * (unseen @ counts.tries) / episodes, _SELDOM)
    return expected, (expected > usual) & (expected[0] > usual)


def _if_limited(model: CountedModel, policy: Floats, estimate: Jackknifed) -> Floats:
    """Episodes that never timed out allow any time limit from the longest one's length up."""
    counts, shifts = model.counts, np.zeros((2, len(estimate.mean)))
    starts = counts.starts / counts.starts.sum()
    slight = np.maximum(_SLIGHT * estimate.errors()[0], 1e-9 * np.abs(estimate.mean).max())
    most = _MOST_WORK // (len(counts.count) + 10_000) + 1
    for steps, values in enumerate(evolve(model, time_limit=most).values(policy), 1):
        shift = values[:, 0] - estimate.mean
        shift[0] = starts @ shift[1 : 1 + len(starts)]
        if (np.abs(shift) <= slight).all():
            break
        if steps >= min(counts.longest, most):
            shifts = np.maximum(shifts, (-shift, shift))
    matters: Floats = shifts * (shifts > slight)
    return matters


def _at_first_visits(
    model: CountedModel, policy: Floats, unknown: float, starts: Floats, arrivals: Codes | None
) -> Jackknifed:
    """Under a time limit a value depends on the step, so it is averaged over the first visits."""
    if arrivals is None:
        values = model.values_at_the_start(policy, unknown)
        columns, arrival = values, np.zeros(len(values))
    else:
        columns = np.zeros((arrivals.shape[1], starts.shape[1]))
        seen, scatter = np.zeros((2, len(columns)))
        for values, count in zip(model.values(policy, unknown), arrivals[::-1], strict=True):
            _average_in(values, count, columns, seen, scatter)
        arrival = scatter / np.maximum(seen * (seen - 1), 1)
    v = values[1 : 1 + len(starts)]
    columns[0], arrival[0] = v[:, 0] @ starts + starts[:, 0] @ (v - v[:, :1]), 0
    return Jackknifed(columns, arrival)


@kernel
def _average_in(values: Floats, count: Codes, mean: Floats, seen: Floats, scatter: Floats) -> None:
    for cell in range(len(count)):
        if count[cell]:
            share = count[cell] / (seen[cell] + count[cell])
            scatter[cell] += seen[cell] * share * (values[cell, 0] - mean[cell, 0]) ** 2
            seen[cell] += count[cell]
            for k in range(values.shape[1]):
                mean[cell, k] += share * (values[cell, k] - mean[cell, k])
