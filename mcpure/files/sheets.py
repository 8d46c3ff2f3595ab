"""A log of any format as a sheet: SQL for its cells, and the means to say where one is."""

from __future__ import annotations

import csv
import gzip
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import duckdb
import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from mcpure.core.checks import brief
from mcpure.engine.index import Numbering
from mcpure.files.cells import from_cell, json_reader
from mcpure.files.columns import Columns, loosely
from mcpure.files.database import Database, compression, is_gzip, only, quoted

LABELS = ("state", "action")
ENCODINGS = {"utf-8": "utf-8-sig", "utf-16": "utf-16", "latin-1": "latin-1"}
"""Those built into DuckDB, and what Python calls them."""

ENCODING_ADVICE = 'If it is not UTF-8 text, give encoding="utf-16" or encoding="latin-1"'
_HEADER_WITHIN = 1000  # Lines.
_LONGEST_HEADER = 1 << 20
_BUFFER = 1 << 22  # The default is several times this, which is slower and takes more memory.


class Cell(NamedTuple):
    """A column that the log uses."""

    role: str
    title: str
    sql: str
    read: Callable[[str], Hashable] = from_cell
    """From the text of a state or action to its value; raises ValueError with what is wrong."""


@frozen(kw_only=True)
class Sheet:
    name: str
    cells: Sequence[Cell]
    rows: str
    """A table with every row, in order."""
    place: Callable[[int], str]
    """From a row's number in `rows` to its place in the user's terms."""
    quick: str | None
    """A table that gives the same steps sooner, or fails, if the log is less than clean."""
    blank: str = field()
    """SQL for whether a row holds nothing at all."""
    first: int = 0
    """The row at which the steps start."""
    excess: str = "NULL"
    """SQL for what a row has beyond the header's last column."""
    multiline: str = "false"
    """SQL for whether a row has a line break within it."""
    expect_closed_quotes: Callable[[], None] = lambda: None
    points_may_group: bool = False
    """Whether 1.234 could as well mean a thousand and more."""

    @blank.default
    def _all_gaps(self) -> str:
        return " AND ".join(f"{cell.sql} IS NULL" for cell in self.cells)

    def fault(self, row: int, what: str) -> ValueError:
        return ValueError(f"{self.name}, {self.place(row)}: {what}")


def _text(path: Path, encoding: str) -> IO[str]:
    opener: Any = gzip.open if is_gzip(path) else open
    file: IO[str] = opener(path, "rt", encoding=ENCODINGS[encoding], errors="replace")
    return file


def _header(
    database: Database, path: Path, columns: Columns, encoding: str
) -> tuple[int, list[str], str, str]:
    """The line that has most of our columns: its number, names, separator and quote."""
    wanted = [loosely(name) for _, name in columns.required]
    with _text(path, encoding) as file:
        lines = [file.readline(_LONGEST_HEADER) for _ in range(_HEADER_WITHIN)]
    if not any(line.strip() for line in lines):
        raise ValueError(f"{path.name} is empty; a log starts with a header row")
    scores = [
        sum(map(loosely(line).__contains__, wanted)) if line.strip() else -1 for line in lines
    ]
    if any("\0" in line for line in lines[:2]):
        raise ValueError(f"{path.name} is not {encoding} text. {ENCODING_ADVICE}")
    found = []
    for number in sorted(range(len(lines)), key=lambda number: -scores[number])[:10]:
        # The header alone shows the separator: titles and decimal commas would only mislead.
        alone = database.scratch / f"header-{number}.csv"
        alone.write_text(lines[number], "utf-8")
        source = f"{only(alone)}, header = false, all_varchar = true, hive_partitioning = false"
        with suppress(duckdb.InvalidInputException, IndexError):
            sniffed = database.sql.sql(f"SELECT Delimiter, Quote FROM sniff_csv({source})")
            separator, quote = sniffed.fetchall()[0]
            row = database.sql.sql(f"FROM read_csv({source})").fetchall()[0]
            names = [(name or "").strip() for name in row]
            found.append((number + 1, names, separator, "'" if quote == "'" else '"'))
            if not columns.absent(names):
                break
    if not found:
        raise ValueError(f"{path.name} has no header row that can be read")
    return min(found, key=lambda header: len(columns.absent(header[1])))


def _line_of(path: Path, encoding: str, separator: str, quote: str, row: int) -> int:
    """The line on which a row starts, which DuckDB does not tell: it skips empty lines."""
    with _text(path, encoding) as file:
        reader, line = csv.reader(file, delimiter=separator, quotechar=quote), 1
        with suppress(csv.Error):
            for record in reader:
                row -= bool(record)
                if row < 0:
                    break
                line = reader.line_num + 1
    return line


def _expect_closed_quotes(path: Path, encoding: str, separator: str, quote: str) -> None:
    """A quote left open swallows the rows after it, which DuckDB lets pass."""
    with _text(path, encoding) as file:
        reader, line = csv.reader(file, delimiter=separator, quotechar=quote, strict=True), 1
        try:
            for _ in reader:
                line = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(
                f"{path.name}, line {line}: a quote opens here and does not close at the end of "
                f"a cell ({error}); close it, and double any quote inside a cell"
            ) from None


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

    texts = {i for role in ("episode", *LABELS) for i in found[role]}
    numbers = {i for role in ("step", "reward", "probability") for i in found.get(role, [])} - texts
    typed = ["DOUBLE" if i in numbers else "VARCHAR" for i in range(len(header))]
    lenient = "header = false, null_padding = true, strict_mode = false, parallel = false"
    rows = table(["VARCHAR"] * (len(header) + 1), lenient)
    top = database.sql.sql(f"FROM {rows} LIMIT {line}").fetchall() if line > 1 else [header]
    starts = (n for n, row in enumerate(top, 1) if not columns.absent([c or "" for c in row]))
    if (first := next(starts, None)) is None:
        raise ValueError(f"{path.name}: a quote above the header on line {line} is never closed")
    every = ", ".join(f"c{i}" for i in range(len(header) + 1))
    return Sheet(
        name=path.name,
        cells=cells,
        rows=rows,
        place=lambda row: f"line {_line_of(path, encoding, separator, quote, row)}",
        quick=table(typed, "header = true") if line == 1 else None,
        blank=f"regexp_full_match(concat({every}), '[\\s\xa0\x1a]*')",
        first=first,
        excess=f"c{len(header)}",
        multiline=f"regexp_matches(concat({every}), '[\\r\\n]')",
        expect_closed_quotes=lambda: _expect_closed_quotes(path, encoding, separator, quote),
        points_may_group=separator == ";",
    )


def json_lines(database: Database, path: Path, columns: Columns) -> Sheet:
    source = (
        f"{only(path)}, format = 'newline_delimited', hive_partitioning = false, "
        f"compression = {compression(path)}"
    )
    # Every line is looked at: a key such as "truncated" may turn up on the last one only.
    query = f"SELECT DISTINCT unnest(json_keys(json)) FROM read_json_objects({source}) ORDER BY 1"
    header = [key for (key,) in database.sql.execute(query).fetchall()]
    header = header or list(dict.fromkeys(name for _, name in columns.required))
    found = columns.find(header, path.name)
    used = sorted({i for at in found.values() for i in at})
    listed = ", ".join(f"{quoted(header[i])}: 'JSON'" for i in used)
    aliases = ", ".join(f"c{i}" for i in used)
    rows = f"read_json({source}, records = true, columns = {{{listed}}}) AS log({aliases})"

    def place(row: int) -> str:
        with _text(path, "utf-8") as file:
            filled = (number for number, line in enumerate(file, 1) if line.strip())
            return f"line {next(islice(filled, row, None))}"

    cells = [_typed(role, header[i], f"c{i}", "JSON") for role, at in found.items() for i in at]
    return Sheet(name=path.name, cells=cells, rows=rows, place=place, quick=rows)


def _typed(role: str, title: str, column: str, kind: str) -> Cell:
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


def parquet(database: Database, path: Path, columns: Columns) -> Sheet:
    table = f"read_parquet({only(path)}, hive_partitioning = false)"
    relation = database.sql.sql(f"FROM {table}")
    header, kinds = relation.columns, [str(kind) for kind in relation.types]
    found = columns.find(header, path.name)
    rows = f"{table} AS log({', '.join(f'c{i}' for i in range(len(header)))})"
    cells = [_typed(role, header[i], f"c{i}", kinds[i]) for role, at in found.items() for i in at]
    return Sheet(name=path.name, cells=cells, rows=rows, place=lambda n: f"row {n + 1}", quick=rows)


def _is_gap(value: object) -> bool:
    """NaN, or pandas' NA or NaT."""
    return type(value).__name__ in ("NAType", "NaTType") or value != value


def _hashable(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value


def _numbered(title: str, values: list[Any]) -> tuple[NDArray[Any], list[Hashable]]:
    """A code for each value, −1 for a gap, and what the codes stand for."""
    numbers = Numbering()
    try:
        codes = [numbers[value] for value in values]
    except TypeError:
        try:
            codes = [numbers[_hashable(value)] for value in values]
        except TypeError as error:
            raise TypeError(
                f"column {title!r} must hold hashable values, such as tuples: {error}"
            ) from None
    kept = [-1 if _is_gap(value) else code for value, code in numbers.items()]
    return np.array(kept, np.int64)[codes], list(numbers)


@frozen(eq=False, repr=False)
class Frame:
    """A copy of the columns that a log uses, so that later edits to the frame change nothing."""

    columns: tuple[tuple[str, str, NDArray[Any]], ...]
    """Role, title and values."""

    @staticmethod
    def of(frame: Any, columns: Columns) -> Frame:
        keys = list(frame if isinstance(frame, Mapping) else frame.columns)
        header, kept = list(map(str, keys)), []
        for role, at in columns.find(header, "the data frame").items():
            for i in at:
                column = frame[keys[i]]
                values = np.array(column) if hasattr(column, "__array__") else None
                if values is None or values.ndim != 1 or values.dtype.kind not in "biuf":
                    values = np.fromiter(column, object)
                elif values.dtype.kind == "f":
                    values = values.astype(np.float64, copy=False)
                kept.append((role, header[i], values))
        if len({len(values) for *_, values in kept}) > 1:
            sizes = {title: len(values) for _, title, values in kept}
            raise ValueError(f"a log's columns must be equally long, not {brief(sizes)}")
        return Frame(tuple(kept))

    def sheet(self, database: Database) -> Sheet:
        arrays, cells = {}, []
        for i, (role, title, values) in enumerate(self.columns):
            if values.dtype != object:
                cell = _typed(role, title, f"c{i}", "BOOLEAN" if values.dtype == bool else "")
            elif role in LABELS:  # DuckDB would give 1 and "1" one type.
                values, labels = _numbered(title, values.tolist())
                cell = Cell(role, title, f"nullif(c{i}, -1)", partial(_looked_up, labels))
            else:
                texts = ["" if item is None or _is_gap(item) else str(item) for item in values]
                values = np.array(texts, object)
                cell = Cell(role, title, f"nullif(c{i}::VARCHAR, '')")
            arrays[f"c{i}"] = values
            cells.append(cell)
        database.sql.register("frame", arrays)
        place = "row {} (counting from 0)".format
        return Sheet(name="the data frame", cells=cells, rows="frame", place=place, quick="frame")


def _looked_up(labels: list[Hashable], code: str) -> Hashable:
    return labels[int(code)]
