"""Batches of episodes from a table under a fixed policy."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from mcpure.core.record import Codes, Flags, Floats
from mcpure.jit.random_bits import BLOCK, key_of
from mcpure.sampling.lockstep import (
    Dynamics,
    Starts,
    StepBuffer,
    sample_episodes,
    start_episodes,
    under_policy,
)
from mcpure.sampling.task import Detail, Sampler, too_long
from mcpure.sampling.whole_episodes import WholeEpisodes, draw_whole, whole_episodes
from mcpure.tabular.batch import Batch, Transitions
from mcpure.tabular.index import Index
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.table import Table, memoised

MAX_STEPS = 10_000_000
"""By default, an episode on a table that gets this long is taken never to end."""

FIRST_DRAWN_WHOLE = 1 << 14
"""Earlier episodes go step by step, so that a short run need not list whole episodes first."""

_LISTED_AT_ONCE = 1 << 14  # So many short episodes fit the processor's cache.
_ROOM = 1 << 16  # Steps in a batch: small enough for the cache, large enough to hide Python.
_PILOT = 64
_SPAN_STEPS = 1 << 22


def transitions_of(table: Table, probability: Floats | None = None) -> Transitions:
    """A table's outcomes, under a behaviour that takes each choice with this `probability`."""
    pair, choice = table.pair_of[table.choice_of], table.choice_of
    behaviour = np.full(len(pair), np.nan) if probability is None else probability[choice]
    return Transitions(pair, table.index.state_of[pair], table.reward, behaviour)


@frozen(eq=False, kw_only=True)
class TableSampler(Sampler):
    behaviour: TabularPolicy | None
    dynamics: Dynamics
    starts: Starts
    whole: WholeEpisodes | None
    transitions: Transitions
    index: Index
    repeats: bool
    time_limit: int | None
    max_steps: int
    length: float
    """Roughly how long an episode is. It sets the sizes of batches and spans, not their content."""
    has_table = True

    @property
    def span(self) -> int:
        """A power of two, so that it never lies across blocks."""
        return min(BLOCK, 1 << int(max(_SPAN_STEPS / self.length, 1)).bit_length() - 1)

    def for_worker(self) -> TableSampler:
        """Only arrays, since a worker may not have the classes of the states and actions."""
        states, actions = range(len(self.index.states)), range(len(self.index.actions))
        index = evolve(self.index, states=states, actions=actions)
        return evolve(self, index=index, behaviour=None)

    def for_pairing(self) -> TableSampler:
        """Only step by step do two policies share their luck."""
        return evolve(self, whole=None)

    def in_order(self, seed: int, stop: int) -> Iterator[Batch]:
        """Small batches at first, so that looking at a few episodes costs little."""
        start, size = 0, min(_PILOT, self.span)
        while start < stop:
            yield from self.batches(seed, start, min(start + size, stop), Detail.EVERY_EPISODE)
            start, size = start + size, min(start + size, self.span, 1 << 13)

    def batches(self, seed: int, start: int, stop: int, detail: Detail) -> Iterator[Batch]:
        key = key_of(seed, start // BLOCK)
        switch = stop if self.whole is None else min(max(start, FIRST_DRAWN_WHOLE), stop)
        yield from self._step_by_step(key, start, switch)
        if self.whole is None:
            return
        together = detail < Detail.EVERY_EPISODE
        at_once = BLOCK if together else _LISTED_AT_ONCE
        for first in range(switch, stop, at_once):
            size = min(at_once, stop - first)
            transition, episode, played, copies = draw_whole(
                self.whole, self.dynamics, key, first % BLOCK, size, together
            )
            batch = self._batch(transition, episode, np.zeros(size, np.bool_))
            yield batch._replace(played=played, copies=copies)

    def _batch(self, transition: Codes, episode: Codes, timed_out: Flags) -> Batch:
        known = self.transitions, self.index
        return Batch(transition, episode, timed_out, *known, self.repeats, interleaved=True)

    def _step_by_step(self, key: np.uint64, start: int, stop: int) -> Iterator[Batch]:
        room = min(max(_ROOM, int(64 * self.length)), 1 << 21)
        count = max(int(room / (1.2 * self.length + 1)), 1)
        limit = self.time_limit or self.max_steps
        while start < stop:
            count = min(count, stop - start)
            out = StepBuffer.empty(count, room)
            steps, live, length = _sample(self.dynamics, self.starts, key, start, count, limit, out)
            if live and length < limit:  # Out of room. The same episodes come again.
                if count > 1 and (count > _PILOT or room >= 1 << 20):
                    count //= 2
                else:
                    room *= 4
                continue
            if live and not self.time_limit:
                raise too_long(self.max_steps)
            timed_out = np.zeros(count, np.bool_)
            timed_out[out.episode[steps : steps + live]] = True
            yield self._batch(out.transition[:steps], out.episode[:steps], timed_out)
            start += count


def _sample(
    dynamics: Dynamics, starts: Starts, key: np.uint64, start: int, count: int, limit: int,
    out: StepBuffer,
) -> tuple[int, int, int]:  # fmt: skip
    start_episodes(starts, key, start % BLOCK, count, out)
    return sample_episodes(dynamics, None, None, False, key, start % BLOCK, count, limit, out)


@memoised
def table_sampler(
    table: Table, behaviour: TabularPolicy, max_steps: int | None, draws_whole: bool
) -> TableSampler:
    """Ready to sample, or an error if episodes could go on for ever."""
    behaviour.expect_an_end()
    dynamics, starts = under_policy(table, behaviour.probability)
    draws_whole &= table.horizon <= (max_steps or MAX_STEPS)
    limit, out = table.time_limit or MAX_STEPS, StepBuffer.empty(_PILOT, 1 << 20)
    steps, live, length = _sample(dynamics, starts, np.uint64(0), 0, _PILOT, limit, out)
    return TableSampler(
        behaviour=behaviour,
        dynamics=dynamics,
        starts=starts,
        whole=whole_episodes(table, behaviour.probability, dynamics) if draws_whole else None,
        transitions=transitions_of(table, behaviour.probability),
        index=table.index,
        repeats=table.repeats,
        time_limit=table.time_limit,
        max_steps=max_steps or MAX_STEPS,
        length=steps / (_PILOT if length == limit else max(_PILOT - live, 1)),
    )
