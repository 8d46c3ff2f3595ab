"""The seam for environments: what `mc.play` and `mc.control` ask of any of them.

A new kind of environment subclasses `Task`, and registers it with `task_of`.
"""

import enum
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from functools import singledispatch
from importlib import import_module
from typing import Any, ClassVar, Self

from mcpure.core.deck_game import DeckGame
from mcpure.core.environment import Bounds, EndlessEpisodeError, Simulator
from mcpure.core.layout import Layout
from mcpure.core.policy import AnyPolicy
from mcpure.core.vector_simulator import VectorSimulator
from mcpure.sampling.interaction import AnyAgent, Interaction
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import Index
from mcpure.tabular.infinite_deck import DeckTable
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.table import Table


class Detail(enum.IntEnum):
    """The least that batches must show. The less it is, the faster a sampler may be."""

    TOTAL_REWARDS = 0
    """An episode may be given as its first step, with all its rewards."""
    DISTINCT_EPISODES = 1
    """Identical episodes may be listed once, with the number of their copies."""
    EVERY_EPISODE = 2


class Sampler(ABC):
    """Episodes under one policy. Episode i depends on the seed and on i, and on nothing else."""

    __slots__ = ()
    releases_gil: ClassVar[bool] = True
    """Whether threads speed it up."""
    has_table: ClassVar[bool] = False

    @property
    @abstractmethod
    def span(self) -> int:
        """Episodes in one worker's job: a fraction of a second's work."""

    @abstractmethod
    def batches(self, seed: int, start: int, stop: int, detail: Detail) -> Iterator[Batch]:
        """Episodes `start`, which begins a span, to `stop`, which lies within it."""

    def in_order(self, seed: int, stop: int) -> Iterator[Batch]:
        """Every episode up to `stop`. Whoever reads them may well give up after a few."""
        for start in range(0, stop, self.span):
            yield from self.batches(seed, start, min(start + self.span, stop), Detail.EVERY_EPISODE)

    @property
    def behaviour(self) -> TabularPolicy | None:
        """The table and the policy on it, if there is a table."""
        return None

    @property
    def index(self) -> Index | None:
        """The index of all its batches, if that is known beforehand."""
        return None

    @property
    def policy_key(self) -> object | None:
        """The policy as numbers, if it has been asked everywhere. Else it goes by its code."""
        return None if self.behaviour is None else self.behaviour.probability

    def afresh(self) -> Self:
        """A copy that has forgotten what the policy answered, if it asks as it goes."""
        return self

    def for_worker(self) -> Self:
        """What to send to another process. Its `index` may have numbers in place of labels."""
        return self

    def for_pairing(self) -> Self:
        """A sampler whose luck is, as far as can be, that of any other policy's."""
        return self


class Task(ABC):
    """An environment, made ready to be played."""

    __slots__ = ()
    releases_gil: ClassVar[bool] = True
    """Whether threads speed it up."""

    @property
    @abstractmethod
    def environment(self) -> Any:
        """The environment in a form that needs no more preparing, for many runs to share."""

    @property
    def name(self) -> str:
        return str(self.environment.name)

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Results merge and resume only where this is the same."""

    @property
    def table(self) -> Table | None:
        """The model, from which exact values come."""
        return None

    def drawing(self, states: Sequence[Hashable]) -> Layout | None:
        """How to draw the states that a result has seen, where no table holds that."""
        layout = None if self.table else getattr(self.environment, "layout", None)
        return layout(states) if layout and states else None

    @abstractmethod
    def return_bounds(self, gamma: float) -> Bounds:
        """Limits on the return from any state under any policy."""

    @abstractmethod
    def sampler(self, policy: AnyPolicy, episodes: int, max_steps: int | None) -> Sampler:
        """For up to so many `episodes`, none of which may be longer than `max_steps`."""

    def interaction(self, agent: AnyAgent, seed: int, chosen_starts: bool) -> Interaction:
        """For control. It refuses `chosen_starts` if episodes cannot start at any pair."""
        raise TypeError(f"mc.control cannot learn on {self.name}")


_REGISTERED_BY = {
    Simulator: "mcpure.sampling.simulator_task",
    VectorSimulator: "mcpure.sampling.simulator_task",
    DeckGame: "mcpure.sampling.deck.task",
    DeckTable: "mcpure.sampling.deck.task",
}
"""Each is loaded when its kind is first played, so that a run pays only for what it uses."""


@singledispatch
def task_of(environment: object, stage: str) -> Task:
    """Anything that is not of a registered kind is taken for a model."""
    for kind, module in _REGISTERED_BY.items():
        if isinstance(environment, kind):
            import_module(module)
            return task_of(environment, stage)
    from mcpure.sampling.table_task import TableTask

    return TableTask.of(environment, stage)


def too_long(max_steps: int) -> EndlessEpisodeError:
    return EndlessEpisodeError(
        f"an episode had not ended after {max_steps:,} steps. If the policy can loop, change it or "
        "give the environment a time limit; if episodes really are so long, raise max_steps=. If "
        "the task never ends, pipe it through mc.discounted(gamma)"
    )
