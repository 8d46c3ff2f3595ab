"""Which of a log's columns holds what."""

import re
from collections.abc import Sequence
from typing import Any

from attrs import asdict, field, frozen

from mcpure.core.checks import brief

OPTIONAL = ("step", "probability", "truncated", "timed_out")


def loosely(name: object) -> str:
    """A name without what differs from one typist to the next."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def _names(given: Any) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else given
    if not (isinstance(names, Sequence) and names and all(isinstance(n, str) for n in names)):
        raise TypeError(f"expected a column's name, or a list of names, not {brief(given)}")
    return tuple(names)


def _name(_: object, role: Any, given: Any) -> None:
    if not isinstance(given, str) and not (given is None and role.name in OPTIONAL):
        raise TypeError(f"{role.name}= is the name of one column, not {brief(given)}")


@frozen(kw_only=True)
class Columns:
    """The name of the column for each role. An optional one under its usual name may be absent."""

    episode: tuple[str, ...] = field(converter=_names)
    state: tuple[str, ...] = field(converter=_names)
    action: tuple[str, ...] = field(converter=_names)
    reward: str = field(validator=_name)
    step: str | None = field(validator=_name)
    probability: str | None = field(validator=_name)
    truncated: str | None = field(validator=_name)
    timed_out: str | None = field(validator=_name)

    def _asked(self) -> dict[str, tuple[str, ...]]:
        return {role: _names(names) for role, names in asdict(self).items() if names is not None}

    @property
    def required(self) -> list[tuple[str, str]]:
        """(role, name) for each column that has to be there."""
        pairs = [(role, name) for role, names in self._asked().items() for name in names]
        return [(role, name) for role, name in pairs if role not in OPTIONAL or name != role]

    def absent(self, header: Sequence[str]) -> list[tuple[str, str]]:
        present = set(map(loosely, header))
        return [(role, name) for role, name in self.required if loosely(name) not in present]

    def find(self, header: Sequence[str], place: str) -> dict[str, list[int]]:
        """For each role that `header` has, the positions of its columns."""
        if absent := self.absent(header):
            role, name = absent[0]
            hint = "; cut_short= says how to treat cut episodes" * (role == "truncated")
            raise ValueError(
                f"{place}: there is no column {' or '.join(repr(name) for _, name in absent)} "
                f"among {', '.join(map(brief, header[:40]))}. If the {role} goes by another name, "
                f'give that, as in {role}="..."{hint}'
            )
        taken = {loosely(name) for _, name in self.required}
        found: dict[str, list[int]] = {}
        for role, names in self._asked().items():
            for name in names:
                if (role, name) not in self.required and name in taken:
                    continue  # As when the state is the column "step".
                alike = [i for i, seen in enumerate(header) if loosely(seen) == loosely(name)]
                if name != role:
                    alike = [i for i in alike if header[i] == name] or alike
                if len(alike) > 1:
                    both = " and ".join(repr(header[i]) for i in alike)
                    raise ValueError(f"{place}: {both} could each be the {role}; rename one")
                if alike:
                    found.setdefault(role, []).extend(alike)
        return found
