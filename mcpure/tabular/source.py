"""The seam between episodes and folds. Tables, simulators, logs and records all give batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from mcpure.core.environment import UNBOUNDED, Bounds
from mcpure.core.episode import Episode, Provenance, Transition
from mcpure.provenance.episode_ranges import EpisodeRange
from mcpure.tabular.batch import Batch
from mcpure.tabular.policy import TabularPolicy


def numbered(batches: Iterable[Batch], first: int = 0) -> Iterator[Batch]:
    """The batches, each with the number of its first episode."""
    for batch in batches:
        yield batch._replace(first=first)
        first += batch.episodes


def discounted_bounds(bounds: Bounds, gamma: float) -> Bounds:
    """Limits on the undiscounted return say nothing of a discounted one."""
    return bounds if gamma == 1 else UNBOUNDED


class Source(ABC):
    """Episodes that come as batches, so that a fold need build no record."""

    __slots__ = ()

    @property
    @abstractmethod
    def provenance(self) -> Provenance:
        """What identifies these episodes."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """All the episodes, in order. Batches that share one `Index` object fold fastest."""

    @property
    def behaviour(self) -> TabularPolicy | None:
        """The model and the policy on it, if the episodes are a fair sample from those."""
        return None

    @property
    def from_table(self) -> bool:
        """Whether a fold is given steps that are numbered as the outcomes of that model."""
        return False

    def return_bounds(self, gamma: float) -> Bounds:
        return discounted_bounds(self.provenance.bounds, gamma)

    def episode_ranges(self, episodes: int) -> list[tuple[EpisodeRange, bytes]]:
        """Which episodes the first so many are, each range with those that it skipped."""
        return [((self.provenance.seed, 0, episodes), b"")]

    def __iter__(self) -> Iterator[Episode]:
        made: dict[int, Transition] = {}
        transitions, provenance = None, self.provenance
        for batch in numbered(self.batches()):
            if batch.transitions is not transitions:
                transitions, made = batch.transitions, {}
            yield from batch.records(provenance, made)
