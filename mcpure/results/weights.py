"""Whether an off-policy estimate's standard error can be trusted, and if not, why.

A model says how large importance weights really get: the task's table, or else the one counted
from the episodes. It never touches an estimate's mean, and never narrows an interval.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from attrs import frozen

from mcpure.algorithms.importance_sampling import ESTIMATORS
from mcpure.algorithms.importance_variance import (
    Chain,
    Spread,
    chain_of_counts,
    chain_of_table,
    spread_of,
)
from mcpure.core.estimate import intervals
from mcpure.core.record import Flags, Floats, Ints
from mcpure.results.origin import Origin
from mcpure.statistics.cells import Statistics, cells_in
from mcpure.statistics.counter import cells_by_name
from mcpure.statistics.counts import Counts
from mcpure.statistics.moments import Moments, Summary
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.table import Table, memoised

_TOLERATED = 1.15
"""The model's error may be so much above the sample's. Even a normal error would then be covered
91% of the time, and the excess is mostly from weights too rare to be in the sample."""
_ENOUGH, _STANDARD_ERRORS, _ROUNDED = 30, 4.5, 0.01

_FITTED = 'the estimator "fitted"'
WIDENED = f"widened, since the weights have a heavier tail than these episodes show; try {_FITTED}"
HOPELESS = f"no useful interval, since the weights' tail is too heavy; use {_FITTED}"
UNSUPPORTED = (
    "no useful interval, since the target does what these episodes never do, or never ends; "
    f"use {_FITTED}, with bounds="
)
MISWEIGHED = (
    "no useful interval, since the weights do not average 1: the logged probabilities are wrong, "
    f"or much of what the target does is unseen; use {_FITTED}, which needs no probabilities"
)
TOO_FEW = "no useful interval, since one episode carries all the weight; use more episodes"
NO_SPREAD = "no finite interval, since the episodes show no spread; give bounds="
UNTRIED = (
    "{verdict}, since {share:.2g}% of the target's episodes come to an action never tried; {advice}"
)


def estimator_of(origin: Origin) -> str | None:
    """The name of the off-policy estimator, if there is one."""
    written = origin.algorithm.setting("estimator")
    return next((name for name in (*ESTIMATORS, "fitted") if repr(name) == written), None)


@memoised
def _on_table(
    table: Table, behaviour: TabularPolicy, target: TabularPolicy, estimator: str, gamma: float
) -> Spread:
    chain = chain_of_table(behaviour, target.probability)
    spread = spread_of(chain, ESTIMATORS[estimator], gamma, table.time_limit)
    # Among look-alikes, the one with the wildest weights speaks for all.
    pairs_from = 1 + len(table.index.states)
    cell = np.concatenate([[0], 1 + table.observation, pairs_from + table.pair_of])
    by_cell = np.zeros((3, cells_in(table.index)))
    for own, values in zip(by_cell, spread[:3], strict=True):
        np.maximum.at(own, cell, values)
    return spread._replace(variance=by_cell[0], squared_weight=by_cell[1], lost=by_cell[2])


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

    def spread(self, estimator: str) -> Spread | None:
        """By the result's cells; None with no model, as for a log folded by mcpure 0.1."""
        origin, counts, table = self.origin, self._counts, self.origin.table
        if counts and self._chain:
            limit = counts.first_time_out and counts.longest
            spread = spread_of(self._chain, ESTIMATORS[estimator], origin.gamma, limit)
            at = cells_by_name(counts.index)(self.statistics.index)
            variance, squared, lost = (np.append(each, 0)[at] for each in spread[:3])
            return spread._replace(variance=variance, squared_weight=squared, lost=lost)
        if table is None or origin.behaviour is None or origin.target is None:
            return None
        policies = TabularPolicy(table, origin.behaviour), TabularPolicy(table, origin.target)
        return _on_table(table, *policies, estimator, origin.gamma)

    @cached_property
    def _own(self) -> Spread | None:
        return self.spread(self.estimator)

    def __call__(
        self, sampled: Summary, layers: Moments, cells: Ints
    ) -> tuple[Summary, tuple[str, ...]]:
        """`sampled`, with the errors that hold, and a caveat for each that is not the sample's."""
        caveats = np.full(len(cells), "", object)
        if self.estimator == "fitted":
            self._note_untried(caveats, sampled, cells)
        elif not self._on_policy():
            with np.errstate(all="ignore"):
                sampled = self._widened(caveats, sampled, layers[-1], cells)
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
        stderr, count = sampled.stderr, weights["samples"]
        if (spread := self._own) is not None:
            squared, modelled = (
                spread.squared_weight[cells],
                np.sqrt(spread.variance[cells] / count),
            )
            if ESTIMATORS[self.estimator].averaged is None:  # It divides by the weights' mean.
                modelled /= np.minimum(mean_weight(weights), 1)
            if self.estimator == "doubly_robust":  # The model takes its guesses to be right.
                modelled = np.fmax(modelled, stderr * np.sqrt(sampled.effective * squared / count))
            understated = modelled / _TOLERATED > stderr + 1e-9 * np.abs(sampled.mean)
            stderr = np.where(understated, modelled / _TOLERATED, stderr)
            caveats[understated] = WIDENED
            caveats[(squared > count) & (count > 1) | ~np.isfinite(spread.variance[cells])] = (
                HOPELESS
            )
            # A little of the target may be missing, if that is nothing beside the weights' noise.
            noise = np.sqrt((1 / sampled.effective - 1 / count).clip(0, 1))
            little = np.maximum(3 / np.maximum(count, _ENOUGH), noise / 10)
            caveats[spread.lost[cells] > little] = UNSUPPORTED
        if self.origin.table is None:  # A table's probabilities are right.
            caveats[self._misweighed(weights, cells) | self._all_misweighed] = MISWEIGHED
        return sampled._replace(
            stderr=np.where((caveats == "") | (caveats == WIDENED), stderr, np.inf)
        )

    @cached_property
    def _all_misweighed(self) -> bool:
        """Wrong probabilities spoil every estimate. With no model, a low mean may be mere luck."""
        weights = self.statistics.moments[-1, :1]
        sure = self._own is not None or mean_weight(weights)[0] > 1
        return bool(sure and self._misweighed(weights, np.zeros(1, np.int64))[0])

    def _misweighed(self, weights: Moments, cells: Ints) -> Flags:
        """Weights average 1 in the long run, if the probabilities are right."""
        mean, count = mean_weight(weights), weights["samples"]
        relative = weights["s0"] / weights["weight"] ** 2
        if self._own is None:
            error = np.fmax(mean * np.sqrt(relative), 1 / count)
        else:
            modelled = (self._own.squared_weight[cells] - 1) / count
            error = np.sqrt(np.fmax(mean**2 * (relative - 1 / count), modelled).clip(0))
        far = np.abs(mean - 1) > np.maximum(_STANDARD_ERRORS * error, _ROUNDED)
        misweighed: Flags = (count >= _ENOUGH) & far
        return misweighed

    def _note_untried(self, caveats: Any, sampled: Summary, cells: Ints) -> None:
        untried: Floats | None = getattr(self.statistics, "untried", None)
        if untried is None:
            return
        verdict, advice = "no finite interval", "give bounds=, the least and greatest return"
        if np.isfinite(self.origin.bounds).all():
            verdict, advice = "widened to the bounds", "keep the target nearer to the behaviour"
        for i in np.flatnonzero((untried[cells] > 0) & (sampled.effective > 1)).tolist():
            share = min(100 * untried[cells[i]], 99)
            caveats[i] = UNTRIED.format(verdict=verdict, share=share, advice=advice)


def mean_weight(weights: Moments) -> Floats:
    mean: Floats = weights["weight"] * np.exp2(weights["scale"]) / weights["visits"]
    return mean


def _same(one: Floats, other: Floats) -> bool:
    return bool(np.allclose(one, other, rtol=1e-7, atol=0))
