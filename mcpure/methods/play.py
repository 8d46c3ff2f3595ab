"""Playing a policy: a lazy, repeatable stream of episodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import converters, evolve, field, frozen

from mcpure.core import checks
from mcpure.core.environment import Environment, Simulator
from mcpure.core.episode import Source
from mcpure.core.identity import identity
from mcpure.core.policy import AnyPolicy, as_policy, describe
from mcpure.engine import player, stepping
from mcpure.engine.acting import Acting, acting
from mcpure.engine.batch import Batch, Batched
from mcpure.engine.digest import digest, policy_digest
from mcpure.engine.sample import BEFORE_THE_BOOK, Sampler, sampler_for
from mcpure.engine.tabulate import expect_environment, tabulate


@frozen(repr=False)
class Stream(Batched):
    """Episodes that are sampled when asked for, and are the same every time."""

    sampler: Sampler | stepping.Stepper = field(eq=False)
    acting: Acting | None = field(eq=False)
    """The table and the policy on it; None for a simulator."""
    _source: Source
    seed: int
    episodes: int

    @property
    def source(self) -> Source:
        return self._source

    def batches(self) -> Iterator[Batch]:
        """Small batches at first, so that looking at a few episodes costs little."""
        sampler = evolve(self.sampler)  # A copy, so that each pass asks the policy afresh.
        start, size = 0, min(stepping.BLOCK, sampler.span)
        while start < self.episodes:
            stop = min(start + size, self.episodes)
            yield from sampler.batches(self.seed, start, stop)
            start, size = stop, min(stop, sampler.span, 1 << 13)

    def __len__(self) -> int:
        return self.episodes

    def __repr__(self) -> str:
        source = self._source
        return (
            f"Stream({source.environment}, {source.policy}, "
            f"episodes={self.episodes:_}, seed={self.seed})"
        )


def limit_on_steps() -> Any:
    """The field `max_steps`: past it, an episode is taken never to end."""
    return field(
        default=None, converter=converters.optional(lambda n: checks.whole("max_steps", n, 1))
    )


def identified(simulator: Simulator) -> Simulator:
    """With its `identity` filled in: as near to the task's as can be had without a model."""
    if simulator.identity is not None:
        return simulator
    with player.TURNS:
        simulator.reset(np.random.default_rng(0))  # So that hidden state is always the same.
        parts = simulator.reset, simulator.actions, simulator.step, simulator.observe
        return evolve(simulator, identity=identity(*parts))


def simulator_digest(simulator: Simulator) -> str:
    return digest(simulator.name, simulator.time_limit, identified(simulator).identity)


@frozen(repr=False, kw_only=True)
class play:
    """The stage that turns an environment into a `Stream` of episodes under `policy`.

    Episode i depends on the seed and on i, never on `episodes`. `max_steps` is the length at
    which an episode is taken never to end: 10 million with a model, 200,000 without.

    >>> from mcpure.envs import blackjack
    >>> play(blackjack.stick_at(20), episodes=3, seed=0)(blackjack.Blackjack())
    Stream(Blackjack(SIMPLE), stick_at(20), episodes=3, seed=0)
    """

    policy: AnyPolicy = field(converter=as_policy, kw_only=False)
    episodes: int = field(converter=checks.as_episodes)
    seed: int = field(default=0, converter=checks.as_seed)
    max_steps: int | None = limit_on_steps()

    def __call__(self, environment: Environment | Simulator) -> Stream:
        expect_environment(environment, "mc.play")
        name = describe(self.policy)
        if isinstance(environment, Simulator):
            stepper = stepping.Stepper(environment, self.policy, self.max_steps or player.MAX_STEPS)
            problem = digest(simulator_digest(environment), policy_digest(self.policy))
            source = Source(environment.name, name, problem, self.seed, environment.bounds)
            return Stream(stepper, None, source, self.seed, self.episodes)
        table = tabulate(environment)
        bound = acting(table, self.policy)
        problem = digest(table.digest, bound.chance)
        source = Source(table.name, name, problem, self.seed, table.bounds(1.0))
        sampler = sampler_for(bound.table, bound, self.max_steps, self.episodes > BEFORE_THE_BOOK)
        return Stream(sampler, bound, source, self.seed, self.episodes)

    def __repr__(self) -> str:
        return f"play({describe(self.policy)}, episodes={self.episodes:_}, seed={self.seed})"
