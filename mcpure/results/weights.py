"""Whether an off-policy estimate's standard error can be trusted, and if not, why.

A model says how large importance weights really get: the task's table, or else the one counted
from the episodes. It never touches an estimate's mean, and never narrows an interval.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from mcpure.algorithms.counted_model import CountedModel
from mcpure.algorithms.fitted import Z, errors_reaching, unseen_outcomes
from mcpure.algorithms.importance_fold import WEIGHTED
from mcpure.algorithms.importance_model import Chain, chain_of_counts, chain_of_table
from mcpure.algorithms.importance_sampling import ESTIMATORS
from mcpure.algorithms.importance_variance import Errors, Horizon, errors_of
from mcpure.core.estimate import intervals
from mcpure.core.record import Flags, Floats, Ints
from mcpure.results.origin import Origin
from mcpure.results.return_variance import with_exact_variance
from mcpure.statistics.cells import Statistics, cells_in
from mcpure.statistics.counter import cells_by_name
from mcpure.statistics.counts import Counts, OffPolicyStatistics
from mcpure.statistics.moments import Moments, Summary
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.table import Table, memoised

_TOLERATED = 1.1  # Even a normal error, if understated by so much, is covered 92.5% of the time.
_MOST_BEYOND = 0.25  # With more of the target unseen, an interval would be the model's alone.
_ENOUGH, _STANDARD_ERRORS, _ROUNDED = 30, 4.5, 0.01

_FITTED = 'the estimator "fitted"'
WIDENED = f"widened, since the weights have a heavier tail than these episodes show; try {_FITTED}"
HOPELESS = f"no useful interval, since the weights' tail is too heavy; use {_FITTED}"
UNSUPPORTED = (
    "no useful interval, since the target does what these episodes seldom or never do, or never "
    f"ends; use {_FITTED}, with bounds on the return"
)
MISWEIGHED = (
    "no useful interval, since the weights do not average 1: the logged probabilities are wrong, "
    f"or much of what the target does is unseen; use {_FITTED}, which needs no probabilities"
)
TOO_FEW = "no useful interval, since at most one episode has any weight; use more episodes"
NO_SPREAD = "no finite interval, since the episodes show no spread; give bounds on the return"
RARELY_TRIED = (
    "no finite interval, since the target relies on actions that were tried only a few times; "
    "give bounds on the return"
)
OUTLASTED = (
    "widened, since the target outlasts the longest episode, past which a time limit may lie; "
    "give the task's time limit, or say that it has none"
)
UNTRIED = (
    "{verdict}, since {share:.2g}% of the target's episodes come to an action never tried, or to a "
    "loop that they never leave; {advice}"
)


def estimator_of(origin: Origin) -> str | None:
    """The name of the off-policy estimator, if there is one."""
    written = origin.algorithm.setting("estimator")
    return next((name for name in (*ESTIMATORS, "fitted") if repr(name) == written), None)


@memoised
def _on_table(
    table: Table, behaviour: TabularPolicy, target: TabularPolicy, estimator: str, gamma: float
) -> Errors:
    chain = chain_of_table(behaviour, target.probability)
    errors = errors_of(chain, ESTIMATORS[estimator], gamma, table.time_limit)
    pairs_from = 1 + len(table.index.states)
    cell = np.concatenate([[0], 1 + table.observation, pairs_from + table.pair_of])
    order = np.argsort(cell, kind="stable")
    first = cell[order].searchsorted(np.arange(cells_in(table.index)))
    # Among look-alikes, the one with the wildest weights speaks for all.
    return _mapped(errors, lambda values: np.maximum.reduceat(values[..., order], first, axis=-1))


def _mapped(errors: Errors, to_cells: Callable[[Floats], Floats]) -> Errors:
    horizons = Horizon(*map(to_cells, errors.horizons))
    return errors._replace(horizons=horizons, lost=to_cells(errors.lost))


def least_error(errors: Errors, cells: Ints, count: Floats) -> tuple[Floats, Horizon]:
    """The standard error at the best horizon for so many episodes, with its bias worked in.

    It is infinite if each horizon leaves out too much, or has weights that no episode would show.
    """
    each = Horizon(*(values[:, cells] for values in errors.horizons))
    usable = (each.beyond <= _MOST_BEYOND) & (each.squared_weight <= count)
    stderr = np.where(usable, np.sqrt(each.variance / count) + each.bias / Z, np.inf)
    best = np.nan_to_num(stderr, nan=np.inf, posinf=np.inf).argmin(axis=0), np.arange(len(cells))
    return stderr[best], Horizon(*(values[best] for values in each))


@frozen(eq=False, slots=False)
class Check:
    """What the model has to say of one off-policy result."""

    origin: Origin
    statistics: Statistics
    estimator: str

    @property
    def _counts(self) -> Counts | None:
        counts: Counts | None = getattr(self.statistics, "counts", None)
        return counts if counts and counts.longest else None

    @cached_property
    def _chain(self) -> Chain | None:
        return chain_of_counts(self._counts) if self._counts else None

    def errors(self, estimator: str) -> Errors | None:
        """By the result's cells; None with no model, as for a log folded by mcpure 0.1."""
        origin, counts, table = self.origin, self._counts, self.origin.table
        if counts and self._chain:
            limit = counts.longest_if_limited
            errors = errors_of(self._chain, ESTIMATORS[estimator], origin.gamma, limit)
            at = cells_by_name(counts.index)(self.statistics.index)
            return _mapped(errors, lambda values: np.where(at < 0, 0, values[..., at]))
        if table is None or origin.behaviour is None or origin.target is None:
            return None
        policies = TabularPolicy(table, origin.behaviour), TabularPolicy(table, origin.target)
        return _on_table(table, *policies, estimator, origin.gamma)

    @cached_property
    def own(self) -> Errors | None:
        """The fitted estimator's visits are discounted as per-decision weights are."""
        return self.errors("per_decision" if self.estimator == "fitted" else self.estimator)

    def __call__(
        self, sampled: Summary, layers: Moments, cells: Ints
    ) -> tuple[Summary, tuple[str, ...]]:
        """`sampled`, with the errors that hold, and a caveat for each that is not the sample's."""
        caveats = np.full(len(cells), "", object)
        if self.estimator == "fitted":
            self._explain_fitted(caveats, sampled, cells)
        elif not self._on_policy():
            with np.errstate(all="ignore"):
                sampled = self._widened(caveats, sampled, layers[WEIGHTED], cells)
        elif 0 in cells[:1]:  # The episode's return gets the check that it would get on-policy.
            as_played = evolve(self.origin, target=None, reweighting=None)
            sampled = with_exact_variance(sampled, as_played)
        mean, stderr, _, effective, skew_term = sampled
        ends = intervals(mean, stderr, effective, skew_term, self.origin.bounds, 0.95)
        caveats[(caveats == "") & (effective <= 1)] = TOO_FEW
        caveats[(caveats == "") & ~np.isfinite(ends).all(axis=0)] = NO_SPREAD
        return sampled, tuple(caveats)

    def _on_policy(self) -> bool:
        """Whether every ratio is 1, so that there are no weights to check."""
        if (counts := self._counts) is None:
            target, behaviour = self.origin.target, self.origin.behaviour
            return target is not None and behaviour is not None and _same(target, behaviour)
        target, tries = np.nan_to_num(counts.target), counts.tries
        return _same(target * tries, counts.behaviour) and _same(target * counts.inverse, tries)

    def _widened(self, caveats: Any, sampled: Summary, weights: Moments, cells: Ints) -> Summary:
        stderr, skew_term, count = sampled.stderr, sampled.skew_term, weights["samples"]
        if (errors := self.own) is not None:
            modelled, horizon = least_error(errors, cells, count)
            hopeless = ~np.isfinite(modelled) & (count > 1)
            if ESTIMATORS[self.estimator].divides_by_weights:
                modelled /= np.minimum(mean_weight(weights), 1)
            # Returns may vary in ways that the model lacks, such as by a wrong guess or by what a
            # state hides. The weights still say by how much the sample flatters itself.
            flattery = sampled.effective * horizon.squared_weight / count
            modelled = np.fmax(modelled, stderr * np.sqrt(flattery))
            # A sample with no spread already allows for a few returns at the bounds.
            flat = stderr * np.sqrt(count) <= 1e-12 * np.abs(sampled.mean)
            allowed = np.where(flat, np.ptp(self.origin.bounds) / sampled.effective, stderr)
            understated = modelled / _TOLERATED > allowed
            stderr = np.where(flat, 0.0, stderr)
            stderr = np.where(understated, modelled / _TOLERATED, stderr)
            caveats[understated], caveats[hopeless] = WIDENED, HOPELESS
            # A little of the target may be missing, if that is nothing beside the weights' noise.
            noise = np.sqrt((1 / sampled.effective - 1 / count).clip(0, 1))
            little = np.maximum(3 / np.maximum(count, _ENOUGH), noise / 10)
            caveats[self._past_the_episodes[cells] & (caveats != HOPELESS)] = UNSUPPORTED
            caveats[errors.lost[cells] > little] = UNSUPPORTED
            stderr, skew_term = _less_tilted(stderr, skew_term)
        if self.origin.table is None:  # A table's probabilities are right.
            caveats[self._misweighed(weights, cells) | self._all_misweighed] = MISWEIGHED
        stderr = np.where((caveats == "") | (caveats == WIDENED), stderr, np.inf)
        return sampled._replace(stderr=stderr, skew_term=skew_term)

    @cached_property
    def _past_the_episodes(self) -> Flags:
        """By cell: whether the target leans on pairs whose outcomes the episodes may not show."""
        if (counts := self._counts) is None:
            return np.zeros(cells_in(self.statistics.index), np.bool_)
        probability = counts.probabilities(counts.count)[:, None]
        unpaid, limit = np.zeros((len(counts.tries), 1)), counts.longest_if_limited
        model = CountedModel(counts, probability, unpaid, counts.tries, self.origin.gamma, limit)
        _, unusual = unseen_outcomes(model, model.completed(), counts.tries)
        at = cells_by_name(counts.index)(self.statistics.index)
        flags: Flags = unusual[at] & (at >= 0)
        return flags

    @cached_property
    def _all_misweighed(self) -> bool:
        """Wrong probabilities spoil every estimate. With no model, a low mean may be mere luck."""
        weights = self.statistics.moments[WEIGHTED, :1]
        sure = self.own is not None or mean_weight(weights)[0] > 1
        return bool(sure and self._misweighed(weights, np.zeros(1, np.int64))[0]) or self._drifts()

    def _misweighed(self, weights: Moments, cells: Ints) -> Flags:
        """Weights average 1 in the long run, if the probabilities are right."""
        mean, count = mean_weight(weights), weights["samples"]
        relative = weights["s0"] / weights["weight"] ** 2
        if self.own is None:
            error = np.fmax(mean * np.sqrt(relative), 1 / count)
        else:
            modelled = (self.own.horizons.squared_weight[0, cells] - 1) / count
            error = np.sqrt(np.fmax(mean**2 * (relative - 1 / count), modelled).clip(0))
        far = np.abs(mean - 1) > np.maximum(_STANDARD_ERRORS * error, _ROUNDED)
        misweighed: Flags = (count >= _ENOUGH) & far
        return misweighed

    def _drifts(self) -> bool:
        """So do the steps' own ratios, which show it even where whole weights are too noisy."""
        if (counts := self._counts) is None or self._chain is None:
            return False
        visits, ratios = counts.per_state(counts.tries), self._chain.target * counts.inverse
        modelled = visits @ (counts.per_state(self._chain.gain) + self._chain.untried_gain - 1)
        sampled = ((ratios - counts.tries) ** 2 / np.maximum(counts.tries, 1)).sum()
        error = np.sqrt(max(modelled, sampled))
        least = max(_STANDARD_ERRORS * error, _ROUNDED * counts.starts.sum())
        return bool(visits.sum() >= _ENOUGH and abs(ratios.sum() - visits.sum()) > least)

    def _explain_fitted(self, caveats: Any, sampled: Summary, cells: Ints) -> None:
        kept = self.statistics
        if not isinstance(kept, OffPolicyStatistics) or (untried := kept.untried) is None:
            return
        if kept.if_limited is not None:
            caveats[(kept.if_limited[cells] > 0) & (sampled.effective > 1)] = OUTLASTED
        caveats[np.isinf(sampled.stderr) & (sampled.effective > 1)] = RARELY_TRIED
        verdict, advice = "no finite interval", "give bounds on the return, or mend the loop"
        if np.isfinite(self.origin.bounds).all():
            verdict, advice = "widened to the bounds", "keep the target nearer to the behaviour"
        for i in np.flatnonzero((untried[cells] > 0) & (sampled.effective > 1)).tolist():
            share = min(100 * untried[cells[i]], 99)
            caveats[i] = UNTRIED.format(verdict=verdict, share=share, advice=advice)


def _less_tilted(stderr: Floats, skew_term: Floats) -> tuple[Floats, Floats]:
    """One heavy weight tilts an interval away from the likely truth, so its short side is held."""
    tilted, mild = np.abs(skew_term) > stderr / 2, skew_term.clip(-stderr / 2, stderr / 2)
    halves = Z * Z / 2 * np.array([np.maximum(-skew_term, -mild), np.maximum(skew_term, mild)])
    held = errors_reaching(*(halves + np.hypot(halves, Z * stderr)))
    tilted &= stderr > 0
    return np.where(tilted, held[0], stderr), np.where(tilted, held[1], skew_term)


def mean_weight(weights: Moments) -> Floats:
    mean: Floats = weights["weight"] * np.exp2(weights["scale"]) / weights["visits"]
    return mean


def _same(one: Floats, other: Floats) -> bool:
    return bool(np.allclose(one, other, rtol=1e-7, atol=0))
