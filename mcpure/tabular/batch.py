"""Many episodes as a few arrays: what every source gives and every fold takes."""

from __future__ import annotations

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
    """The transitions that steps may be: a table's outcomes, or one for each step of a log."""

    pair: Codes = array_field(np.uint32)
    state: Codes = array_field(np.uint32)
    reward: Floats = array_field(np.float64)
    probability: Floats = array_field(np.float64)
    """The behaviour's probability of the action; NaN where it was not recorded."""


class Batch(NamedTuple):
    """Whole episodes. Step `j` is transition `transition[j]`, in episode `episode[j]`."""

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
    group: Codes | None = None
    """If episodes depend on each other, as the rounds of a shoe do: for each one played, its
    group. The numbers rise, and a group lies within one batch. It is then the unit of errors."""
    first: int = 0
    """The first episode's number in its source. Whoever folds the batch fills it in."""

    @property
    def episodes(self) -> int:
        """How many were played."""
        return len(self.timed_out)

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

    def sliced(self, start: int, stop: int) -> Batch:
        """Just these episodes, of a batch that lists each one that was played."""
        kept = np.flatnonzero((self.episode >= start) & (self.episode < stop))
        return self._replace(
            transition=self.transition[kept],
            episode=self.episode[kept] - np.uint32(start),
            timed_out=self.timed_out[start:stop],
            group=None if self.group is None else self.group[start:stop],
            first=self.first + start,
        )

    def records(self, provenance: Provenance, made: dict[int, Transition]) -> Iterator[Episode]:
        """The episodes as records. `made` shares steps' records with batches of the same table."""
        order = np.argsort(self.episode, kind="stable") if self.interleaved else slice(None)
        listed, known = self.transition[order].tolist(), self.transitions
        new = list(set(listed).difference(made))
        columns = (column[new].tolist() for column in (known.pair, known.reward, known.probability))
        for number, pair, reward, probability in zip(new, *columns, strict=True):
            made[number] = Transition(
                *self.index.pair(pair), reward, probability if probability > 0 else None
            )
        steps = tuple([made[number] for number in listed])
        ends = np.bincount(self.episode, minlength=self.episodes).cumsum().tolist()
        groups = [None] * self.episodes
        if self.group is not None:  # Each goes by the number of its first episode.
            groups = (self.first + self.group.searchsorted(self.group)).tolist()
        spans = zip([0, *ends], ends, self.timed_out.tolist(), groups, strict=False)
        for number, (start, end, timed_out, group) in enumerate(spans, self.first):
            yield Episode(steps[start:end], timed_out, provenance, number, group)
