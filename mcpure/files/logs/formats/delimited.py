"""CSV and TSV."""

import csv
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

import duckdb

from mcpure.core.checks import brief
from mcpure.files.logs.columns import Columns
from mcpure.files.logs.database import Database, only, quoted
from mcpure.files.logs.raw_table import UNTYPED, RawTable, column_of
from mcpure.files.logs.text_files import LongLineError, lines_of, may_hold_false_numbers, plain_copy

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 1000  # Lines.
_MOST_COLUMNS = 20_000  # DuckDB sets memory aside for each.
_BUFFER = 1 << 23  # Bytes. Less costs time, and the default only takes more memory.


class _Header(NamedTuple):
    line: int
    names: list[str]
    separator: str
    quote: str


def _headers(path: Path) -> Iterator[_Header]:
    """Each way to read each of the first lines."""
    for number, line in enumerate(islice(lines_of(path), _HEADER_WITHIN), 1):
        if max(map(line.count, _SEPARATORS)) >= _MOST_COLUMNS:
            if number == 1:
                raise LongLineError(f"it has over {_MOST_COLUMNS:,} columns")
            continue
        for separator, quote in product(_SEPARATORS, "\"'") if line.strip() else ():
            rows = csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True)
            with suppress(csv.Error):
                yield _Header(number, [name.strip() for name in next(rows)], separator, quote)


def _header(path: Path, name: str, columns: Columns) -> _Header:
    """The first that has all our columns, or else the nearest miss."""
    if found := next((h for h in _headers(path) if not columns.absent(h.names)), None):
        return found
    if not any(_headers(path)):
        raise ValueError(f"{name} is empty; a log starts with a header row")
    return min(_headers(path), key=lambda h: (len(columns.absent(h.names)), -len(h.names)))


def _row_lines(path: Path, name: str, header: _Header) -> Iterator[int]:
    """The line on which each row starts, from the header's on, which DuckDB does not tell.

    Refuses what DuckDB, once told to bear with short rows, would drop without a word.
    """
    # DuckDB allows spaces around quotes, and takes a line of spaces for a row.
    lines = (line.replace(" ", "") if header.quote in line else line for line in lines_of(path))
    reader = csv.reader(lines, delimiter=header.separator, quotechar=header.quote, strict=True)
    line, usual = header.line, csv.field_size_limit(_BUFFER)
    try:
        for row in reader:
            if excess := "".join(row[len(header.names) :]).strip():
                raise ValueError(
                    f"{name}, line {line}: the row has more cells than the header, with "
                    f"{brief(excess)} left over; a cell that holds the separator, as a tuple or a "
                    "decimal comma may, needs quotes around it"
                )
            if row:
                yield line
            line = header.line + reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"{name}, line {line}: a quote opens here and does not close at the end of a cell "
            f"({error}); close it, and double any quote inside a cell"
        ) from None
    finally:
        csv.field_size_limit(usual)


def delimited(database: Database, path: Path, name: str, columns: Columns) -> RawTable:
    line, names, separator, quote = header = _header(path, name, columns)
    found = columns.find(names, f"{name}, line {line}")
    if line > 1:  # Quotes in a title would make DuckDB count its lines otherwise.
        path = plain_copy(path, database.scratch, skip=line - 1)
    aliases = [f"c{i}" for i in range(len(names))]
    types = dict.fromkeys(aliases, "VARCHAR")

    def table(options: str) -> str:
        return (
            f"read_csv({only(path)}, hive_partitioning = false, auto_detect = false, "
            f"delim = {quoted(separator)}, quote = {quoted(quote)}, escape = {quoted(quote)}, "
            f"header = true, buffer_size = {_BUFFER}, columns = {types}, {options})"
        )

    # Padding short rows comes second, as DuckDB then refuses line ends within quotes.
    strict = table("null_padding = false"), table("null_padding = true")

    def line_of(row: int) -> int | None:
        return next(islice(_row_lines(path, name, header), row + 1, None), None)

    def expect_whole_rows() -> None:
        for whole in strict:
            with suppress(duckdb.Error):
                database.run(f"SELECT count(*) FROM {whole}")
                return
        line_of(sys.maxsize - 1)

    filled = f"ascii(c{found[0][1]}) BETWEEN 33 AND 126"  # Settles most rows at little cost.
    return RawTable(
        name=name,
        header=names,
        columns=[column_of(role, names[i], aliases[i], UNTYPED) for role, i in found],
        rows=table("null_padding = true, strict_mode = false, parallel = false"),
        place=lambda row: f"line {line_of(row)}",
        strict=strict,
        blank=f"if({filled}, false, regexp_full_match(concat({', '.join(aliases)}), '[\\s\xa0]*'))",
        expect_whole_rows=expect_whole_rows,
        points_may_group=separator == ";",
        false_numbers=may_hold_false_numbers(path),
    )
