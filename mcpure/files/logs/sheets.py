"""A log of any format as a sheet: SQL for its cells, and the means to say where one is."""

from __future__ import annotations

import gzip
import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import duckdb
from attrs import frozen

from mcpure.core.checks import brief
from mcpure.files.logs.cells import from_cell, json_reader
from mcpure.files.logs.columns import Columns
from mcpure.files.logs.database import Database, compression, is_gzip, only, quoted

LABELS = ("state", "action")
TEXTS = ("episode", *LABELS)
NUMBERS = {"step": "BIGINT", "reward": "DOUBLE", "probability": "DOUBLE"}
FLAGS = ("timed_out", "truncated")
ENCODINGS = {"utf-8": "utf-8-sig", "utf-16": "utf-16", "latin-1": "latin-1"}
"""Those built into DuckDB, and what Python calls them."""


class Cell(NamedTuple):
    """A column that the log uses."""

    role: str
    title: str
    sql: str
    read: Callable[[str], Hashable] = from_cell
    """From the text of a state or action to its value; raises ValueError with what is wrong."""

    @property
    def called(self) -> str:
        role = self.role + " flag" * (self.role in FLAGS)
        return f"the {role}" + f" (column {self.title!r})" * (self.title.casefold() != self.role)


@frozen(kw_only=True)
class Sheet:
    name: str
    cells: Sequence[Cell]
    rows: str
    """A table with every row, in order."""
    place: Callable[[int], str]
    """From a row's number in `rows` to its place in the user's terms."""
    strict: Callable[[bool], list[str]] | None = None
    """If `rows` is slow: tables to try in turn, which fail on what they cannot read.

    The argument says whether they may read numbers themselves, by a decimal point.
    """
    blank: str
    """SQL for whether a row holds nothing at all."""
    first: int = 0
    """The row at which the steps start."""
    expect_whole_rows: Callable[[], object] = lambda: None
    """Raises if `rows` has left anything out."""
    points_may_group: bool = False
    """Whether 1.234 could as well mean a thousand and more."""

    def quick(self, by_point: bool) -> list[str]:
        """Tables to try in turn. Only the last looks for empty rows, which takes every column."""
        tables = self.strict(by_point) if self.strict else [self.rows] * 2
        return [*tables[:-1], *(f"(FROM {last} WHERE NOT ({self.blank}))" for last in tables[-1:])]

    def fault(self, row: int, what: str) -> ValueError:
        return ValueError(f"{self.name}, {self.place(row)}: {what}")


def text_of(path: Path, encoding: str) -> IO[str]:
    opener: Any = gzip.open if is_gzip(path) else open
    file: IO[str] = opener(path, "rt", encoding=ENCODINGS[encoding])
    return file


def _expect_json(path: Path) -> None:
    """Finds the line at fault, for which DuckDB's message has the wrong number."""
    with text_of(path, "utf-8") as file:
        for number, line in enumerate(file, 1):
            try:
                json.loads(line.strip() or "{}").keys()
            except (ValueError, AttributeError):
                raise ValueError(
                    f"{path.name}, line {number}: expected a whole JSON object on each line, in "
                    f"UTF-8, not {brief(line.strip())}"
                ) from None


def json_lines(database: Database, path: Path, columns: Columns) -> Sheet:
    source = (
        f"{only(path)}, format = 'newline_delimited', hive_partitioning = false, "
        f"compression = {compression(path)}"
    )
    # Every line is looked at: a key such as "truncated" may turn up on the last one only.
    query = f"SELECT DISTINCT unnest(json_keys(json)) FROM read_json_objects({source}) ORDER BY 1"
    try:
        header = [key for (key,) in database.run(query)]
    except duckdb.InvalidInputException:
        _expect_json(path)
        raise
    if not header:  # No episodes, or no objects.
        _expect_json(path)
        header = list(dict.fromkeys(name for _, name in columns.required))
    found = columns.find(header, path.name)
    used = sorted({i for at in found.values() for i in at})
    listed = ", ".join(f"{quoted(header[i])}: 'JSON'" for i in used)
    aliases = ", ".join(f"c{i}" for i in used)
    rows = f"read_json({source}, records = true, columns = {{{listed}}}) AS log({aliases})"

    def place(row: int) -> str:
        with text_of(path, "utf-8") as file:
            filled = (number for number, line in enumerate(file, 1) if line.strip())
            return f"line {next(islice(filled, row, None))}"

    cells = [typed(role, header[i], f"c{i}", "JSON") for role, at in found.items() for i in at]
    return Sheet(name=path.name, cells=cells, rows=rows, place=place, blank="false")


def typed(role: str, title: str, column: str, kind: str) -> Cell:
    """A column whose type is known, so that the string "1" needs no quotes to stay one."""
    if role not in LABELS:
        # Exporters of single precision or of flags mean the number, not its spelling.
        numeric = kind == "FLOAT" or (kind == "BOOLEAN" and role == "reward")
        sql = f"({column} ->> '$')" if kind == "JSON" else column + "::DOUBLE" * numeric
        return Cell(role, title, sql)
    if kind == "VARCHAR":  # The mark tells an empty string from a gap.
        return Cell(role, title, f"('.' || {column})", lambda text: text[1:])
    spelled = (
        column if kind == "JSON" or kind.endswith(("INT", "INTEGER")) else f"to_json({column})"
    )
    return Cell(role, title, spelled, json_reader())


def all_null(columns: Iterable[str]) -> str:
    return " AND ".join(f"{column} IS NULL" for column in columns)


def _parquet_header(database: Database, path: Path) -> list[str]:
    """As the file has it. A query would rename the second of "X" and "x"."""
    schema = database.run(f"SELECT name, num_children FROM parquet_schema({only(path)})")
    header, nested = [], 0
    for name, children in schema[1:]:  # Depth first, after the root.
        if not nested:
            header.append(name)
        nested = max(nested - 1, 0) + (children or 0)
    return header


def parquet(database: Database, path: Path, columns: Columns) -> Sheet:
    table = f"read_parquet({only(path)}, hive_partitioning = false)"
    kinds = [str(kind) for kind in database.sql.sql(f"FROM {table}").types]
    header = _parquet_header(database, path)
    found = columns.find(header, path.name)
    aliases = [f"c{i}" for i in range(len(header))]
    cells = [typed(role, header[i], f"c{i}", kinds[i]) for role, at in found.items() for i in at]
    rows = f"{table} AS log({', '.join(aliases)})"
    return Sheet(
        name=path.name,
        cells=cells,
        rows=rows,
        place=lambda row: f"row {row + 1}",
        blank=all_null(aliases),
    )
