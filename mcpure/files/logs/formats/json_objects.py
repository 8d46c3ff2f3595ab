"""JSON objects: one on each line, or all in one array."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import duckdb

from mcpure.core.checks import brief
from mcpure.files.logs.columns import Columns
from mcpure.files.logs.database import Database, only, quoted
from mcpure.files.logs.raw_table import RawTable, column_of
from mcpure.files.logs.text_files import lines_of, may_hold_false_numbers, plain_copy


def _filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line in enumerate(lines_of(path), 1) if line.strip())


def _expect_objects(path: Path, name: str) -> None:
    """Finds the line at fault, for which DuckDB's message has the wrong number."""
    for number, line in _filled_lines(path):
        try:
            json.loads(line).keys()
        except (ValueError, AttributeError, RecursionError):
            raise ValueError(
                f"{name}, line {number}: expected a whole JSON object on each line, or one array "
                f"of objects, not {brief(line)}"
            ) from None


def json_objects(database: Database, path: Path, name: str, names: Columns) -> RawTable:
    with path.open(encoding="utf-8-sig") as file:
        is_array = file.read(1 << 12).lstrip().startswith("[")
    layout = f"format = '{'array' if is_array else 'newline_delimited'}', hive_partitioning = false"

    def keys(path: Path) -> list[str]:
        """Of every object, as a key such as "truncated" may turn up in the last one only."""
        objects = f"read_json_objects({only(path)}, {layout})"
        found = database.run(f"SELECT DISTINCT unnest(json_keys(json)) FROM {objects} ORDER BY 1")
        return [key for (key,) in found]

    try:
        header = keys(path)
    except duckdb.InvalidInputException:
        if not is_array:
            _expect_objects(path, name)
        path = plain_copy(path, database.scratch)  # DuckDB knows fewer line ends than Python.
        header = keys(path)
    if not header:  # No steps, or no objects.
        if not is_array:
            _expect_objects(path, name)
        header = list(dict.fromkeys(title for _, title in names.required))
    found = names.find(header, name)
    used = {f"c{i}": f"{quoted(header[i])}: 'JSON'" for _, i in found}
    types = ", ".join(used.values())
    table = f"read_json({only(path)}, {layout}, records = true, columns = {{{types}}})"

    def place(row: int) -> str:
        if is_array:
            return f"object {row + 1}"
        return f"line {next(islice(_filled_lines(path), row, None))[0]}"

    return RawTable(
        name=name,
        header=header,
        columns=[column_of(role, header[i], f"c{i}", "JSON") for role, i in found],
        rows=f"{table} AS log({', '.join(used)})",
        place=place,
        false_numbers=may_hold_false_numbers(path),
    )
