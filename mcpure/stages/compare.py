"""The difference between two policies."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve, field, frozen

from mcpure.algorithms.first_visit import returns_of
from mcpure.core import checks
from mcpure.core.environment import Environment, Simulator
from mcpure.core.estimate import Estimate
from mcpure.core.policy import AnyPolicy, as_policy
from mcpure.core.record import Floats
from mcpure.sampling.table_sampler import TableSampler
from mcpure.stages.fold import bounds_of
from mcpure.stages.play import Stream, limit_on_steps, play
from mcpure.stages.progress import Progress
from mcpure.statistics.estimates import estimate_at
from mcpure.statistics.moments import MOMENTS, add_series, pool, summary
from mcpure.tabular.tabulate import expect_environment


def _returns(stream: Stream, gamma: float) -> Iterator[Floats]:
    if isinstance(
        stream.sampler, TableSampler
    ):  # Only step by step do two policies share their luck.
        stream = evolve(stream, sampler=evolve(stream.sampler, book=None))
    return (returns_of(batch, gamma)[1].copy() for batch in stream.batches())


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
    max_steps: int | None = limit_on_steps()

    def __call__(self, environment: Environment | Simulator) -> Estimate:
        expect_environment(environment, "mc.compare")
        streams = [
            play(policy, episodes=self.episodes, seed=self.seed, max_steps=self.max_steps)(
                environment
            )
            for policy in (self.first, self.second)
        ]
        total, first_cell = np.zeros(1, MOMENTS), np.zeros(1, np.int64)
        others, ahead = _returns(streams[1], self.gamma), np.zeros(0)
        with Progress(self.episodes) as progress:
            for own in _returns(streams[0], self.gamma):
                while len(ahead) < len(own):
                    ahead = np.concatenate([ahead, next(others)])
                part = np.zeros(1, MOMENTS)
                add_series(part, own - ahead[: len(own)], None, first_cell[:0], part[:0])
                pool(total, first_cell, part)
                ahead = ahead[len(own) :]
                progress.advance(len(own))
        low, high = bounds_of(streams[0].provenance, streams[0], self.gamma)
        return estimate_at(summary(total), 0, (low - high, high - low), Estimate)
