"""What states and actions are called. Different ones never get one name."""

import re
import zlib
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import zip_longest

from attrs import frozen

from mcpure.core.labels import built_in, fields_of
from mcpure.core.layout import Layout

_LONGEST = 2_000
_LIKE_CODE = re.compile(r"""[-+.\d(\[{<'"]|b['"]|\w+\(.*\)$|(True|False|None|inf|nan)$""")


def named(thing: object) -> str:
    """Text as it is, unless it could pass for another value; all else as Python writes it.

    >>> named("low stock"), named(7), named("7"), named("a ")
    ('low stock', '7', "'7'", "'a '")
    """
    name = repr(thing)
    if isinstance(thing, str) and thing.isprintable() and not _LIKE_CODE.match(thing):
        name = thing if thing and " ".join(thing.split()) == thing else name
    if len(name) > _LONGEST:
        return f"{name[:_LONGEST]}… ({zlib.crc32(name.encode(errors='replace')):08x})"
    return name


def _first_difference(one: str, other: str) -> int:
    pairs = enumerate(zip_longest(one, other))
    return next((at for at, (a, b) in pairs if a != b), 0)


def _around(name: str, positions: set[int], length: int) -> str:
    """The characters at these positions, with as many of their neighbours as fit."""
    nearest = sorted(range(len(name)), key=lambda at: min(abs(at - p) for p in positions))
    for count in range(length, 0, -1):
        kept = set(nearest[:count])
        text = re.sub("…+", "…", "".join(c if at in kept else "…" for at, c in enumerate(name)))
        if len(text) <= length:
            break
    return text


def shortened(names: Iterable[str], length: int = 30) -> list[str]:
    """Labels of about this length at most, which keep the parts in which the names differ.

    >>> shortened([f"shop/garden/tools/{item}/reviews" for item in ("hoe", "axe")], 14)
    ['shop/…ls/hoe/…', 'shop/…ls/axe/…']
    """
    names = list(names)
    if any(len(name) > length for name in names):
        names = [name.replace(", ", ",") if name[:1] == "(" else name for name in names]
    labels = {name: name for name in names}
    for name in names:
        if len(name) > length:
            forks = {_first_difference(name, other) for other in names}
            labels[name] = _around(name, forks, length)
    uses = Counter(labels.values())
    numbered = enumerate(map(labels.__getitem__, names), 1)
    return [label if uses[label] == 1 else f"{label} #{at}" for at, label in numbered]


@frozen(eq=False)
class Names:
    """By the layout, if there is one, and otherwise as Python writes them."""

    layout: Layout | None

    @cached_property
    def _given(self) -> dict[Hashable, str]:
        """A state that is a bare number is named by its square of the map."""
        if (layout := self.layout) is None:
            return {}
        rows, columns = layout.rows.labels, layout.columns.labels
        given = {
            p.state: p.name or f"{p.state} at ({rows[p.row]}, {columns[p.column]})"
            for p in layout.places
            if p.name or (layout.squares and isinstance(p.state, int))
        }
        uses = Counter(given.values())
        return {s: name if uses[name] == 1 else f"{name}: {named(s)}" for s, name in given.items()}

    def state(self, state: Hashable) -> str:
        return self._given.get(state) or named(state)

    def on_an_axis(self, states: Iterable[Hashable]) -> list[str]:
        """Shortened, and without the field names that would crowd out a record's values."""
        return shortened(self._given.get(state) or named(built_in(state)) for state in states)

    def mention(self, state: Hashable) -> str:
        """For a sentence, where a bare value would not read as a state."""
        name = self.state(state)
        bare = name.startswith(named(state)) and not fields_of(state)
        return f"state {name}" if bare else name

    def action(self, action: Hashable) -> str:
        moves = self.layout.moves if self.layout else ()
        return next((move.name for move in moves if move.action == action), named(action))

    def mention_action(self, action: Hashable) -> str:
        name = self.action(action)
        return name if any(map(str.isalpha, name)) else f"action {name}"
