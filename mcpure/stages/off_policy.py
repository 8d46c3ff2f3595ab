"""Off-policy prediction: one policy's values from another's episodes."""

from __future__ import annotations

import math
import warnings
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from attrs import converters, evolve, field, frozen

from mcpure.algorithms.cross_fitting import CrossFitted
from mcpure.algorithms.fitted_fold import Counting, Fitted, Fitting
from mcpure.algorithms.fold import Fold
from mcpure.algorithms.importance_fold import WEIGHTED, ImportanceSampling, Jackknife
from mcpure.algorithms.importance_ratios import LoggedRatios, RatiosOf, TableRatios
from mcpure.algorithms.importance_sampling import ESTIMATORS
from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.environment import Bounds, EndlessEpisodeError, as_bounds
from mcpure.core.episode import Episode
from mcpure.core.policy import AnyPolicy, FixedPolicy, TimedPolicy, as_policy, describe
from mcpure.core.record import Floats, sealed
from mcpure.provenance.fingerprint import digest, policy_fingerprint
from mcpure.provenance.method import Method
from mcpure.results.origin import Origin
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.sampling.table_sampler import transitions_of
from mcpure.stages.prediction import PredictionStage
from mcpure.stages.rereading import Reread, as_time_limit, folded, time_limit_of
from mcpure.stages.resumable import Snapshots
from mcpure.tabular.policy import TabularPolicy, pair_probabilities
from mcpure.tabular.source import Source
from mcpure.tabular.table import Table, memoised

NAMES = (*ESTIMATORS, "fitted")

_VANISHED = -300  # Weights below 2 to this power leave nothing of a return.


def _target(policy: AnyPolicy) -> AnyPolicy:
    if isinstance(policy, TimedPolicy):
        raise ValueError("a target policy must not depend on the step; use policy.steps[0]")
    return as_policy(policy)


def _by_choice(table: Table, target: AnyPolicy) -> Floats:
    """The target's probabilities, which are 0 in a state where it has no answer."""
    return sealed(np.nan_to_num(pair_probabilities(target, table.index))[table.pair_of], float)


_by_choice_remembered = memoised(_by_choice)


def _expect_an_end(target: TabularPolicy, behaviour: TabularPolicy) -> None:
    """Weighing whole episodes would give the target's value in just those that it ends."""
    table = target.table
    if table.may_loop:
        trapped = np.flatnonzero(target.endless & np.isfinite(behaviour.distance))
        if len(trapped):
            raise EndlessEpisodeError(
                f"the target never ends an episode from state {brief(table.state(trapped[0]))}. "
                'With a gamma below 1, "fitted", "per_decision" and "discounting_aware" can still '
                "estimate it"
            )


def _guess(q: Any) -> dict[tuple[Hashable, Hashable], float]:
    values = {} if q is None else getattr(q, "q", q)
    if not isinstance(values, Mapping):
        raise TypeError(f"q must be a result, or map (state, action) to a value, not {brief(q)}")
    guess = {}
    for key, value in values.items():
        if not isinstance(key, tuple) or len(key) != 2:
            raise ValueError(f"q maps (state, action) to a value, but has the key {brief(key)}")
        largest = checks.LARGEST_REWARD
        guess[key] = checks.number(f"q[{brief(key)}]", float(value), -largest, largest)
    return guess


@frozen(repr=False, kw_only=True)
class off_policy(PredictionStage):
    """The fold that estimates `target`'s values from another policy's episodes.

    "fitted" evaluates it on the model counted from the episodes, so it needs no logged
    probabilities, but assumes that states are Markov. The other estimators are importance
    sampling: "weighted", "ordinary", "per_decision", "discounting_aware" and "doubly_robust". The
    last cross-fits its guesses, unless `q` gives them, by (state, action) or as a result.

    `bounds` are the least and greatest return from any state. `time_limit` is the task's, for
    "fitted", where the episodes' time-outs do not show it.

    >>> from mcpure import Episode
    >>> log = [Episode.from_steps([("s", a, r, 0.5)]) for a, r in [("up", 1), ("down", 0)]]
    >>> [off_policy({"s": "up"}, name)(log).v["s"].mean for name in ("weighted", "fitted")]
    [1.0, 1.0]
    """

    target: AnyPolicy = field(converter=_target, kw_only=False)
    estimator: str = field(default="weighted", kw_only=False)
    gamma: float = field(default=1.0, converter=checks.as_gamma, kw_only=False)
    q: Prediction | Run | Mapping[Any, Any] | None = None
    every_visit: bool = False
    bounds: Bounds | None = field(default=None, converter=converters.optional(as_bounds))
    time_limit: float | None = field(default=None, converter=as_time_limit)

    def __attrs_post_init__(self) -> None:
        if self.estimator not in NAMES:
            raise ValueError(f"estimator must be one of {NAMES}, not {brief(self.estimator)}")
        if self.q is not None and self.estimator != "doubly_robust":
            raise ValueError('estimator="doubly_robust", and no other, takes q=')
        if self.time_limit is not None and self.estimator != "fitted":
            raise ValueError(
                'only estimator="fitted" takes time_limit=; importance sampling takes each '
                "episode as it was logged"
            )
        if self.every_visit and self.estimator == "fitted":
            raise ValueError('every_visit= is for importance sampling; "fitted" uses every step')
        if self.resume is not None and self._reads_twice:
            raise ValueError(
                f"{self.estimator!r} cannot resume, since every new episode changes the model that "
                "all of them are judged by; run it afresh with more episodes"
            )

    @property
    def _reads_twice(self) -> bool:
        return self.estimator == "fitted" or (self.estimator == "doubly_robust" and self.q is None)

    @cached_property
    def _guesses(self) -> tuple[dict[tuple[Hashable, Hashable], float], str]:
        """q̂ as plain numbers, and a digest of them."""
        guess = _guess(self.q)
        return guess, digest(guess)

    def __call__(self, episodes: Iterable[Episode]) -> Prediction:
        result = super().__call__(episodes)
        estimator, weights = ESTIMATORS.get(self.estimator), result.statistics.moments[WEIGHTED, 0]
        if estimator and not estimator.divides_by_weights and weights["scale"] < _VANISHED:
            warnings.warn(
                f"every episode's importance weight is below 2^{_VANISHED}, so the "
                f'{self.estimator!r} estimates miss what happens late; use "weighted" or "fitted"',
                RuntimeWarning,
                stacklevel=2,
            )
        return result

    def _snapshots(self, source: Any, stops: Iterable[int]) -> Snapshots:
        if not self._reads_twice:
            return super()._snapshots(source, stops)
        episodes = Reread(source, "mc.off_policy")
        return self._of_source(self.fold_for(episodes), episodes, stops)

    def jackknifed(self, source: Reread) -> tuple[Prediction, Floats]:
        """With the episode's return from all the episodes, and then without each subsample."""
        fold = self.fold_for(source)
        found = folded(fold, source)
        episodes = found.statistics.episodes if isinstance(found, Fitted) else found.episodes
        result = self._result(self._origin(source, episodes), found, None)
        if isinstance(fold, ImportanceSampling):
            return result, folded(Jackknife(fold), source)
        return result, found.episode_return

    def fold_for(self, source: Source) -> Fold[Any, Any]:
        if self.estimator == "fitted":
            limit, bounds = self.time_limit or time_limit_of(source), self._bounds(source)
            return Fitting(self.target, self.gamma, limit, bounds, source)
        counting = not source.from_table or bool(getattr(self.target, "learned_from", None))
        estimator, ratios = ESTIMATORS[self.estimator], self._ratios(source)
        return ImportanceSampling(estimator, self.gamma, self.every_visit, ratios, counting)

    def _ratios(self, source: Source) -> RatiosOf:
        ratios: RatiosOf = LoggedRatios(self.target, self._guesses[0])
        if (behaviour := source.behaviour) is not None:
            table = behaviour.table
            target = TabularPolicy(table, self._on(table))
            transitions = transitions_of(table, behaviour.probability)
            checked = TableRatios.of(self.target, target, behaviour, transitions, self._guesses[0])
            ratios = checked if source.from_table else ratios
            if ESTIMATORS[self.estimator].weight_discount(self.gamma) == 1:
                _expect_an_end(target, behaviour)
        if not self._reads_twice:
            return ratios
        return CrossFitted(ratios, folded(Counting(self.target), source), self.gamma)

    def _on(self, table: Table) -> Floats:
        ask = _by_choice_remembered if isinstance(self.target, FixedPolicy) else _by_choice
        return ask(table, self.target)

    def _bounds(self, source: Source) -> Bounds:
        return self.bounds or source.return_bounds(self.gamma)

    def _origin(self, source: Source, episodes: int) -> Origin:
        origin = super()._origin(source, episodes)
        target = None if origin.table is None else self._on(origin.table)
        policy = policy_fingerprint(self.target) if target is None else target
        fingerprint = digest(origin.method_fingerprint, self.estimator, policy, self._guesses[1])
        if self.every_visit or self._reads_twice:
            fingerprint = digest(fingerprint, self.every_visit, self._reads_twice)
        estimator = ESTIMATORS.get(self.estimator)
        return evolve(
            origin, method_fingerprint=fingerprint, target=target, bounds=self._bounds(source),
            every_visit=self.every_visit,
            reweighting=estimator.weight_discount(self.gamma) if estimator else None,
        )  # fmt: skip

    def _result(self, origin: Origin, statistics: Any, resume_point: Any) -> Prediction:
        if isinstance(statistics, Fitted):
            origin, statistics = evolve(origin, bounds=statistics.bounds), statistics.statistics
        if isinstance(self.q, Prediction) and self.q.origin.shares_episodes(origin):
            raise ValueError(
                "q was estimated from the episodes that it would correct, which biases the doubly "
                "robust estimate; leave q= out to cross-fit it, or estimate it from other episodes"
            )
        learned_from = getattr(self.target, "learned_from", None)
        if learned_from and learned_from == statistics.counts.fingerprint:
            raise ValueError(
                "the target was learned from these very episodes, so their luck would flatter it. "
                "Learn it from some of them, such as every other one, and evaluate it on the rest"
            )
        return super()._result(origin, statistics, resume_point)

    def _method(self) -> Method:
        settings = {"estimator": repr(self.estimator), "gamma": str(self.gamma)}
        if self.q is not None:
            settings["q"] = "..."
        if self.every_visit:
            settings["every_visit"] = "True"
        for name, value in (("bounds", self.bounds), ("time_limit", self.time_limit)):
            if value is not None:
                settings[name] = repr(value).replace(repr(math.inf), 'float("inf")')
        return Method("off_policy", settings.items(), describe(self.target))
