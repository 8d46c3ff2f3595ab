"""CSV and TSV as sheets. Finding the header is ours; separators and quotes are DuckDB's."""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO

import duckdb

from mcpure.core.checks import brief
from mcpure.files.logs.columns import Columns, loosely
from mcpure.files.logs.database import Database, compression, only, quoted
from mcpure.files.logs.sheets import NUMBERS, Cell, Sheet, text_of

_HEADER_WITHIN = 1000  # Lines.
_LONGEST_LINE = 1 << 21  # DuckDB reads no longer one.
_BUFFER = 1 << 23  # Bytes. Less costs time, and the default only takes more memory.


def _header(
    database: Database, path: Path, columns: Columns, encoding: str
) -> tuple[int, list[str], str, str]:
    """The line that has most of our columns: its number, names, separator and quote."""
    wanted = [loosely(name) for _, name in columns.required]
    with text_of(path, encoding) as file:
        lines = [file.readline(_LONGEST_LINE) for _ in range(_HEADER_WITHIN)]
    if not any(line.strip() for line in lines):
        raise ValueError(f"{path.name} is empty; a log starts with a header row")
    scores = [
        sum(map(loosely(line).__contains__, wanted)) if line.strip() else -1 for line in lines
    ]
    found = []
    for number in sorted(range(len(lines)), key=lambda number: -scores[number])[:10]:
        # The header alone shows the separator: titles and decimal commas would only mislead.
        alone = database.scratch / f"header-{number}.csv"
        alone.write_text(lines[number], "utf-8")
        source = f"{only(alone)}, header = false, all_varchar = true, hive_partitioning = false"
        with suppress(duckdb.InvalidInputException, IndexError):
            separator, quote = database.run(f"SELECT Delimiter, Quote FROM sniff_csv({source})")[0]
            row = database.run(f"FROM read_csv({source})")[0]
            names = [(name or "").strip() for name in row]
            found.append((number + 1, names, separator, "'" if quote == "'" else '"'))
            if not columns.absent(names):
                break
    if not found:
        raise ValueError(f"{path.name} has no header row that can be read")
    return min(found, key=lambda header: len(columns.absent(header[1])))


def _lines(file: IO[str], name: str, top: int, separator: str, quote: str) -> Iterator[int]:
    """The line on which each row starts, from the header's on, which DuckDB does not tell.

    Refuses what DuckDB, once told to bear with titles and short rows, would drop without a word.
    """
    # DuckDB allows spaces around quotes, and takes a line of spaces for a row.
    lines = (
        line.replace(" ", "") if quote in line else line for line in islice(file, top - 1, None)
    )
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, strict=True)
    line, width = top, 0
    usual = csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))
    try:
        for row in reader:
            width = width or len(row)
            if len(row) > width and (excess := "".join(row[width:]).strip()):
                raise ValueError(
                    f"{name}, line {line}: the row has more cells than the header, with "
                    f"{brief(excess)} left over; a cell that holds the separator, as a tuple or a "
                    "decimal comma may, needs quotes around it"
                )
            if row:
                yield line
            line = top + reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"{name}, line {line}: a quote opens here and does not close at the end of a cell "
            f"({error}); close it, and double any quote inside a cell"
        ) from None
    finally:
        csv.field_size_limit(usual)


def delimited(database: Database, path: Path, columns: Columns, encoding: str) -> Sheet:
    """CSV or TSV."""
    line, header, separator, quote = _header(database, path, columns, encoding)
    found = columns.find(header, f"{path.name}, line {line}")
    cells = [Cell(role, header[i], f"c{i}") for role, at in found.items() for i in at]

    def table(types: Sequence[str], options: str) -> str:
        listed = ", ".join(f"c{i}: '{kind}'" for i, kind in enumerate(types))
        return (
            f"read_csv({only(path)}, auto_detect = false, hive_partitioning = false, "
            f"compression = {compression(path)}, encoding = {quoted(encoding)}, "
            f"delim = {quoted(separator)}, quote = {quoted(quote)}, escape = {quoted(quote)}, "
            f"buffer_size = {_BUFFER}, columns = {{{listed}}}, {options})"
        )

    texts, typed = ["VARCHAR"] * len(header), ["VARCHAR"] * len(header)
    for role in NUMBERS.keys() & found.keys():
        if not any(found[role][0] in found[other] for other in found.keys() - {role}):
            typed[found[role][0]] = NUMBERS[role]
    lenient = "header = false, null_padding = true, strict_mode = false, parallel = false"
    rows = table(texts, lenient)
    top = database.run(f"FROM {rows} LIMIT {line}")
    starts = (n for n, row in enumerate(top, 1) if not columns.absent([c or "" for c in row]))
    if (first := next(starts, None)) is None:
        raise ValueError(
            f"{path.name}: the header on line {line} cannot be reached. Close any quote above the "
            "header, and save the file as UTF-8"
        )
    skip, lands = f"skip = {line - 1}", line == 1
    if not lands:  # Quotes in a title make DuckDB count its lines otherwise.
        with suppress(duckdb.InvalidInputException):
            landed = database.run(f"FROM {table(texts, f'header = false, {skip}')} LIMIT 1")
            lands = [[(name or "").strip() for name in row] for row in landed] == [header]

    def strict(by_point: bool) -> list[str]:
        """Padding short rows comes second, as DuckDB then refuses line ends within quotes."""
        kinds, options = typed if by_point else texts, f"header = true, {skip}"
        padded = table(texts, f"{options}, null_padding = true")
        return [table(kinds, options), padded] if lands else []

    def line_of(row: int) -> int | None:
        with text_of(path, encoding) as file:
            lines = _lines(file, path.name, line, separator, quote)
            return next(islice(lines, row - first + 1, None), None)

    def expect_whole_rows() -> None:
        for whole in strict(False):
            with suppress(duckdb.Error):
                database.run(f"SELECT count(*) FROM {whole}")
                return
        line_of(sys.maxsize - 1)

    every = f"concat({', '.join(f'c{i}' for i in range(len(header)))})"
    named = f"ascii(c{found['episode'][0]}) BETWEEN 33 AND 126"
    return Sheet(
        name=path.name,
        cells=cells,
        rows=rows,
        place=lambda row: f"line {line_of(row)}",
        strict=strict,
        blank=f"if({named}, false, regexp_full_match({every}, '[\\s\xa0]*'))",
        first=first,
        expect_whole_rows=expect_whole_rows,
        points_may_group=separator == ";",
    )
