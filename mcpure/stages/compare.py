"""The difference between two policies."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from attrs import converters, field, frozen

from mcpure.core import checks
from mcpure.core.environment import Bounds, as_bounds
from mcpure.core.estimate import Estimate
from mcpure.core.policy import AnyPolicy, as_policy
from mcpure.core.record import Floats
from mcpure.progress import Progress
from mcpure.results.return_variance import return_variance, with_variance_within
from mcpure.sampling.task import task_of
from mcpure.stages.compare_targets import difference
from mcpure.stages.off_policy import off_policy
from mcpure.stages.play import Stream, as_max_steps, play
from mcpure.stages.rereading import Reread, as_time_limit
from mcpure.statistics.convergence import add_series
from mcpure.statistics.estimates import estimate_at
from mcpure.statistics.moments import MOMENTS, merge_cells, summary
from mcpure.tabular.batch import Batch
from mcpure.tabular.returns import returns_of


def _differences(first: Stream, second: Stream, gamma: float) -> Iterator[Floats]:
    """Between the two streams' returns, episode for episode."""
    own, others = (
        (
            _returns(batch, gamma)
            for batch in stream.sampler.for_pairing().in_order(stream.seed, len(stream))
        )
        for stream in (first, second)
    )
    ahead = np.zeros(0)
    for returns in own:
        while len(ahead) < len(returns):
            ahead = np.concatenate([ahead, next(others)])
        yield returns - ahead[: len(returns)]
        ahead = ahead[len(returns) :]


def _returns(batch: Batch, gamma: float) -> Floats:
    if batch.group is not None:
        raise ValueError(
            "mc.compare pairs independent episodes, and these depend on each other. Estimate "
            "each policy's return by itself, with mc.play and mc.first_visit"
        )
    return returns_of(batch, gamma).by_episode


def _variance_limits(first: Stream, second: Stream, gamma: float) -> Bounds:
    """Of a difference, however the two returns are paired. Only a model says anything."""
    if first.behaviour is None or second.behaviour is None:
        return 0.0, math.inf
    one = math.sqrt(return_variance(first.behaviour, gamma))
    other = math.sqrt(return_variance(second.behaviour, gamma))
    return (one - other) ** 2, (one + other) ** 2


@frozen(kw_only=True)
class compare:
    """The stage that estimates how much more `first` earns in an episode than `second`.

    On an environment, both play so many `episodes` on the same random numbers, so that luck mostly
    cancels. On episodes, such as a log, both are targets of `mc.off_policy`, with its `estimator`,
    `bounds` and `time_limit`. Either way, the interval is that of the paired differences.

    >>> from mcpure.envs.blackjack import Blackjack, stick_at
    >>> low, high = compare(stick_at(17), stick_at(20), episodes=10_000)(Blackjack()).interval()
    >>> low > 0
    True
    """

    first: AnyPolicy = field(converter=as_policy, kw_only=False)
    second: AnyPolicy = field(converter=as_policy, kw_only=False)
    episodes: int | None = field(default=None, converter=converters.optional(checks.as_episodes))
    seed: int = field(default=0, converter=checks.as_seed)
    gamma: float = field(default=1.0, converter=checks.as_gamma)
    max_steps: int | None = field(default=None, converter=as_max_steps)
    estimator: str | None = None
    bounds: Bounds | None = field(default=None, converter=converters.optional(as_bounds))
    time_limit: float | None = field(default=None, converter=as_time_limit)

    def __call__(self, source: Any) -> Estimate:
        if self.episodes is not None:
            return self._by_playing(source, self.episodes)
        if hasattr(source, "step") or hasattr(source, "start"):
            raise TypeError("mc.compare needs episodes=, the number to play on an environment")
        first, second = (
            off_policy(
                target, self.estimator or "weighted", self.gamma, bounds=self.bounds,
                time_limit=self.time_limit,
            )
            for target in (self.first, self.second)
        )  # fmt: skip
        return difference(first, second, Reread(source, "mc.compare"))

    def _by_playing(self, environment: Any, episodes: int) -> Estimate:
        if (self.estimator, self.bounds, self.time_limit) != (None, None, None):
            raise ValueError(
                "estimator=, bounds= and time_limit= are for comparing two targets on logged "
                "episodes; leave out episodes=, which plays the policies themselves"
            )
        task = task_of(environment, "mc.compare")
        first, second = (
            play(policy, episodes=episodes, seed=self.seed, max_steps=self.max_steps)(
                task.environment
            )
            for policy in (self.first, self.second)
        )
        total, first_cell = np.zeros(1, MOMENTS), np.zeros(1, np.int64)
        with Progress(episodes) as progress:
            for differences in _differences(first, second, self.gamma):
                part = np.zeros(1, MOMENTS)
                add_series(part, differences, None, first_cell[:0], part[:0])
                merge_cells(total, first_cell, part)
                progress.advance(len(differences))
        low, high = task.return_bounds(self.gamma)
        bounds = low - high, high - low
        limits = partial(_variance_limits, first, second, self.gamma)
        return estimate_at(
            with_variance_within(summary(total), bounds, limits), 0, bounds, Estimate
        )
