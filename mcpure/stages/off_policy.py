"""Off-policy prediction: one policy's values from another's episodes."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from mcpure.algorithms.fold import AveragingFold
from mcpure.algorithms.importance_ratios import Correction
from mcpure.algorithms.importance_sampling import ESTIMATORS, layers_for, reach_of
from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.environment import EndlessEpisodeError
from mcpure.core.episode import Episode
from mcpure.core.policy import AnyPolicy, TimedPolicy, as_policy, describe
from mcpure.core.record import Floats
from mcpure.provenance.episode_ranges import share_episodes
from mcpure.provenance.fingerprint import digest, policy_fingerprint
from mcpure.provenance.method import Method
from mcpure.results.origin import Origin
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.sampling.table_sampler import transitions_of
from mcpure.stages.prediction import PredictionStage
from mcpure.tabular.policy import TabularPolicy, pair_probabilities
from mcpure.tabular.source import Source
from mcpure.tabular.table import Table

_VANISHED = -300  # Weights below 2 to this power leave nothing of a return.


def _target(policy: AnyPolicy) -> AnyPolicy:
    if isinstance(policy, TimedPolicy):
        raise ValueError("a target policy must not depend on the step; use policy.steps[0]")
    return as_policy(policy)


def _expect_an_end(target: TabularPolicy, behaviour: TabularPolicy) -> None:
    """Weighing whole episodes would give the target's value in just those that it ends."""
    table = target.table
    if table.may_loop:
        for row in np.flatnonzero(target.endless & np.isfinite(behaviour.distance))[:1]:
            raise EndlessEpisodeError(
                f"the target never ends an episode from state {brief(table.state(row))}. With a "
                'gamma below 1, "per_decision" and "discounting_aware" can still estimate it'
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
    """The fold that estimates `target`'s values by first-visit importance sampling.

    `estimator` is "weighted", "ordinary", "per_decision", "doubly_robust" or "discounting_aware".
    Doubly robust needs `q`: guesses by (state, action), or a result made from other episodes.
    Pairs that it lacks count as 0, which costs precision but adds no bias.

    >>> from mcpure import Episode
    >>> log = [Episode.from_steps([("s", a, r, 0.5)]) for a, r in [("up", 1), ("down", 0)]]
    >>> off_policy({"s": "up"})(log).v["s"].mean
    1.0
    """

    target: AnyPolicy = field(converter=_target, kw_only=False)
    estimator: str = field(default="weighted", kw_only=False)
    gamma: float = field(default=1.0, converter=checks.as_gamma, kw_only=False)
    q: Prediction | Run | Mapping[Any, Any] | None = None

    @cached_property
    def _guesses(self) -> tuple[dict[tuple[Hashable, Hashable], float], str]:
        """q̂ as plain numbers, and a digest of them."""
        guess = _guess(self.q)
        return guess, digest(guess)

    def __attrs_post_init__(self) -> None:
        if self.estimator not in ESTIMATORS:
            raise ValueError(f"estimator must be one of {ESTIMATORS}, not {brief(self.estimator)}")
        if (self.q is None) == (self.estimator == "doubly_robust"):
            raise ValueError(
                'estimator="doubly_robust", and no other, takes q=: guesses by (state, action), '
                "or a result made from other episodes"
            )

    def __call__(self, episodes: Iterable[Episode]) -> Prediction:
        result = super().__call__(episodes)
        weights = result.statistics.moments[-1, 0]
        if layers_for(self.estimator) == 2 and weights["scale"] < _VANISHED:
            warnings.warn(
                f"every episode's importance weight is below 2^{_VANISHED}, so the "
                f'{self.estimator!r} estimates miss what happens late; use estimator="weighted"',
                RuntimeWarning,
                stacklevel=2,
            )
        return result

    def _fold(self, source: Source) -> AveragingFold:
        correction = Correction(self.target, self.estimator, self.gamma, self._guesses[0])
        if (behaviour := source.behaviour) is None:
            return correction
        table = behaviour.table
        target = TabularPolicy(table, self._on(table))
        fold = correction.on_table(behaviour, target, transitions_of(table, behaviour.probability))
        if reach_of(self.estimator, self.gamma) == 1:
            _expect_an_end(target, behaviour)
        return fold

    def _on(self, table: Table) -> Floats:
        return np.nan_to_num(pair_probabilities(self.target, table.index))[table.pair_of]

    def _origin(self, source: Source, episodes: int) -> Origin:
        origin = super()._origin(source, episodes)
        if isinstance(self.q, Prediction) and share_episodes(self.q.origin.runs, origin.runs):
            raise ValueError(
                "q was estimated from the episodes that it would correct, which biases the "
                "doubly robust estimate; estimate it from another seed or another log"
            )
        target = None if origin.table is None else self._on(origin.table)
        policy = policy_fingerprint(self.target) if target is None else target
        method_fingerprint = digest(
            origin.method_fingerprint, self.estimator, policy, self._guesses[1]
        )
        reach = reach_of(self.estimator, self.gamma)
        return evolve(
            origin, method_fingerprint=method_fingerprint, target=target, reweighting=reach
        )

    def _method(self) -> Method:
        settings = {"estimator": repr(self.estimator), "gamma": str(self.gamma)}
        if self.q is not None:
            settings["q"] = "..."
        return Method("off_policy", settings.items(), describe(self.target))
