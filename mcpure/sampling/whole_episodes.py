"""Sampling short episodes whole, with one draw each.

Where episodes are short, a few thousand of them make up nearly all the probability. One alias
table lists those, and the beginnings of all the others. An episode draws from it once and, if it
gets only a beginning, goes on step by step. So every episode is sampled, from just the same
distribution, and a fold can take identical ones together.
"""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.jit.random_bits import Words, fill_bits
from mcpure.sampling.alias import AliasTables, alias_tables, sample
from mcpure.sampling.lockstep import Dynamics, StepBuffer, sample_episodes
from mcpure.tabular.index import group_of, offsets
from mcpure.tabular.table import Table

_WORTH_LISTING = 3e-6  # A beginning is continued if it is this likely for each entry added.
_MOST_ENTRIES = 1 << 17
_MOST_UNFINISHED = 0.15
_LONGEST = 64
_CHUNK = np.arange(2048, dtype=np.uint32)


class WholeEpisodes(NamedTuple):
    """Entries that are whole episodes come first, and mere beginnings last."""

    tables: AliasTables
    transition: Codes
    """The entries' steps, end to end, and then some padding."""
    entry: Codes
    """By step."""
    first_step: Ints
    """By entry; then where the last one's steps end."""
    position: Words
    """By entry: where to go on from."""
    whole: int
    longest: int
    """The most steps in an entry."""


def whole_episodes(table: Table, probability: Floats, dynamics: Dynamics) -> WholeEpisodes | None:
    """The table of a policy's episodes, if one of a modest size covers most of them."""
    if table.repeats or table.time_limit or table.horizon > _LONGEST:
        return None
    weight = probability[table.choice_of] * table.probability
    outcomes = np.flatnonzero(weight)
    sizes = np.bincount(table.row_of[table.choice_of[outcomes]], minlength=table.rows)
    first_outcome = offsets(sizes)
    row = np.flatnonzero(table.initial)
    mass, path = table.initial[row], np.zeros((len(row), 0), np.uint32)
    finished: list[tuple[Ints, Floats, Codes]] = []
    unfinished, entries = finished.copy(), len(row)
    while len(row):
        grows = (row >= 0) & (mass >= _WORTH_LISTING * (sizes[row] - 1))
        for listed, kept in ((finished, row < 0), (unfinished, (row >= 0) & ~grows)):
            listed.append((row[kept], mass[kept], path[kept]))
        row, mass, path = row[grows], mass[grows], path[grows]
        edges = offsets(sizes[row])
        if (entries := entries + edges[-1] - len(row)) > _MOST_ENTRIES:
            return None
        parent = group_of(edges)
        step = outcomes[(first_outcome[row] - edges[:-1])[parent] + np.arange(edges[-1])]
        row, mass = table.successor[step], mass[parent] * weight[step]
        path = np.column_stack([path[parent], step.astype(np.uint32)])
    rows, masses, paths = zip(*finished, *unfinished, strict=True)
    row, mass = np.concatenate(rows), np.concatenate(masses)
    if mass[row >= 0].sum() > _MOST_UNFINISHED:
        return None
    lengths = np.concatenate([np.full(len(each), each.shape[1]) for each in paths])
    first_step, padding = offsets(lengths), np.zeros(_LONGEST, np.uint32)
    transition = np.concatenate([*(each.ravel() for each in paths), padding])
    entry = group_of(first_step).astype(np.uint32)
    tables = alias_tables(np.zeros(len(row), np.int64), mass, 1)
    position, whole = dynamics.tables.handles[row], int((row < 0).sum())
    return WholeEpisodes(tables, transition, entry, first_step, position, whole, int(lengths.max()))


class _Draws(NamedTuple):
    entry: Codes
    """By episode."""
    copies: Codes
    """By entry, and with room for one more for each episode."""
    unfinished: Codes
    """The episodes that got only a beginning."""

    @staticmethod
    def empty(episodes: int, entries: int) -> "_Draws":
        """One allocation, which the allocator reuses. Fresh pages cost more than sampling does."""
        room = np.empty(3 * episodes + entries, np.uint32)
        room[episodes : episodes + entries] = 0
        return _Draws(room[:episodes], room[episodes:-episodes], room[-episodes:])


def draw_whole(
    listed: WholeEpisodes, dynamics: Dynamics, key: np.uint64, first: int, episodes: int,
    together: bool,
) -> tuple[Codes, Codes, Codes | None, Codes | None]:  # fmt: skip
    """A batch's `transition` and `episode`; with identical ones `together`, `played`, `copies`."""
    draws = _Draws.empty(episodes, len(listed.position))
    count = _draw(listed, key, first, _CHUNK, np.empty(len(_CHUNK), np.uint64), draws)
    draws = draws._replace(unfinished=draws.unfinished[:count])
    live, room = 1, 4 * count
    while live:  # Nearly always once. Room for the worst case would be fresh pages every time.
        rest, room = StepBuffer.empty(count, room), 4 * room
        _go_on(listed, draws, rest)
        steps, live, _ = sample_episodes(
            dynamics, None, None, False, key, first, count, _LONGEST, rest
        )
    size = len(listed.entry) + count * listed.longest if together else episodes * listed.longest
    transition, episode = np.empty((2, size + steps), np.uint32)
    steps = _write(listed, draws, together, rest, steps, transition, episode)
    if not together:
        return transition[:steps], episode[:steps], None, None
    return transition[:steps], episode[:steps], draws.entry, draws.copies[: listed.whole + count]


@kernel
def _draw(
    listed: WholeEpisodes, key: np.uint64, first: int, chunk: Codes, bits: Words, out: _Draws
) -> int:
    """Returns how many episodes are unfinished."""
    handle, whole = listed.tables.handles[0], np.uint32(listed.whole)
    found: Any = np.uint64(0)
    for start in range(0, len(out.entry), len(chunk)):
        some = out.entry[start : start + len(chunk)]
        fill_bits(key, first + start, chunk[: len(some)], np.int64(0), bits)
        for i in range(len(some)):
            some[i] = sample(listed.tables, handle, bits[i])
        for i in range(len(some)):
            entry = some[i]
            out.copies[entry] += 1
            out.unfinished[found] = start + i
            found += np.uint64(entry >= whole)
    return int(found)


@kernel
def _go_on(listed: WholeEpisodes, draws: _Draws, rest: StepBuffer) -> None:
    for i, played in enumerate(draws.unfinished):
        rest.episode[i], rest.position[i] = played, listed.position[draws.entry[played]]


@inlined
def _copy(
    listed: WholeEpisodes, entry: Any, number: Any, transition: Codes, episode: Codes, at: Any
) -> Any:
    """Write an entry's steps at `at`, and give where they end."""
    first = np.uint64(listed.first_step[entry])
    for t in range(np.uint64(listed.longest)):  # Past its end too: a fixed length is predictable.
        transition[at + t], episode[at + t] = listed.transition[first + t], number
    return at + np.uint64(listed.first_step[entry + 1]) - first


@kernel
def _write(
    listed: WholeEpisodes, draws: _Draws, together: bool, rest: StepBuffer, steps: int,
    transition: Codes, episode: Codes,
) -> int:  # fmt: skip
    """Write the listed steps and then those of the `rest`; give their number."""
    entry, copies, unfinished = draws
    at: Any = np.uint64(0)
    if together:  # A whole episode goes by its entry's number, and the unfinished come after.
        for j in range(listed.first_step[listed.whole]):
            transition[at], episode[at] = listed.transition[j], listed.entry[j]
            at += np.uint64(copies[listed.entry[j]] > 0)
        for number, played in enumerate(unfinished, listed.whole):
            at = _copy(listed, entry[played], number, transition, episode, at)
            entry[played], copies[number] = number, 1
    else:
        for number in range(len(entry)):
            at = _copy(listed, entry[number], number, transition, episode, at)
    for j in range(steps):
        transition[at] = rest.transition[j]
        episode[at] = entry[rest.episode[j]] if together else rest.episode[j]
        at += np.uint64(1)
    return int(at)
