"""From a raw table to a step store: by DuckDB's own casts, and else by the validating parser.

The casts are quick, but give up at the first cell that is out of the ordinary.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial

import duckdb
from attrs import evolve

from mcpure.files.logs.arrow import chunks_of
from mcpure.files.logs.columns import FLAGS, NUMBERS
from mcpure.files.logs.database import Database
from mcpure.files.logs.endings import ended
from mcpure.files.logs.ordering import NamesFall, Unordered, as_they_come, in_order
from mcpure.files.logs.pairs import Pairs
from mcpure.files.logs.raw_table import Column, RawTable, RowError
from mcpure.files.logs.step_store import StepStore
from mcpure.files.logs.steps import Steps, steps_of
from mcpure.files.logs.validating_parser import ValidatingParser

_SAMPLE = 2000  # Rows.


def _cast(column: Column, decimal: str | None) -> str:
    """SQL for what a cell holds. It fails on a number with any mark but `decimal`.

    Steps are rounded, which is quicker. That keeps their order or else makes a repeat.
    """
    if column.role in FLAGS:
        return f"coalesce({column.sql}::BOOLEAN, false)::TINYINT"
    if column.role not in NUMBERS:
        return f"{column.sql}::VARCHAR"
    no_points = f"replace({column.sql}::VARCHAR, '.', '!')"
    number = {".": column.sql, ",": f"replace({no_points}, ',', '.')", None: no_points}[decimal]
    return f"{number}::{'BIGINT' if column.role == 'step' else 'DOUBLE'}"


def _quick_queries(database: Database, table: RawTable, decimal: str | None) -> Iterator[str]:
    """To try in turn. Only the last looks for empty rows, which takes every column."""
    mark: str | None = decimal or "."
    if table.points_may_group:
        top = evolve(table, rows=f"(FROM {table.rows} LIMIT {_SAMPLE})")
        mark = ValidatingParser(database, top, decimal).decimal
    casts = ", ".join(_cast(column, mark) for column in table.columns)
    tries = [table.rows] * 2 if table.strict is None else table.strict
    for rows, blank in zip(tries, ["false", table.blank], strict=False):
        yield f"SELECT {casts} FROM {rows} WHERE NOT ({blank})"


def _stored(database: Database, table: RawTable, query: str, cut_short: str | None) -> StepStore:
    """Tries the cheaper orders first. One that fails mostly does so in its first chunk."""

    def read(ordered: Callable[[Iterable[Steps]], Iterable[Steps]]) -> StepStore:
        pairs = Pairs()
        moved = ordered is in_order or cut_short == "drop"
        with closing(chunks_of(database.sql, query)) as chunks:
            steps = ended(ordered(steps_of(chunks, table.columns, pairs)), cut_short)
            return StepStore(steps, pairs, moved)

    with suppress(Unordered):
        with suppress(NamesFall):
            return read(as_they_come)
        return read(partial(as_they_come, names_rise=False))
    return read(in_order)


def parsed(
    database: Database, table: RawTable, cut_short: str | None, decimal: str | None
) -> StepStore:
    for query in _quick_queries(database, table, decimal):
        with suppress(RowError, duckdb.Error):
            return _stored(database, table, query, cut_short)
    parser = ValidatingParser(database, table, decimal)
    try:
        store = _stored(database, table, parser.query(), cut_short)
    except RowError as error:
        raise parser.explain(error) from None
    table.expect_whole_rows()
    return store
