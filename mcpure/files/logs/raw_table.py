"""A log of any format, not yet read: SQL for its columns, and the means to say where a row is."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from attrs import frozen

from mcpure.files.logs.cells import from_cell, json_reader
from mcpure.files.logs.columns import FLAGS, LABELS


class Column(NamedTuple):
    """A column that the log uses."""

    role: str
    title: str
    sql: str
    read: Callable[[str], Hashable] = from_cell
    """From the text of a state or action to its value; raises ValueError with what is wrong."""

    @property
    def called(self) -> str:
        role = f"the {self.role} flag" if self.role in FLAGS else f"the {self.role}"
        return role if self.title.casefold() == self.role else f"{role} (column {self.title!r})"


@frozen(kw_only=True)
class RawTable:
    name: str
    columns: Sequence[Column]
    rows: str
    """SQL for every row, in order."""
    place: Callable[[int], str]
    """From a row's number in `rows` to its place in the user's terms."""
    strict: Sequence[str] | None = None
    """If `rows` is slow: SQL for the same to try in turn, which fails on what it cannot read."""
    blank: str = "false"
    """SQL for whether a row holds nothing at all."""
    expect_whole_rows: Callable[[], object] = lambda: None
    """Raises if `rows` has left anything out."""
    points_may_group: bool = False
    """Whether 1.234 could as well mean a thousand and more."""


class RowError(Exception):
    """A row is at fault. Rows count from the first step, without the empty ones.

    `why` is a format for `facts`, for the row's `episode` and `step`, for the place of the
    `earlier` row, and for what the cell in `column` is `called` and its `text`.
    """

    def __init__(
        self, row: Any, why: str, column: int | None = None, earlier: Any = None, **facts: object
    ) -> None:
        self.row, self.why, self.column, self.earlier, self.facts = row, why, column, earlier, facts


def typed(role: str, title: str, sql: str, kind: str) -> Column:
    """A column whose type is known, so that the string "1" needs no quotes to stay one."""
    if role not in LABELS:
        # Exporters of single precision or of flags mean the number, not its spelling.
        if kind == "FLOAT" or (kind == "BOOLEAN" and role == "reward"):
            return Column(role, title, f"{sql}::DOUBLE")
        return Column(role, title, f"({sql} ->> '$')" if kind == "JSON" else sql)
    if kind == "VARCHAR":  # The point tells an empty string from a gap.
        return Column(role, title, f"('.' || {sql})", lambda text: text[1:])
    as_json = sql if kind == "JSON" or kind.endswith(("INT", "INTEGER")) else f"to_json({sql})"
    return Column(role, title, as_json, json_reader())


def all_null(columns: Iterable[str]) -> str:
    return " AND ".join(f"{column} IS NULL" for column in columns)
