"""The stages for prediction with a step size, to set beside Monte Carlo averages."""

from typing import Any, Self

import numpy as np
from attrs import evolve, field, frozen

from mcpure.algorithms.constant_alpha import ConstantAlpha
from mcpure.algorithms.on_policy_control import as_initial
from mcpure.algorithms.td import TemporalDifference
from mcpure.algorithms.td_learner import as_lambda
from mcpure.core import checks
from mcpure.provenance.fingerprint import digest
from mcpure.provenance.method import Method
from mcpure.results.origin import Origin
from mcpure.results.prediction import Prediction
from mcpure.results.step_size_prediction import StepSizePrediction
from mcpure.stages.prediction import PredictionStage
from mcpure.tabular.source import Source


@frozen(repr=False, kw_only=True)
class StepSizeStage(PredictionStage):
    step_size: float = field(converter=checks.as_step_size, kw_only=False)
    gamma: float = field(default=1.0, converter=checks.as_gamma)
    initial: float = field(default=0.0, converter=as_initial)
    """V before a state's first update."""

    result_type = StepSizePrediction

    def __new__(cls, *_: object, **options: object) -> Self:
        checks.refuse_greek(options)
        return object.__new__(cls)

    def _settings(self) -> dict[str, float]:
        return {"step_size": self.step_size, "gamma": self.gamma, "initial": self.initial}

    def _method(self) -> Method:
        return Method(type(self).__name__, ((k, str(v)) for k, v in self._settings().items()))

    def _origin(self, source: Source, episodes: int) -> Origin:
        fingerprint = digest(type(self).__name__, self._settings())
        origin = super()._origin(source, episodes)
        return evolve(origin, method_fingerprint=fingerprint, every_visit=True)

    def _result(self, origin: Origin, statistics: Any, resume_point: Any) -> Prediction:
        if not np.isfinite(statistics.moments["centre"]).all():
            raise OverflowError(f"{self} has diverged; use a smaller step size")
        result = super()._result(origin, statistics, resume_point)
        return StepSizePrediction(result.origin, result.statistics, result.resume_point)


@frozen(repr=False)
class constant_alpha(StepSizeStage):
    """The fold that moves V a step toward the return after every visit.

    >>> from mcpure import Episode
    >>> constant_alpha(0.5)([Episode.from_steps([("a", 0, 0), ("b", 0, 1)])]).v["a"].mean
    0.5
    """

    def fold_for(self, source: Source) -> ConstantAlpha:
        return ConstantAlpha(self.step_size, self.gamma, self.initial)


@frozen(repr=False)
class td(StepSizeStage):
    """The fold that learns V by TD(λ), from the next state's estimate in place of the return.

    >>> from mcpure import Episode
    >>> td(0.5)([Episode.from_steps([("a", 0, 0), ("b", 0, 1)])] * 2).v["a"].mean
    0.25
    """

    lambda_: float = field(default=0.0, converter=as_lambda, kw_only=True)

    def _settings(self) -> dict[str, float]:
        return super()._settings() | {"lambda_": self.lambda_}

    def fold_for(self, source: Source) -> TemporalDifference:
        return TemporalDifference(self.step_size, self.gamma, self.initial, self.lambda_)

    def _origin(self, source: Source, episodes: int) -> Origin:
        """TD looks past a time limit, so the model's exact values are not what it estimates."""
        origin = super()._origin(source, episodes)
        if origin.table is None or not origin.table.time_limit:
            return origin
        return evolve(origin, table=None, behaviour=None)
