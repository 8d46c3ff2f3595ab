"""What a fold with a step size returns."""

from functools import cached_property
from typing import NoReturn

import numpy as np
from attrs import frozen

from mcpure.core.estimate import Estimate
from mcpure.results.prediction import Prediction
from mcpure.statistics.estimates import Estimates
from mcpure.statistics.moments import summary


class MovingEstimate(Estimate):
    __slots__ = ()
    no_interval = (
        "a value learned with a step size leans on its initial value and on the latest episodes, "
        "and TD's on other estimates too, so no interval around it holds. For one that does, use "
        "mc.first_visit()"
    )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.mean:.6g}, count={self.count:,})"


@frozen(repr=False, slots=False)
class StepSizePrediction(Prediction):
    """V without intervals, and no Q. `episode_return` is the plain average, which has one."""

    @cached_property
    def v(self) -> Estimates:
        index = self.statistics.index
        sampled = summary(self.statistics.moments[0, 1 : 1 + len(index.states)])
        unknown = sampled._replace(stderr=np.full(len(index.states), np.inf))
        return Estimates(index, False, *unknown, bounds=self.origin.bounds, kind=MovingEstimate)

    def merge(self, *others: Prediction) -> NoReturn:
        raise ValueError(
            f"results of mc.{self.origin.algorithm.name} do not merge, since they depend on the "
            "order of their episodes. To extend one, use resume="
        )
