"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import duckdb

from mcpure.core.checks import brief
from mcpure.files.logs.columns import Columns
from mcpure.files.logs.database import Database, only, quoted
from mcpure.files.logs.raw_table import RawTable, typed
from mcpure.files.logs.text_files import lines_of


def _filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line in enumerate(lines_of(path), 1) if line.strip())


def _expect_objects(path: Path, name: str) -> None:
    """Finds the line at fault, for which DuckDB's message has the wrong number."""
    for number, line in _filled_lines(path):
        try:
            json.loads(line).keys()
        except (ValueError, AttributeError):
            raise ValueError(
                f"{name}, line {number}: expected a whole JSON object on each line, "
                f"not {brief(line)}"
            ) from None


def json_lines(database: Database, path: Path, name: str, names: Columns) -> RawTable:
    source = f"{only(path)}, hive_partitioning = false, format = 'newline_delimited'"
    # Every line is looked at: a key such as "truncated" may turn up on the last one only.
    query = f"SELECT DISTINCT unnest(json_keys(json)) FROM read_json_objects({source}) ORDER BY 1"
    try:
        header = [key for (key,) in database.run(query)]
    except duckdb.InvalidInputException:
        _expect_objects(path, name)
        raise
    if not header:  # No episodes, or no objects.
        _expect_objects(path, name)
        header = list(dict.fromkeys(title for _, title in names.required))
    found = names.find(header, name)
    used = {f"c{i}": f"{quoted(header[i])}: 'JSON'" for _, i in found}
    table = f"read_json({source}, records = true, columns = {{{', '.join(used.values())}}})"
    return RawTable(
        name=name,
        columns=[typed(role, header[i], f"c{i}", "JSON") for role, i in found],
        rows=f"{table} AS log({', '.join(used)})",
        place=lambda row: f"line {next(islice(_filled_lines(path), row, None))[0]}",
    )
