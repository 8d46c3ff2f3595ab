"""A log with a row for each episode, whose cells hold lists, as one with a row for each step."""

from collections.abc import Sequence

from attrs import evolve

from mcpure.files.logs.columns import FLAGS, UNEVEN_LISTS
from mcpure.files.logs.database import Database, quoted
from mcpure.files.logs.raw_table import UNTYPED, Column, RawTable, column_of


def _items(column: Column) -> str:
    """SQL for a cell as a list, which is null if the cell holds none."""
    if column.kind.endswith("]"):
        return column.cell
    if column.kind in (UNTYPED, "JSON"):
        return f"try_cast({column.cell} AS {'JSON' if column.kind == 'JSON' else 'VARCHAR'}[])"
    return "NULL::BOOLEAN[]"


def _size(table: RawTable) -> str:
    return f"len({_items(next(column for column in table.columns if column.role == 'reward'))})"


def _unnested(database: Database, table: RawTable) -> RawTable:
    numbered = f"SELECT *, row_number() OVER () - 1 AS line, {_size(table)} AS size"
    lines = f"(FROM ({numbered} FROM {table.rows}) WHERE NOT ({table.blank}))"
    selected, columns, sound = [], [], ["size > 0"]
    for i, column in enumerate(table.columns):
        items, kind = _items(column), column.kind
        even = f"len({items}) - size IN {'(0, 1)' if column.role == 'state' else '(0)'}"
        selected.append(f"unnest(({items})[:size]) AS item{i}")
        cell = f"item{i}"
        if kind.endswith("]"):
            kind = kind[: kind.rindex("[")]
        elif column.role in ("episode", *FLAGS):  # These may have one value for the whole row.
            even = f"coalesce({even}, true)"
            selected.append(f"if({items} IS NULL, {column.cell}, NULL) AS whole{i}")
            whole = f"if(item = size, whole{i}, NULL)" if column.role in FLAGS else f"whole{i}"
            cell = f"coalesce(item{i}, {whole})" if kind in (UNTYPED, "JSON") else whole
        sound.append(even)
        columns.append(column_of(column.role, column.title, cell, kind))
    uneven = f"SELECT line FROM {lines} WHERE ({' AND '.join(sound)}) IS NOT TRUE LIMIT 1"
    for (line,) in database.run(uneven):
        raise ValueError(f"{table.name}, {table.place(line)}: {UNEVEN_LISTS}")
    table.expect_whole_rows()
    if "episode" not in table.roles:
        name = f"({quoted(table.name + ' #')} || (line + 1))"
        columns.append(column_of("episode", "episode", name, UNTYPED))
    selected += ["line", "size", "unnest(range(1, size + 1)) AS item"]
    rows = f"(SELECT {', '.join(selected)} FROM {lines})"

    def place(row: int) -> str:
        [(line, item)] = database.run(f"SELECT line, item FROM {rows} LIMIT 1 OFFSET {row}")
        return f"{table.place(line)}, item {item}"

    return evolve(table, columns=columns, rows=rows, place=place, strict=None, blank="false")


def by_step(database: Database, tables: Sequence[RawTable]) -> list[RawTable]:
    """The tables that have any rows, each with a row for each step."""

    def filled(table: RawTable) -> str:
        return f"FROM {table.rows} WHERE NOT ({table.blank})"

    def holds_episodes(table: RawTable) -> bool:
        """A list of one reward may just be how an array was printed."""
        longer = f"SELECT 1 {filled(table)} AND {_size(table)} > 1 LIMIT 1"
        return not table.tells_episodes_apart or bool(database.run(longer))

    tops = [database.run(f"SELECT {_size(table)} {filled(table)} LIMIT 1") for table in tables]
    has_lists = [(table, top != [(None,)]) for table, top in zip(tables, tops, strict=True) if top]
    unnest = any(holds_episodes(table) for table, lists in has_lists if lists)
    return [_unnested(database, table) if lists and unnest else table for table, lists in has_lists]
