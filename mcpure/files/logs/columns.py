"""Which of a log's columns holds what."""

import re
from collections.abc import Sequence
from typing import Any

from attrs import frozen

from mcpure.core.checks import brief

LABELS = ("state", "action")
NUMBERS = ("step", "reward", "probability")
ENDS = ("done", "terminated")
FLAGS = (*ENDS, "truncated", "timed_out")
_OPTIONAL = ("episode", "step", "probability", *FLAGS)

UNEVEN_LISTS = (
    "a row that holds an episode needs lists of states, actions and rewards, all equally long and "
    "not empty; only the states may have one more, for where it ended"
)


def _loosely(name: str) -> str:
    """A name without what differs from one typist to the next."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _names(role: str, given: Any) -> Sequence[str]:
    if isinstance(given, str):
        return [given]
    if given is None and role in _OPTIONAL:
        return []
    if role not in ("episode", "as_text", *LABELS):
        raise TypeError(f"{role}= is the name of one column, not {brief(given)}")
    if not (isinstance(given, Sequence) and given and all(isinstance(n, str) for n in given)):
        raise TypeError(f"{role}= is a column's name, or a list of names, not {brief(given)}")
    return given


def no_such_columns(absent: Sequence[tuple[str, str]], header: Sequence[str], place: str) -> str:
    role, _ = absent[0]
    hint = "; cut_short= says how to treat cut episodes" if role == "truncated" else ""
    return (
        f"{place}: there is no column {' or '.join(repr(name) for _, name in absent)} "
        f"among {', '.join(map(brief, header[:40]))}. If the {role} goes by another name, "
        f'give that, as in {role}="..."{hint}'
    )


@frozen
class Columns:
    """(role, name) for each column. An optional one under its usual name may be absent."""

    asked: tuple[tuple[str, str], ...]
    as_text: frozenset[str]

    @staticmethod
    def of(as_text: Any, **names: Any) -> "Columns":
        asked = tuple((role, name) for role in names for name in _names(role, names[role]))
        loose = [(role, _loosely(name)) for role, name in asked]
        for role, name in loose:
            if role in FLAGS and ("episode", name) in loose:
                raise ValueError(
                    f"{name!r} is a flag, which says where an episode ends but not which one it "
                    "is. Name no episode column, and the flag will part the episodes"
                )
        texts = frozenset(map(_loosely, _names("as_text", as_text) if as_text else ()))
        if others := texts - {name for role, name in loose if role in LABELS}:
            raise ValueError(f"as_text= takes columns of the state or action, not {min(others)!r}")
        return Columns(asked, texts)

    def is_text(self, title: str) -> bool:
        return _loosely(title) in self.as_text

    @property
    def required(self) -> list[tuple[str, str]]:
        return [(role, name) for role, name in self.asked if role not in _OPTIONAL or name != role]

    def absent(self, header: Sequence[str]) -> list[tuple[str, str]]:
        present = set(map(_loosely, header))
        return [(role, name) for role, name in self.required if _loosely(name) not in present]

    def find(self, header: Sequence[str], place: str) -> list[tuple[str, int]]:
        """(role, position in `header`) for each column that is there."""
        if absent := self.absent(header):
            if {"episode", *ENDS}.isdisjoint(map(_loosely, header)):  # It would be missed next.
                absent = [pair for pair in self.asked if pair == ("episode", "episode")] + absent
            raise ValueError(no_such_columns(absent, header, place))
        taken, found = {_loosely(name) for _, name in self.required}, []
        for role, name in self.asked:
            if (role, name) not in self.required and name in taken:
                continue  # As when the state is the column "step".
            alike = [i for i, seen in enumerate(header) if _loosely(seen) == _loosely(name)]
            if name != role:
                alike = [i for i in alike if header[i] == name] or alike
            if len(alike) > 1:
                both = " and ".join(repr(header[i]) for i in alike)
                raise ValueError(f"{place}: {both} could each be the {role}; rename one")
            found += [(role, i) for i in alike]
        return found
