"""Playing a policy: a lazy, repeatable stream of episodes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

from attrs import evolve, field, frozen

from mcpure.core import checks
from mcpure.core.environment import Bounds
from mcpure.core.episode import Provenance
from mcpure.core.policy import AnyPolicy, as_policy, describe
from mcpure.provenance.fingerprint import REPLAYED, extended, policy_fingerprint
from mcpure.sampling.task import Sampler, Task, task_of
from mcpure.tabular.batch import Batch
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.source import Source


@frozen(repr=False)
class Stream(Source):
    """Episodes that are sampled when asked for, and are the same every time."""

    task: Task = field(eq=False)
    sampler: Sampler = field(eq=False)
    provenance: Provenance
    seed: int
    episodes: int
    play_again: Callable[[], "Stream"] | None = field(default=None, eq=False)
    """For a simulator that is stepped in Python, whose data may be edited while a stream waits."""

    @property
    def behaviour(self) -> TabularPolicy | None:
        return self.sampler.behaviour

    @property
    def from_table(self) -> bool:
        return self.sampler.has_table

    def recognised_now(self) -> Self:
        """With the fingerprint of what would be played at this moment."""
        if self.play_again is None:
            return self
        fingerprint = self.play_again().provenance.task_fingerprint
        return evolve(self, provenance=evolve(self.provenance, task_fingerprint=fingerprint))

    def return_bounds(self, gamma: float) -> Bounds:
        return self.task.return_bounds(gamma)

    def batches(self) -> Iterator[Batch]:
        return self.sampler.afresh().in_order(self.seed, self.episodes)

    def __len__(self) -> int:
        return self.episodes

    def __repr__(self) -> str:
        played = f"{self.provenance.environment}, {self.provenance.policy}"
        return f"Stream({played}, episodes={self.episodes:_}, seed={self.seed})"


@frozen
class InOrder(Source):
    """A stream's episodes, to be folded batch by batch as a log's are, and not in spans."""

    stream: Stream

    def recognised_now(self) -> Self:
        return evolve(self, stream=self.stream.recognised_now())

    @property
    def provenance(self) -> Provenance:
        return self.stream.provenance

    @property
    def behaviour(self) -> TabularPolicy | None:
        return self.stream.behaviour

    def return_bounds(self, gamma: float) -> Bounds:
        return self.stream.return_bounds(gamma)

    def batches(self) -> Iterator[Batch]:
        return self.stream.batches()


def as_max_steps(steps: float | None) -> int | None:
    """The length at which an episode is taken never to end."""
    return None if steps is None else checks.whole("max_steps", steps, 1)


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
    max_steps: int | None = field(default=None, converter=as_max_steps)

    def __new__(cls, *given: object, **_: object) -> Self:
        if len(given) > 1 or any(hasattr(each, "step") and not callable(each) for each in given):
            raise TypeError(
                "mc.play takes the policy, and is then given the environment: "
                "pipe(environment, mc.play(policy, episodes=...))"
            )
        return object.__new__(cls)

    def __call__(self, environment: Any) -> Stream:
        task = task_of(environment, "mc.play")
        sampler = task.sampler(self.policy, self.episodes, self.max_steps)
        key = sampler.policy_key
        policy = policy_fingerprint(self.policy) if key is None else key
        fingerprint = extended(task.fingerprint, policy)
        provenance = Provenance(
            task.name, describe(self.policy), fingerprint, self.seed, task.return_bounds(1.0)
        )
        editable = fingerprint.startswith(REPLAYED) and not task.releases_gil
        again = partial(self, environment) if editable else None
        return Stream(task, sampler, provenance, self.seed, self.episodes, again)

    def __repr__(self) -> str:
        return f"play({describe(self.policy)}, episodes={self.episodes:_}, seed={self.seed})"
