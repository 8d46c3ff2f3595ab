"""Parquet."""

from pathlib import Path

from mcpure.files.logs.columns import Columns
from mcpure.files.logs.database import Database, only
from mcpure.files.logs.raw_table import RawTable, all_null, column_of


def parquet(database: Database, path: Path, name: str, names: Columns) -> RawTable:
    # A query would rename the second of "X" and "x", so the header comes from the schema.
    schema = database.run(f"SELECT name, num_children FROM parquet_schema({only(path)})")
    header, nested = [], 0
    for title, children in schema[1:]:  # Depth first, after the root.
        if not nested:
            header.append(title)
        nested = max(nested - 1, 0) + (children or 0)
    aliases = [f"c{i}" for i in range(len(header))]
    rows = f"read_parquet({only(path)}, hive_partitioning = false) AS log({', '.join(aliases)})"
    kinds, found = database.sql.sql(f"FROM {rows}").types, names.find(header, name)
    return RawTable(
        name=name,
        header=header,
        columns=[column_of(role, header[i], aliases[i], str(kinds[i])) for role, i in found],
        rows=rows,
        place=lambda row: f"row {row + 1}",
        blank=all_null(aliases),
    )
