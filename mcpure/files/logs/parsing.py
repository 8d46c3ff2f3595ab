"""From raw tables to a step store: by DuckDB's own casts, and else by the validating parser.

The casts are quick, but give up at the first cell that is out of the ordinary.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial

import duckdb
from attrs import evolve

from mcpure.files.logs.arrow import chunks_of
from mcpure.files.logs.columns import ENDS, FLAGS, NUMBERS, no_such_columns
from mcpure.files.logs.database import Database
from mcpure.files.logs.endings import ended
from mcpure.files.logs.formats.episode_lists import by_step
from mcpure.files.logs.options import Options
from mcpure.files.logs.ordering import NamesFall, Unordered, as_they_come, in_one_file, in_order
from mcpure.files.logs.pairs import Pairs
from mcpure.files.logs.raw_table import EpisodeError, RawTable, RowError, Steps
from mcpure.files.logs.step_store import StepStore
from mcpure.files.logs.steps import StepReader
from mcpure.files.logs.validating_parser import ValidatingParser

_SAMPLE = 2000  # Rows.


def _casts(database: Database, table: RawTable, decimal: str | None) -> Iterator[str]:
    """SQL for what each cell holds. It fails on a number with any mark but the likely one."""
    mark: str | None = decimal or "."
    if table.points_may_group:
        top = evolve(table, rows=f"(FROM {table.rows} LIMIT {_SAMPLE})")
        mark = ValidatingParser(database, top, decimal).decimal
    for column in table.columns:
        if column.role in FLAGS:
            yield f"coalesce({column.sql}::BOOLEAN, false)::TINYINT"
        elif column.role in NUMBERS:
            cell = column.sql
            no_points = f"replace({cell}::VARCHAR, '.', '!')"
            number = {".": cell, ",": f"replace({no_points}, ',', '.')", None: no_points}[mark]
            # Rounding steps is quicker, and keeps their order or else makes a repeat.
            yield f"{number}::{'BIGINT' if column.role == 'step' else 'DOUBLE'}"
        else:
            yield f"{column.sql}::VARCHAR"
    if table.false_numbers:  # Their text comes too, as looking through it is quicker than SQL.
        yield from (f"{c.sql}::VARCHAR" for c in table.columns if c.role in NUMBERS and c.is_text)


def _quick_queries(database: Database, table: RawTable, decimal: str | None) -> list[str]:
    """Two, to try in turn. Only the second looks for empty rows, which takes every column."""
    casts = ", ".join(_casts(database, table, decimal))
    tidy, untidy = table.strict or (table.rows, table.rows)
    return [
        f"SELECT {casts} FROM {tidy}",
        f"SELECT {casts} FROM {untidy} WHERE NOT ({table.blank})",
    ]


class _Parser:
    def __init__(self, database: Database, tables: Sequence[RawTable], options: Options) -> None:
        self._database, self._tables, self._options = database, tables, options
        self._validating = [ValidatingParser(database, table, options.decimal) for table in tables]
        self._separate = len(tables) > 1 and options.across_files != "join"
        self._first_rows: list[int] = []

    def _steps(self, queries: Sequence[str], pairs: Pairs) -> Iterator[Steps]:
        reader = StepReader(self._tables, pairs, self._separate)
        self._first_rows = reader.first_rows
        for table, query in zip(self._tables, queries, strict=True):
            with closing(chunks_of(self._database.sql, query)) as chunks:
                yield from reader.read(chunks, table.columns)

    def _read(
        self, queries: Sequence[str], ordered: Callable[[Iterable[Steps]], Iterable[Steps]]
    ) -> StepStore:
        options, roles = self._options, [table.roles for table in self._tables]
        pairs = Pairs(options.columns, options.observe)
        with closing(self._steps(queries, pairs)) as chunks:  # type: ignore[type-var]
            steps = ordered(chunks)
            if self._separate and options.across_files is None:
                steps = in_one_file(steps, ends_are_flagged=all(own & {*ENDS} for own in roles))
            if any(own & {*FLAGS} for own in roles):
                steps = ended(steps, options.cut_short)
            return StepStore(steps, pairs, ordered is in_order or options.cut_short == "drop")

    def _in_any_order(self, queries: Sequence[str]) -> StepStore:
        """Tries the cheaper orders first. One that fails mostly does so in its first chunk."""
        with suppress(Unordered):
            with suppress(NamesFall):
                return self._read(queries, as_they_come)
            return self._read(queries, partial(as_they_come, names_rise=False))
        return self._read(queries, in_order)

    def _located(self, row: int) -> tuple[ValidatingParser, int]:
        table = bisect_right(self._first_rows, row) - 1
        return self._validating[table], row - self._first_rows[table]

    def _explained(self, error: RowError) -> ValueError:
        parser, row = self._located(error.row)
        if error.earlier is not None:
            other, earlier = self._located(error.earlier)
            where = "" if other is parser else f"{other.table.name}, "
            error.facts["earlier"] = where + other.place(earlier)
        return parser.explain(error, row)

    def store(self) -> StepStore:
        quick = [_quick_queries(self._database, t, self._options.decimal) for t in self._tables]
        for queries in zip(*quick, strict=True):
            try:
                return self._in_any_order(queries)
            except EpisodeError as error:  # No closer reading of the cells would mend it.
                raise self._explained(error) from None
            except (RowError, duckdb.Error):
                continue
        try:
            store = self._in_any_order([parser.query() for parser in self._validating])
        except RowError as error:
            raise self._explained(error) from None
        for table in self._tables:
            table.expect_whole_rows()
        return store


def parsed(database: Database, tables: Sequence[RawTable], options: Options) -> StepStore:
    tables = by_step(database, tables)
    for table in tables:
        if not table.tells_episodes_apart:
            missing = no_such_columns([("episode", "episode")], table.header, table.name)
            raise ValueError(f'{missing}, or name a flag for its last row, as in done="..."')
        if "step" in table.roles ^ tables[0].roles:
            raise ValueError(
                f"only one of {tables[0].name} and {table.name} has a step column. To go by the "
                "order of the rows in all files, give step=None"
            )
    return _Parser(database, tables, options).store()
