"""Playing a policy: a lazy, repeatable stream of episodes."""

from collections.abc import Iterator
from typing import Any

from attrs import converters, evolve, field, frozen

from mcpure.core import checks
from mcpure.core.environment import Environment, Simulator
from mcpure.core.episode import Provenance
from mcpure.core.policy import AnyPolicy, as_policy, describe
from mcpure.provenance.fingerprint import digest, policy_fingerprint
from mcpure.sampling import simulator_runner as player
from mcpure.sampling import simulator_sampler as stepping
from mcpure.sampling.simulator_identity import simulator_fingerprint
from mcpure.sampling.table_sampler import BEFORE_THE_BOOK, TableSampler, sampler_for
from mcpure.tabular.batch import Batch, Source
from mcpure.tabular.policy import TabularPolicy, tabulate_policy
from mcpure.tabular.tabulate import expect_environment, tabulate


@frozen(repr=False)
class Stream(Source):
    """Episodes that are sampled when asked for, and are the same every time."""

    sampler: TableSampler | stepping.SimulatorSampler = field(eq=False)
    acting: TabularPolicy | None = field(eq=False)
    """The table and the policy on it; None for a simulator."""
    _provenance: Provenance
    seed: int
    episodes: int

    @property
    def provenance(self) -> Provenance:
        return self._provenance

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
        source = self._provenance
        return (
            f"Stream({source.environment}, {source.policy}, "
            f"episodes={self.episodes:_}, seed={self.seed})"
        )


def limit_on_steps() -> Any:
    """The field `max_steps`: past it, an episode is taken never to end."""
    return field(
        default=None, converter=converters.optional(lambda n: checks.whole("max_steps", n, 1))
    )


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
            stepper = stepping.SimulatorSampler(
                environment, self.policy, self.max_steps or player.MAX_STEPS
            )
            problem = digest(simulator_fingerprint(environment), policy_fingerprint(self.policy))
            source = Provenance(environment.name, name, problem, self.seed, environment.bounds)
            return Stream(stepper, None, source, self.seed, self.episodes)
        table = tabulate(environment)
        bound = tabulate_policy(table, self.policy)
        problem = digest(table.digest, bound.probability)
        source = Provenance(table.name, name, problem, self.seed, table.bounds(1.0))
        sampler = sampler_for(bound.table, bound, self.max_steps, self.episodes > BEFORE_THE_BOOK)
        return Stream(sampler, bound, source, self.seed, self.episodes)

    def __repr__(self) -> str:
        return f"play({describe(self.policy)}, episodes={self.episodes:_}, seed={self.seed})"
