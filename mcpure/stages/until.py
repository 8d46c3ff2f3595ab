"""Playing until an estimate is precise enough."""

import math
import warnings
from collections.abc import Hashable

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core import checks
from mcpure.core.policy import missing
from mcpure.results.prediction import Prediction
from mcpure.stages.fold import Fold
from mcpure.stages.play import Stream
from mcpure.stages.prediction import first_visit

LEAST_EFFECTIVE = 500
"""No interval is trusted to stop a run on fewer effective episodes than this."""


def _width(width: float) -> float:
    if checks.number("width", width, 0) == 0:
        raise ValueError("width must be above 0")
    return float(width)


@frozen(kw_only=True)
class until:
    """The stage that folds a stream only until its intervals are narrower than `width`.

    It watches the episode's return, or else the values of `states`. The stream's own `episodes`
    is the cap, and reaching it first gives a warning. The result is just what `fold` gives for
    the number of episodes at which it stopped.
    """

    width: float = field(converter=_width, kw_only=False)
    fold: Fold = field(default=first_visit(), kw_only=False)
    states: tuple[Hashable, ...] = field(default=(), converter=tuple[Hashable, ...])
    level: float = field(default=0.95, converter=checks.confidence)

    @fold.validator
    def _check(self, _: object, fold: object) -> None:
        if not isinstance(fold, Fold):
            raise TypeError(
                f"mc.until expects a fold, such as mc.first_visit(), not {checks.brief(fold)}"
            )

    def _shortfall(self, result: Prediction) -> float:
        """Roughly how many times the episodes so far are needed."""
        if any(state not in result for state in self.states):
            return math.inf
        worst = 0.0
        for estimate in [result[state] for state in self.states] or [result.episode_return]:
            low, high = estimate.interval(self.level)
            excess = min((high - low) / self.width, 1e9) ** 2
            worst = max(worst, excess, LEAST_EFFECTIVE / max(estimate.effective, 1))
        return worst

    def __call__(self, stream: Stream) -> Prediction:
        if not isinstance(stream, Stream):
            raise TypeError(f"mc.until expects a stream from mc.play, not {checks.brief(stream)}")
        if stream.acting is not None:
            table = stream.acting.table
            reached = set(table.observation[np.isfinite(stream.acting.distance)].tolist())
            for state in self.states:
                if table.index.state_number(state) not in reached:
                    raise missing(state, table.state(int(table.initial.argmax())), "state")
        result = self.fold.resume
        episodes = max(LEAST_EFFECTIVE, 0 if result is None else result.episodes)
        while True:
            episodes = min(episodes, stream.episodes)
            result = evolve(self.fold, resume=result)(evolve(stream, episodes=episodes))
            if (shortfall := self._shortfall(result)) <= 1:
                return result
            if episodes == stream.episodes:
                warnings.warn(
                    f"stopped at the cap of {episodes:,} episodes, before a width of "
                    f"{self.width:g} was reached; raise episodes= in mc.play",
                    RuntimeWarning,
                    stacklevel=2,
                )
                return result
            episodes = math.ceil(episodes * min(1.02 * shortfall, 8))
