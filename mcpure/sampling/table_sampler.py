"""Batches of episodes from a table under a fixed policy."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from mcpure.sampling.alias import BLOCK, key_of
from mcpure.sampling.lockstep import Opening, World, begin, fixed_world, new_track, walk
from mcpure.sampling.task import Detail, Sampler, too_long
from mcpure.sampling.whole_episodes import Book, book_for, look_up
from mcpure.tabular.batch import Batch, Transitions
from mcpure.tabular.index import Index
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.table import Table, memoised

MAX_STEPS = 10_000_000
"""By default, an episode on a table that gets this long is taken never to end."""

ROOM = 1 << 16  # Steps in a batch: small enough for the cache, large enough to hide Python.
_PILOT = 64
_SPAN_STEPS = 1 << 22

FIRST_DRAWN_WHOLE = 1 << 14
"""A stream's first episodes are always walked, so that a short run need not wait for a book."""


def transitions_of(table: Table, chance: np.ndarray | None = None) -> Transitions:
    """A table's outcomes as kinds of step."""
    pair = table.pair_of[table.choice_of]
    probability = np.full(len(pair), np.nan) if chance is None else chance[table.choice_of]
    return Transitions(
        pair,
        table.index.state_of[pair],
        table.reward,
        probability,
        np.append(table.observation, -1)[table.successor],
    )


@frozen(eq=False)
class TableSampler(Sampler):
    """Only arrays, so that it travels to any worker."""

    world: World
    opening: Opening
    transitions: Transitions
    index: Index
    behaviour: TabularPolicy | None
    repeats: bool
    time_limit: int | None
    max_steps: int
    book: Book | None
    length: float
    """Roughly how long an episode is. It sets the sizes of batches and spans, not their content."""

    has_table = True

    @property
    def span(self) -> int:
        """Episodes in one worker's task: a fraction of a second, and never across blocks."""
        return min(BLOCK, 1 << int(max(_SPAN_STEPS / self.length, 1)).bit_length() - 1)

    def for_worker(self) -> TableSampler:
        """With numbers for states and actions, whose own classes a worker may not have."""
        index = self.index
        states, actions = range(len(index.states)), range(len(index.actions))
        return evolve(self, index=evolve(index, states=states, actions=actions), behaviour=None)

    def for_pairing(self) -> TableSampler:
        """Only step by step do two policies share their luck."""
        return evolve(self, book=None)

    def in_order(self, seed: int, stop: int) -> Iterator[Batch]:
        start, size = 0, min(_PILOT, self.span)
        while start < stop:
            yield from self.batches(seed, start, min(start + size, stop), Detail.EVERY_EPISODE)
            start, size = start + size, min(start + size, self.span, 1 << 13)

    def batches(self, seed: int, start: int, stop: int, detail: Detail) -> Iterator[Batch]:
        """Episodes `start` to `stop` of one block; identical ones may be taken `together`."""
        key = key_of(seed, start // BLOCK)
        switch = stop if self.book is None else min(max(start, FIRST_DRAWN_WHOLE), stop)
        yield from self._walked(key, start, switch)
        if self.book is not None and (size := stop - switch):
            kind, episode, played, copies = look_up(
                self.book, self.world, key, switch % BLOCK, size, detail < Detail.EVERY_EPISODE
            )
            yield Batch(
                kind,
                episode,
                np.zeros(size, np.bool_),
                self.transitions,
                self.index,
                False,
                True,
                played,
                copies,
            )

    def _walked(self, key: np.uint64, start: int, stop: int) -> Iterator[Batch]:
        room = min(max(ROOM, int(64 * self.length)), 1 << 21)
        lanes = max(int(room / (1.2 * self.length + 1)), 1)
        limit = self.time_limit or self.max_steps
        while start < stop:
            lanes = min(lanes, stop - start)
            track = new_track(lanes, room)
            begin(self.opening, key, first := start % BLOCK, lanes, track)
            steps, live, length = walk(
                self.world, None, None, False, key, first, lanes, limit, track
            )
            if live and length < limit:  # Out of room. The same episodes come again.
                if lanes > 1 and (lanes > _PILOT or room >= 1 << 20):
                    lanes //= 2
                else:
                    room *= 4
                continue
            timed_out = np.zeros(lanes, np.bool_)
            if live:
                if not self.time_limit:
                    raise too_long(self.max_steps)
                timed_out[track.episode[steps : steps + live]] = True
            kind, episode = track.kind[:steps], track.episode[:steps]
            yield Batch(kind, episode, timed_out, self.transitions, self.index, self.repeats, True)
            start += lanes


__all__ = ["ROOM", "too_long"]


@memoised
def table_sampler(
    table: Table, acting: TabularPolicy, max_steps: int | None, with_book: bool
) -> TableSampler:
    """Ready to sample, or an error if episodes could go on for ever."""
    acting.expect_an_end()
    kinds = transitions_of(table, acting.probability)
    world, opening = fixed_world(table, acting.probability)
    with_book &= table.horizon <= (max_steps or MAX_STEPS)
    track, key = new_track(_PILOT, 1 << 20), np.uint64(0)
    begin(opening, key, 0, _PILOT, track)
    limit = table.time_limit or MAX_STEPS
    steps, live, length = walk(world, None, None, False, key, 0, _PILOT, limit, track)
    return TableSampler(
        world, opening, kinds, table.index, acting, table.repeats, table.time_limit, max_steps or MAX_STEPS,
        book=book_for(table, acting.probability, world) if with_book else None,
        length=steps / (_PILOT if length == limit else max(_PILOT - live, 1)),
    )  # fmt: skip
