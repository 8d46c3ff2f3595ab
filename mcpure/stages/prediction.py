"""The stages for on-policy prediction. The algorithms are in `algorithms/`, under these names."""

from typing import Any

import numpy as np
from attrs import evolve, frozen

from mcpure.algorithms.every_visit import EveryVisit
from mcpure.algorithms.first_visit import FirstVisit
from mcpure.core.environment import UNBOUNDED
from mcpure.results.origin import Origin
from mcpure.results.prediction import Prediction
from mcpure.stages.fold import FoldStage
from mcpure.statistics.cells import Statistics, cells_in
from mcpure.statistics.moments import MOMENTS, summary
from mcpure.tabular.source import Source


@frozen(repr=False)
class PredictionStage(FoldStage[Prediction]):
    """A stage whose fold is an `AveragingFold`."""

    result_type = Prediction

    def _result(self, origin: Origin, statistics: Any, resume_point: Any) -> Prediction:
        if origin.table is not None:
            statistics, resume_point = (_on(origin, each) for each in (statistics, resume_point))
        elif _breaks_bounds(statistics, *origin.bounds):  # They were only taken on trust.
            origin = evolve(origin, bounds=UNBOUNDED)
        return Prediction(origin, statistics, resume_point)


def _on(origin: Origin, statistics: Any) -> Any:
    """Even the statistics of no episodes have their table's index."""
    if statistics is None or statistics.episodes or origin.table is None:
        return statistics
    moments = np.zeros((len(statistics.moments), cells_in(origin.table.index)), MOMENTS)
    return evolve(statistics, index=origin.table.index, moments=moments)


def _breaks_bounds(statistics: Statistics, low: float, high: float) -> bool:
    if (low, high) == UNBOUNDED or len(statistics.moments) > 1:
        return False
    means = summary(statistics.moments[0]).mean
    return bool((means < low - 1e-9 * abs(low)).any() or (means > high + 1e-9 * abs(high)).any())


@frozen(repr=False)
class first_visit(PredictionStage):
    """The fold that averages the return after each episode's first visit to a state or pair.

    >>> from mcpure import Episode
    >>> first_visit()([Episode.from_steps([("a", 0, 1), ("a", 0, 1)])]).v["a"].mean
    2.0
    """

    def fold_for(self, source: Source) -> FirstVisit:
        return FirstVisit(self.gamma)


@frozen(repr=False)
class every_visit(PredictionStage):
    """The fold that averages the returns after all visits. Its errors count episodes, not visits.

    >>> from mcpure import Episode
    >>> every_visit()([Episode.from_steps([("a", 0, 1), ("a", 0, 1)])]).v["a"].mean
    1.5
    """

    def fold_for(self, source: Source) -> EveryVisit:
        return EveryVisit(self.gamma)

    def _origin(self, source: Source, episodes: int) -> Origin:
        return evolve(super()._origin(source, episodes), every_visit=True)
