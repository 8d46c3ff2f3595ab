"""The difference between two policies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.estimate import Estimate
from mcpure.core.policy import AnyPolicy, as_policy
from mcpure.core.record import Floats
from mcpure.progress import Progress
from mcpure.sampling.task import task_of
from mcpure.stages.play import Stream, as_max_steps, play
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


@frozen(kw_only=True)
class compare:
    """The stage that estimates how much more `first` earns in an episode than `second`.

    Both play on the same random numbers, episode for episode, so that luck mostly cancels. The
    interval is that of the paired differences.

    >>> from mcpure.envs.blackjack import Blackjack, stick_at
    >>> low, high = compare(stick_at(17), stick_at(20), episodes=10_000)(Blackjack()).interval()
    >>> low > 0
    True
    """

    first: AnyPolicy = field(converter=as_policy, kw_only=False)
    second: AnyPolicy = field(converter=as_policy, kw_only=False)
    episodes: int = field(converter=checks.as_episodes)
    seed: int = field(default=0, converter=checks.as_seed)
    gamma: float = field(default=1.0, converter=checks.as_gamma)
    max_steps: int | None = field(default=None, converter=as_max_steps)

    def __call__(self, environment: Any) -> Estimate:
        task = task_of(environment, "mc.compare")
        first, second = (
            play(policy, episodes=self.episodes, seed=self.seed, max_steps=self.max_steps)(
                task.environment
            )
            for policy in (self.first, self.second)
        )
        total, first_cell = np.zeros(1, MOMENTS), np.zeros(1, np.int64)
        with Progress(self.episodes) as progress:
            for differences in _differences(first, second, self.gamma):
                part = np.zeros(1, MOMENTS)
                add_series(part, differences, None, first_cell[:0], part[:0])
                merge_cells(total, first_cell, part)
                progress.advance(len(differences))
        low, high = task.return_bounds(self.gamma)
        return estimate_at(summary(total), 0, (low - high, high - low), Estimate)
