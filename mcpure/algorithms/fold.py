"""The interface for prediction. A fold turns episodes into statistics, one batch after another.

    result(reduce(step, batches, init()))

A fold that can `merge` may take its episodes in spans, on any number of workers:

    result(reduce(merge, (reduce(step, span, init()) for span in spans), init()))
"""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from mcpure.statistics.accumulator import Accumulator
from mcpure.statistics.cells import Statistics
from mcpure.tabular.batch import Batch

A = TypeVar("A")
S = TypeVar("S")


class Fold(ABC, Generic[A, S]):
    """From batches to statistics `S`, through an accumulator `A`, in the order played.

    `step` and `merge` may reuse the accumulator that they are given; nobody uses it again.
    """

    __slots__ = ()

    @property
    def needs_steps(self) -> bool:
        """If not, a sampler may give an episode as its first step, with all its rewards."""
        return True

    @abstractmethod
    def init(self, earlier: S | None = None) -> A:
        """An accumulator of no episodes, or of those behind an `earlier` result."""

    @abstractmethod
    def step(self, accumulator: A, batch: Batch) -> A:
        """With the episodes of one more batch."""

    @abstractmethod
    def result(self, accumulator: A) -> S:
        """A frozen record, with the number of `episodes`. The accumulator stays as it was."""


class MergingFold(Fold[A, S]):
    """A fold to which the order of episodes does not matter, but for rounding."""

    __slots__ = ()

    @abstractmethod
    def merge(self, accumulator: A, later: A) -> A:
        """With the episodes of another accumulator."""


class AveragingFold(MergingFold[Accumulator, Statistics]):
    """Keeps means with their errors, for the episode's return, V and Q. Only `step` is left."""

    __slots__ = ()

    @property
    def layers(self) -> int:
        return 1

    def init(self, earlier: Statistics | None = None) -> Accumulator:
        return Accumulator(self.layers, earlier)

    def merge(self, accumulator: Accumulator, later: Accumulator) -> Accumulator:
        return accumulator.merge(later)

    def result(self, accumulator: Accumulator) -> Statistics:
        return accumulator.statistics()
