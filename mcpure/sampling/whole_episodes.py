"""Sampling short episodes whole, with one draw each.

Where episodes are short, a few thousand of them make up nearly all the probability. The book
lists those, and the beginnings of all the others, as the faces of a single die. An episode rolls
it once and, if it gets only a beginning, walks on from there. So every episode is sampled, from
just the same distribution as step by step, and a fold can take identical ones together.
"""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.sampling.alias import AliasTables, Words, alias_tables, draw, roll
from mcpure.sampling.lockstep import Track, World, new_track, walk
from mcpure.tabular.index import group_of, offsets
from mcpure.tabular.table import Table

_WORTH_LISTING = 3e-6  # A beginning is continued if it is this likely for each entry added.
_MOST_ENTRIES = 1 << 17
_MOST_UNFINISHED = 0.15
_LONGEST = 64
_CHUNK = np.arange(2048, dtype=np.uint32)


class Book(NamedTuple):
    """Whole episodes come first, and mere beginnings last."""

    dice: AliasTables
    kind: Codes
    """By entry and step, padded to the longest."""
    length: Codes
    place: Words
    """By entry: where to walk on from."""
    whole: int
    longest: int


def book_for(table: Table, chance: Floats, world: World) -> Book | None:
    """The book of a policy's episodes, if one of a modest size covers most of them."""
    if table.repeats or table.time_limit or table.horizon > _LONGEST:
        return None
    weight = chance[table.choice_of] * table.probability
    outcomes = np.flatnonzero(weight)
    sizes = np.bincount(table.row_of[table.choice_of[outcomes]], minlength=table.rows)
    first_outcome = offsets(sizes)
    row = np.flatnonzero(table.initial)
    mass, path = table.initial[row], np.zeros((len(row), 0), np.uint32)
    finished: list[tuple[Ints, Floats, Codes]] = []
    unfinished, entries = finished.copy(), len(row)
    while len(row):
        grows = (row >= 0) & (mass >= _WORTH_LISTING * (sizes[row] - 1))
        for shelf, kept in ((finished, row < 0), (unfinished, (row >= 0) & ~grows)):
            shelf.append((row[kept], mass[kept], path[kept]))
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
    length = np.concatenate([np.full(len(each), each.shape[1], np.uint32) for each in paths])
    kind = np.zeros((len(row), length.max()), np.uint32)
    for start, each in zip(offsets([len(each) for each in paths]), paths, strict=False):
        kind[start : start + len(each), : each.shape[1]] = each
    return Book(
        alias_tables(np.zeros(len(row), np.int64), mass, 1),
        kind,
        length,
        world.dice.die[row],
        int((row < 0).sum()),
        int(table.horizon),
    )


class _Rolls(NamedTuple):
    entry: Codes
    """By episode."""
    copies: Codes
    """By entry, and with room for one more for each episode."""
    rare: Codes
    """The episodes that got only a beginning."""


@kernel
def _roll_all(book: Book, key: np.uint64, first: int, chunk: Codes, bits: Words, to: _Rolls) -> int:
    """Returns how many episodes are rare."""
    die, whole = book.dice.die[0], np.uint32(book.whole)
    found: Any = np.uint64(0)
    for start in range(0, len(to.entry), len(chunk)):
        some = to.entry[start : start + len(chunk)]
        draw(key, first + start, chunk[: len(some)], np.int64(0), bits)  # type: ignore[arg-type]
        for i in range(len(some)):
            some[i] = roll(book.dice, die, bits[i])
        for i in range(len(some)):
            entry = some[i]
            to.copies[entry] += 1
            to.rare[found] = start + i
            found += np.uint64(entry >= whole)
    return int(found)


@inlined
def _copy_out(book: Book, entry: Any, number: Any, kind: Codes, episode: Codes, at: Any) -> Any:
    for t in range(book.kind.shape[1]):  # Padding too: a loop of one length is predictable.
        kind[at + np.uint64(t)], episode[at + np.uint64(t)] = book.kind[entry, t], number
    return np.uint64(book.length[entry])


@kernel
def _write(
    book: Book,
    rolls: _Rolls,
    together: bool,
    track: Track,
    walked: int,
    kind: Codes,
    episode: Codes,
) -> int:
    """Write the steps from the book and then those `walked`; give their number."""
    entry, copies, rare = rolls
    at: Any = np.uint64(0)
    if together:  # A whole episode goes by its entry's number, and the rare ones come after.
        for number in range(book.whole):
            at += _copy_out(book, number, number, kind, episode, at) * np.uint64(copies[number] > 0)
        for i in range(len(rare)):
            at += _copy_out(book, entry[rare[i]], book.whole + i, kind, episode, at)
            entry[rare[i]], copies[book.whole + i] = book.whole + i, 1
    else:
        for number in range(len(entry)):
            at += _copy_out(book, entry[number], number, kind, episode, at)
    for j in range(walked):
        kind[at], episode[at] = (
            track.kind[j],
            entry[track.episode[j]] if together else track.episode[j],
        )
        at += np.uint64(1)
    return int(at)


@kernel
def _resume(book: Book, rolls: _Rolls, track: Track) -> None:
    for i in range(len(rolls.rare)):
        track.episode[i], track.place[i] = rolls.rare[i], book.place[rolls.entry[rolls.rare[i]]]


def look_up(
    book: Book, world: World, key: np.uint64, first: int, episodes: int, together: bool
) -> tuple[Codes, Codes, Codes | None, Codes | None]:
    """A batch's `kind` and `episode`; with identical ones `together`, `played` and `copies`."""
    sizes = episodes, len(book.place) + episodes, episodes
    rolls = _Rolls(*(np.empty(size, np.uint32) for size in sizes))
    rolls.copies[: len(book.place)] = 0
    rare = _roll_all(book, key, first, _CHUNK, np.empty(len(_CHUNK), np.uint64), rolls)
    rolls, track = (
        rolls._replace(rare=rolls.rare[:rare]),
        new_track(rare, rare * (book.longest + 1)),
    )
    _resume(book, rolls, track)
    walked, _, _ = walk(world, None, None, False, key, first, rare, book.longest, track)
    room = (book.whole + rare if together else episodes) * book.kind.shape[1] + walked
    kind, episode = np.empty((2, room), np.uint32)
    steps = _write(book, rolls, together, track, walked, kind, episode)
    if together:
        return kind[:steps], episode[:steps], rolls.entry, rolls.copies[: book.whole + rare]
    return kind[:steps], episode[:steps], None, None
