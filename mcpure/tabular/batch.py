"""Many episodes as a few arrays: what every source gives and every fold takes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from mcpure.core.episode import Episode, Provenance, Transition
from mcpure.core.record import Codes, Flags, Floats, Record, array_field
from mcpure.tabular.index import Index


@frozen(eq=False)
class Transitions(Record):
    """The kinds of step that occur: a table's outcomes, or one kind for each step of a log."""

    pair: Codes = array_field(np.uint32)
    state: Codes = array_field(np.uint32)
    reward: Floats = array_field(np.float64)
    probability: Floats = array_field(np.float64)
    """The behaviour's probability of the action; NaN where it was not recorded."""


class Batch(NamedTuple):
    """Whole episodes. Step `j` is of kind `kind[j]` and belongs to episode `episode[j]`.

    A batch may borrow its source's scratch arrays: use it before asking for the next one.
    """

    transition: Codes
    episode: Codes
    timed_out: Flags
    """One flag for each episode played."""
    transitions: Transitions
    index: Index  # type: ignore[assignment]
    repeats: bool = True
    """Whether an episode may visit a state twice."""
    interleaved: bool = False
    """Whether episodes' steps are mixed, each in its own order, or come one after another."""
    played: Codes | None = None
    """If identical episodes are listed only once: for each one played, its number here."""
    copies: Codes | None = None
    """And for each one here, how often it was played."""

    @property
    def listed(self) -> int:
        """How many episodes `episode` may refer to."""
        return len(self.timed_out if self.copies is None else self.copies)

    @staticmethod
    def of(
        index: Index,
        pair: ArrayLike,
        reward: ArrayLike,
        probability: ArrayLike,
        lengths: ArrayLike,
        timed_out: ArrayLike,
    ) -> Batch:
        """From the steps of episodes laid end to end, and each episode's length."""
        pairs, sizes = np.asarray(pair, np.uint32), np.asarray(lengths, np.int64)
        return Batch(
            np.arange(len(pairs), dtype=np.uint32),
            np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes),
            np.array(timed_out, np.bool_),
            Transitions(pairs, index.state_of[pairs], np.asarray(reward), np.asarray(probability)),
            index,
        )

    def records(
        self, provenance: Provenance, first: int, made: dict[int, Transition]
    ) -> Iterator[Episode]:
        """The episodes as records, numbered from `first`.

        Steps of one kind share a record. `made` keeps those for batches with the same kinds.
        """
        kind = (
            self.transition[np.argsort(self.episode, kind="stable")]
            if self.interleaved
            else self.transition
        )
        listed, transitions = kind.tolist(), self.transitions
        new = list(set(listed).difference(made))
        columns = (
            column[new].tolist()
            for column in (transitions.pair, transitions.reward, transitions.probability)
        )
        for number, pair, reward, chance in zip(new, *columns, strict=True):
            made[number] = Transition(
                *self.index.pair(pair), reward, chance if chance > 0 else None
            )
        steps = tuple([made[number] for number in listed])
        ends = np.bincount(self.episode, minlength=len(self.timed_out)).cumsum().tolist()
        spans = zip([0, *ends], ends, self.timed_out.tolist(), strict=False)
        for number, (start, end, timed_out) in enumerate(spans, first):
            yield Episode(steps[start:end], timed_out, provenance, number)


class Source(ABC):
    """Episodes that can come as batches, so that a fold need build no record. Logs are such."""

    __slots__ = ()

    @property
    @abstractmethod
    def provenance(self) -> Provenance:
        """What identifies these episodes."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """All the episodes, in order. Batches that share one `Index` object fold fastest."""

    def __iter__(self) -> Iterator[Episode]:
        first, transitions, made, provenance = 0, None, {}, self.provenance  # type: ignore[var-annotated]
        for batch in self.batches():
            if batch.transitions is not transitions:
                transitions, made = batch.transitions, {}
            yield from batch.records(provenance, first, made)
            first += len(batch.timed_out)
