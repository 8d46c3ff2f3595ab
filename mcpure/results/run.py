"""What a control run returns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cached_property

import numpy as np
from attrs import field, frozen

from mcpure.core.checks import counted
from mcpure.core.display import Shown
from mcpure.core.estimate import Average, intervals
from mcpure.core.policy import Policy
from mcpure.core.record import Flags, Floats, Ints, Record, array_field
from mcpure.results.history import History
from mcpure.results.origin import Origin
from mcpure.statistics.estimates import Estimates
from mcpure.statistics.moments import MOMENTS, Moments, summary
from mcpure.tabular.argmax import argmax_by_group
from mcpure.tabular.index import Index


def greedy_positions(score: Floats, tried: Flags, first_pair: Ints) -> Ints:
    """By state: the position of the best action that has been tried; −1 if none has."""
    best = argmax_by_group(np.where(tried, score, np.nan), first_pair)
    return np.where(best < 0, -1, best - first_pair[:-1])


@frozen
class NamedArray(Record):
    name: str
    values: Floats = array_field(np.float64)


@frozen(repr=False, kw_only=True)
class StoredState(Record):
    """All that a learner carries from one episode to the next. The arrays are by pair."""

    value: Floats = array_field(np.float64)
    score: Floats = array_field(np.float64)
    """The value, or −∞ while the pair is masked for looping."""
    moments: Moments = array_field(MOMENTS)
    own_arrays: tuple[NamedArray, ...] = field(default=(), converter=tuple[NamedArray, ...])
    """Whatever else the learner keeps."""
    starts: Floats | None = array_field(np.float64)
    """The current round's weights on starting pairs."""
    round_ends: int | None = None
    """The number of episodes at which the next round begins, if one ever does."""
    loop_check_horizon: int
    """The steps after which an episode is checked for a loop."""
    consecutive_truncations: int
    """How many episodes in a row have reached `max_steps`."""
    random_state: str | None
    """A simulator's generator, as JSON."""


@frozen(repr=False, slots=False, kw_only=True)
class Run(Record, Shown):
    """A learner's action values, its greedy policy, and how it got there."""

    origin: Origin
    index: Index
    learner_state: StoredState
    history: History = field(eq=False)
    episodes: int
    abandoned: int
    """Episodes that were given up because they looped. They count in no statistic."""
    timed_out_episodes: int

    @property
    def timed_out(self) -> float:
        """The share of episodes that the task's time limit ended."""
        return self.timed_out_episodes / max(self.episodes, 1)

    @cached_property
    def q(self) -> Estimates:
        """By (state, action), for those tried. Averages over changing policies have no interval."""
        sampled = summary(self.learner_state.moments)
        mean = np.where(self.learner_state.moments["weight"] > 0, self.learner_state.value, np.nan)
        return Estimates(
            self.index, True, *sampled._replace(mean=mean), self.origin.bounds, Average
        )

    @cached_property
    def _positions(self) -> Ints:
        return greedy_positions(self.learner_state.score, self.q.visits > 0, self.index.first_pair)

    def _policy(self, positions: Ints) -> Policy:
        rows = zip(self.index.states, self.index.legal, positions.tolist(), strict=True)
        return Policy({state: legal[at] for state, legal, at in rows if at >= 0})

    @cached_property
    def policy(self) -> Policy:
        """The best action tried in each visited state; among equals, the first."""
        return self._policy(self._positions)

    @property
    def noted(self) -> Mapping[int, Ints]:
        """At each checkpoint and at the end, by state: the greedy action's position, or −1."""
        earlier = zip(self.history.checkpoints.tolist(), self.history.greedy, strict=True)
        return dict(earlier) | {self.episodes: self._positions}

    @property
    def checkpoints(self) -> Mapping[int, Policy]:
        """The greedy policy after 10, 20, 50, 100, ... episodes, and at the end."""
        return {episodes: self._policy(positions) for episodes, positions in self.noted.items()}

    @cached_property
    def undecided(self) -> tuple[Hashable, ...]:
        """The states where another action is untried, or within sampling error of the greedy one.

        It is a guide and no guarantee: it cannot see the bias of averaging over old policies.
        """
        q, state_of = self.q, self.index.state_of
        low, high = intervals(q.mean, q.stderr, q.effective, q.skew_term, q.bounds, 0.95)
        best = (self.index.first_pair[:-1] + np.maximum(self._positions, 0))[state_of]
        beaten = q.mean[best] - q.mean > np.hypot((q.mean - low)[best], high - q.mean)
        open_ = ~beaten & (best != np.arange(len(best)))
        return tuple(self.index.states[state] for state in np.unique(state_of[open_]))

    def __repr__(self) -> str:
        cut = f", {self.timed_out:.1%} timed out" if self.timed_out else ""
        lost = f", {self.abandoned:,} abandoned" if self.abandoned else ""
        return (
            f"Run({self.origin}: {counted(self.episodes, 'episode')}{cut}{lost}, "
            f"{counted(len(self.policy), 'state')}, {len(self.undecided):,} undecided)"
        )
