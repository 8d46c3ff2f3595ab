"""Playing until an estimate is precise enough."""

import math
import warnings
from collections.abc import Hashable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core import checks
from mcpure.core.estimate import Estimate
from mcpure.core.policy import missing
from mcpure.progress import Progress
from mcpure.results.prediction import Prediction
from mcpure.results.return_variance import on_policy, state_variance, with_variance_within
from mcpure.stages.checkpoints import Checkpointing
from mcpure.stages.fold import FoldStage
from mcpure.stages.play import Stream
from mcpure.stages.prediction import first_visit
from mcpure.statistics.moments import Summary

LEAST_EFFECTIVE = 500
"""No interval is trusted to stop a run on fewer effective episodes than this."""


def _width(width: float) -> float:
    if checks.number("width", width, 0) == 0:
        raise ValueError("width must be above 0")
    return float(width)


def _checked(result: Prediction, state: Hashable) -> Estimate:
    """A state's estimate, widened if the model shows that the sample has missed something."""
    found, origin = result[state], result.origin
    if (played := on_policy(origin)) is None:
        return found
    least = partial(state_variance, played, origin.gamma, state)
    fields = found.mean, found.stderr, found.count, found.effective, found.skew_term
    sampled = Summary(*np.array(fields)[:, None])
    widened = with_variance_within(sampled, origin.bounds, lambda: (least(), math.inf))
    return evolve(found, stderr=float(widened.stderr[0]))


@frozen(kw_only=True)
class until:
    """The stage that folds a stream only until its intervals are narrower than `width`.

    It watches the episode's return, or else the values of `states`. The stream's own `episodes`
    is the cap, and reaching it first gives a warning. The result is just what `fold` gives for
    the number of episodes at which it stopped.
    """

    width: float = field(converter=_width, kw_only=False)
    fold: FoldStage[Any] = field(default=first_visit(), kw_only=False)
    states: tuple[Hashable, ...] = field(default=(), converter=tuple[Hashable, ...])
    level: float = field(default=0.95, converter=checks.confidence)

    @fold.validator
    def _check(self, _: object, fold: object) -> None:
        if not isinstance(fold, FoldStage):
            raise TypeError(
                f"mc.until expects a fold, such as mc.first_visit(), not {checks.brief(fold)}"
            )

    def _shortfall(self, result: Prediction) -> float:
        """Roughly how many times the episodes so far are needed."""
        if any(state not in result for state in self.states):
            return math.inf
        worst = 0.0
        for estimate in [_checked(result, s) for s in self.states] or [result.episode_return]:
            low, high = estimate.interval(self.level)
            excess = min((high - low) / self.width, 1e9) ** 2
            worst = max(worst, excess, LEAST_EFFECTIVE / max(estimate.effective, 1))
        return worst

    def __call__(self, stream: Stream) -> Any:
        if not isinstance(stream, Stream):
            raise TypeError(f"mc.until expects a stream from mc.play, not {checks.brief(stream)}")
        if (behaviour := stream.behaviour) is not None:
            table = behaviour.table
            reached = set(table.observation[np.isfinite(behaviour.distance)].tolist())
            for state in self.states:
                if table.index.state_number(state) not in reached:
                    raise missing(state, table.state(int(table.initial.argmax())), "state")
        result, precise = self._precise_enough(stream)
        if precise:  # At the cap, the fold has seen to it.
            Checkpointing(self.fold.checkpoint, 0).finish(lambda: result)
        else:
            warnings.warn(
                f"stopped at the cap of {stream.episodes:,} episodes, before a width of "
                f"{self.width:g} was reached; raise episodes= in mc.play",
                RuntimeWarning,
                stacklevel=2,
            )
        return result

    def _precise_enough(self, stream: Stream) -> tuple[Any, bool]:
        """Look after 500 episodes, and then whenever the width should have been reached."""
        stop = LEAST_EFFECTIVE
        snapshots = self.fold.snapshots(stream, stops=iter(lambda: stop, None))
        with closing(snapshots), Progress(None) as progress:
            for snapshot in snapshots:
                progress.advance(snapshot.episodes - progress.done)
                if snapshot.episodes >= min(stop, stream.episodes):
                    if (shortfall := self._shortfall(snapshot.result())) <= 1:
                        return snapshot.result(), True
                    stop = math.ceil(snapshot.episodes * min(1.02 * shortfall, 8))
        return snapshot.result(), False
