"""How often each transition occurred: all that a model of the episodes needs.

Memory grows with the distinct (state, action, next state), never with the episodes.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from attrs import asdict, frozen

from mcpure.core.record import Codes, Floats, Ints, Record, array_field
from mcpure.provenance.fingerprint import digest
from mcpure.statistics.cells import Statistics
from mcpure.tabular.index import Index, offsets

ENDED, UNSEEN = -1, -2
"""In place of a next state: the episode ended, or it timed out and so went on to nobody knows."""

WEIGHT_SIZES = 128


class NoOneTimeLimitError(ValueError):
    """Its argument says what the episodes show."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]}. Give time_limit=, the steps over which to add up rewards, or "
            "time_limit=math.inf for all of them"
        )


@frozen(repr=False, slots=False, kw_only=True)
class Counts(Record):
    """The distinct transitions, sorted by pair."""

    index: Index
    pair: Codes = array_field(np.uint32)
    next_state: Ints = array_field(np.int64)
    count: Floats = array_field(np.float64)
    reward: Floats = array_field(np.float64)
    """By transition: the mean."""
    scatter: Floats = array_field(np.float64)
    """By transition: the sum of the rewards' squared distances from their mean."""
    starts: Floats = array_field(np.float64)
    """By state: how many episodes began there."""
    target: Floats = array_field(np.float64)
    """By pair: the target's probability; NaN in a state where it has no answer."""
    behaviour: Floats = array_field(np.float64)
    """By pair: the sum of the logged probabilities; 0 if they were not used."""
    inverse: Floats = array_field(np.float64)
    """By pair: the sum of their reciprocals."""
    inverse_square: Floats = array_field(np.float64)
    """By pair: the sum of the squares of those."""
    longest: int
    """The most steps in an episode."""
    first_time_out: int | None
    """The fewest steps after which an episode timed out."""
    timed_out: int

    @cached_property
    def first_transition(self) -> Ints:
        """By pair: where its transitions start; then where the last one's end."""
        return offsets(np.bincount(self.pair, minlength=len(self.index.state_of)))

    @cached_property
    def tries(self) -> Floats:
        """By pair."""
        return self.per_pair(self.count)

    @property
    def fingerprint(self) -> str:
        """The same for the same episodes, however they were read and their states numbered."""
        paid = (self.count * self.reward).astype(np.float32) + 0  # Clear of rounding, and of −0.
        return digest(np.sort(self.count), np.sort(paid), np.sort(self.starts[self.starts > 0]))

    def per_pair(self, by_transition: Any) -> Floats:
        return np.bincount(self.pair, by_transition, len(self.index.state_of)).astype(float)

    def per_state(self, by_pair: Any) -> Floats:
        return np.bincount(self.index.state_of, by_pair, len(self.index.states)).astype(float)

    def probabilities(self, count: Floats) -> Floats:
        """By transition: its probability given its pair, had each occurred `count` times.

        A time-out is no end. It shows that the episode would have gone on, so its share goes to
        the next states that were seen. It stays `UNSEEN` only where none was.
        """
        probability: Floats = count / np.maximum(self.per_pair(count), 1)[self.pair]
        if self.timed_out:
            seen, unseen = self.next_state >= 0, self.next_state == UNSEEN
            known, cut = self.per_pair(count * seen), self.per_pair(count * unseen)
            probability[seen] *= (1 + cut / np.maximum(known, 1))[self.pair[seen]]
            probability[unseen & (known > 0)[self.pair]] = 0
        return probability

    def rest(self, policy: Floats) -> Floats:
        """By state: what a policy, given by pair, leaves of its probability."""
        rest = 1 - self.per_state(policy)
        return np.where(rest > 1e-9, rest, 0.0)

    def surprise(self, worth: Floats) -> Floats:
        """By pair: how far from the others one more try might be, given each transition's `worth`.

        It is the standard deviation over all steps, or the noisiest pair's if that is more. A pair
        that always did the same may yet pay any reward, up to 3 times in as many tries again.
        """
        mean = self.per_pair(self.count * worth) / np.maximum(self.tries, 1)
        within = self.per_pair(self.scatter + self.count * (worth - mean[self.pair]) ** 2)
        between = self.tries @ (mean - np.average(mean, weights=self.tries)) ** 2
        overall = (within.sum() + between) / self.tries.sum()
        typical = np.sqrt(max(overall, (within / np.maximum(self.tries, 1)).max()))
        deviation = np.sqrt(self.scatter / self.count)
        rewards = (self.reward + deviation).max() - (self.reward - deviation).min()
        constant = (np.diff(self.first_transition) == 1) & (self.per_pair(self.scatter) == 0)
        surprise: Floats = np.where(constant, max(typical, 3 * rewards / 2), typical)
        return surprise

    @property
    def longest_if_limited(self) -> int | None:
        """The most steps in an episode, if any timed out. Unlike `time_limit`, it never refuses."""
        return self.first_time_out and self.longest

    def time_limit(self, given: float | None) -> int | None:
        """The one given, where infinity is none, or else the one that the time-outs show."""
        if given is not None:
            return None if given == np.inf else int(given)
        if self.first_time_out not in (None, self.longest):
            raise NoOneTimeLimitError(
                f"an episode timed out after {self.first_time_out:,} steps, and another went on "
                f"for {self.longest:,}, so they show no one time limit"
            )
        return self.first_time_out


@frozen(repr=False, kw_only=True)
class OffPolicyStatistics(Statistics):
    """With what is needed to judge the estimates."""

    counts: Counts | None = None
    """None where the task's own table serves."""
    weight_sizes: Floats | None = array_field(np.float64, default=None)
    """For episodes whose weights lie between each power of 2 and the next, from 2⁻⁶⁴ up: how many
    there were, and the sum of their weights."""
    untried: Floats | None = array_field(np.float64, default=None)
    """Fitted, by cell: the probability that the target goes on to something never tried."""
    if_limited: Floats | None = array_field(np.float64, default=None)
    """Fitted, by cell: how far a time limit that the episodes hide might move the value."""

    @staticmethod
    def of(statistics: Statistics, **more: Any) -> OffPolicyStatistics:
        return OffPolicyStatistics(**asdict(statistics, recurse=False), **more)
