"""A log of any format, not yet read: SQL for its columns, and the means to say where a row is."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from mcpure.files.logs.cells import cell_text, from_cell, json_reader, json_text
from mcpure.files.logs.columns import ENDS, FLAGS, LABELS

UNTYPED = "untyped"
"""The kind of a CSV file's cells, which are text that may spell any value."""

Steps = dict[str, NDArray[Any]]
"""Rows once read: `row`, the episode's `name`, `pair`, `reward`, and what else the log has."""


def joined(pieces: Sequence[Steps]) -> Steps:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


class Column(NamedTuple):
    """A column that the log uses."""

    role: str
    title: str
    cell: str
    """SQL for a cell as the table has it."""
    kind: str
    """Its type in SQL, or `UNTYPED`."""
    sql: str
    """SQL for a cell as we read it."""
    read: Callable[[str], Hashable] = from_cell
    """From the text of a state or action to its value; raises ValueError with what is wrong."""
    spelled: Callable[[str], str] = cell_text
    """From the same text to what the user sees there."""

    @property
    def is_text(self) -> bool:
        return not self.kind.endswith(("INT", "INTEGER", "FLOAT", "DOUBLE", "BOOLEAN"))

    @property
    def called(self) -> str:
        role = f"the {self.role} flag" if self.role in FLAGS else f"the {self.role}"
        return role if self.title.casefold() == self.role else f"{role} (column {self.title!r})"


def column_of(role: str, title: str, cell: str, kind: str) -> Column:
    """Where its type is known, the string "1" needs no quotes to stay one."""
    column = Column(role, title, cell, kind, sql=cell)
    if kind == UNTYPED:
        return column
    if role not in LABELS:
        # Exporters of single precision or of flags mean the number, not its spelling.
        if kind == "FLOAT" or (kind == "BOOLEAN" and role == "reward"):
            return column._replace(sql=f"{cell}::DOUBLE")
        if kind.startswith("FLOAT["):
            return column._replace(sql=f"{cell}::DOUBLE[]")
        return column._replace(sql=f"({cell} ->> '$')") if kind == "JSON" else column
    if kind == "VARCHAR":  # The point tells an empty string from a gap.
        return column._replace(sql=f"('.' || {cell})", read=_after_point, spelled=_after_point)
    as_json = cell if kind == "JSON" or kind.endswith(("INT", "INTEGER")) else f"to_json({cell})"
    return column._replace(sql=as_json, read=json_reader(), spelled=json_text)


def _after_point(text: str) -> str:
    return text[1:]


@frozen(kw_only=True)
class RawTable:
    name: str
    header: Sequence[str]
    columns: Sequence[Column]
    rows: str
    """SQL for every row, in order."""
    place: Callable[[int], str]
    """From a row's number in `rows` to its place in the user's terms."""
    strict: tuple[str, str] | None = None
    """If `rows` is slow: quicker SQL for tidy rows and for less tidy ones, which may fail."""
    blank: str = "false"
    """SQL for whether a row holds nothing at all."""
    expect_whole_rows: Callable[[], object] = lambda: None
    """Raises if `rows` has left anything out."""
    points_may_group: bool = False
    """Whether 1.234 could as well mean a thousand and more."""
    false_numbers: bool = True
    """Whether it may hold text such as 1_5 or +-1, which only DuckDB takes for a number."""

    @property
    def roles(self) -> set[str]:
        return {column.role for column in self.columns}

    @property
    def tells_episodes_apart(self) -> bool:
        return not self.roles.isdisjoint(("episode", *ENDS))


class RowError(Exception):
    """A row is at fault. Rows count from the first step, without the empty ones.

    `why` is a format for `facts`, for the row's `episode` and `step`, for the place of the
    `earlier` row, and for what the cell in `column` is `called` and its `text`.
    """

    def __init__(
        self, row: Any, why: str, column: int | None = None, earlier: Any = None, **facts: object
    ) -> None:
        self.row, self.why, self.column, self.earlier, self.facts = row, why, column, earlier, facts


class EpisodeError(RowError):
    """The row's cells are sound, but its episode is not."""


def all_null(columns: Iterable[str]) -> str:
    return " AND ".join(f"{column} IS NULL" for column in columns)
