"""A data frame, or a dict of columns."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from mcpure.core.checks import brief
from mcpure.core.labels import as_label
from mcpure.files.logs.columns import ENDS, FLAGS, LABELS, UNEVEN_LISTS, Columns
from mcpure.files.logs.database import Database
from mcpure.files.logs.raw_table import UNTYPED, Column, RawTable, all_null, column_of
from mcpure.tabular.index import Numbering, offsets

_TYPES = {"b": "BOOLEAN", "i": "INTEGER", "u": "INTEGER", "f": "DOUBLE"}
_TRUTHS = (bool, np.bool_)


def _is_gap(value: object) -> bool:
    """NaN, or pandas' NA or NaT, even within a tuple."""
    if isinstance(value, tuple):
        return any(map(_is_gap, value))
    return type(value).__name__ in ("NAType", "NaTType") or value != value


def _numbered(title: str, values: list[Any]) -> tuple[NDArray[Any], list[Hashable]]:
    """A code for each value, −1 for a gap, and what the codes stand for."""
    # A dict takes True for 1. Apart here, they are refused or read as text later.
    kinds = set(map(type, values))
    apart = len(kinds) > 1 and not kinds.isdisjoint(_TRUTHS)
    keys = [(value, type(value) in _TRUTHS) for value in values] if apart else values
    numbers = Numbering()
    try:
        codes = list(map(numbers.__getitem__, keys))
    except TypeError:
        try:
            codes = [numbers[as_label(key)] for key in keys]
        except TypeError as error:
            raise TypeError(
                f"column {title!r} must hold hashable values, such as tuples: {error}"
            ) from None
    labels = [key[0] for key in numbers] if apart else list(numbers)  # type: ignore[index]
    kept = [-1 if _is_gap(label) else code for code, label in enumerate(labels)]
    return np.array(kept, np.int64)[codes], labels


def _coded(column: Column, labels: list[Hashable]) -> Column:
    return column._replace(
        read=lambda code: labels[int(code)], spelled=lambda code: str(labels[int(code)])
    )


def _without_structs(value: Any) -> Any:
    """A struct is the tuple of its values, as in a Parquet file."""
    if isinstance(value, dict | list):
        return tuple(map(_without_structs, value.values() if isinstance(value, dict) else value))
    return value


def _from_arrow(column: Any) -> Any:
    """An Arrow or polars column that NumPy would get wrong, as a list with NaN for null."""
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):  # Inside a pandas series.
        column = column.array.__arrow_array__()
    if not hasattr(column, "null_count"):
        return column
    if hasattr(column, "to_pylist"):
        if hasattr(column.type, "index_type"):  # A null may be among a dictionary's values.
            column = column.cast(column.type.value_type)
        listed = column.to_pylist if column.null_count or column.type.num_fields else None
    else:
        listed = column.to_list if column.null_count() or column.dtype.is_nested() else None
    if listed is None:
        return np.asarray(column)
    return [math.nan if value is None else _without_structs(value) for value in listed()]


def _copied(role: str, column: Any) -> NDArray[Any]:
    """Numbers as DuckDB takes them, and anything else as objects."""
    column = _from_arrow(column)
    if isinstance(column, np.ma.MaskedArray) and column.mask.any():
        column = np.where(column.mask, np.nan, column.data.astype(object))
    values = np.array(column) if hasattr(column, "__array__") else None
    if values is None or values.ndim != 1 or values.dtype.kind not in "biufO":
        return np.fromiter(column, object)
    if values.dtype.kind != "f":
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    if role not in ("reward", "probability") and np.isnan(values).any():
        return np.array(column, object)  # Integers with gaps came out as floats, which round them.
    return values.astype(np.float64, copy=False)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _text(item: Any) -> str:
    if type(item) is str:
        return item
    if _is_list(item):
        return _text(item[0]) if len(item) == 1 else str(as_label(item))
    # NumPy would spell a single-precision number with too few digits.
    return (
        ""
        if item is None or _is_gap(item)
        else str(float(item) if type(item) is np.float32 else item)
    )


class _Copy(NamedTuple):
    role: str
    title: str
    values: NDArray[Any]


def _steps(column: _Copy, sizes: list[int]) -> Iterator[Any]:
    for row, (cell, size) in enumerate(zip(column.values, sizes, strict=True)):
        spare = 1 if column.role == "state" else 0
        if size and _is_list(cell) and size <= len(cell) <= size + spare:
            yield from as_label(cell[:size]) if isinstance(cell, np.ndarray) else cell[:size]
        elif size and not _is_list(cell) and column.role in ("episode", *FLAGS):
            yield from [cell] * size if column.role == "episode" else [*[False] * (size - 1), cell]
        else:
            raise ValueError(f"the data frame, row {row} (counting from 0): {UNEVEN_LISTS}")


def _picked(frame: Any, names: Columns) -> tuple[list[str], list[_Copy]]:
    """The header, and the columns that the log uses."""
    if hasattr(frame, "reset_index"):  # pandas may keep the episode and step in its index.
        levels = [name for name in frame.index.names if name and name not in frame.columns]
        frame = frame.reset_index(levels) if levels else frame
    if hasattr(type(frame), "collect_schema"):  # polars.
        keys = list(frame.collect_schema())
    elif hasattr(type(frame), "column_names"):  # An Arrow table's `columns` are not their names.
        keys = frame.column_names
    else:
        keys = list(frame if isinstance(frame, Mapping) else frame.columns)
    header = list(map(str, keys))
    found = names.find(header, "the data frame")
    if hasattr(type(frame), "collect"):  # A LazyFrame need work out only these.
        frame = frame.select(*{keys[i] for _, i in found}).collect()
    for _, i in found:
        if not isinstance(column := frame[keys[i]], Iterable):
            raise TypeError(
                f"column {header[i]!r} must hold a value for each row, not {brief(column)}"
            )
    return header, [_Copy(role, header[i], _copied(role, frame[keys[i]])) for role, i in found]


@frozen(eq=False, repr=False)
class Frame:
    """A copy of the columns that a log uses, so that later edits to the frame change nothing."""

    header: Sequence[str]
    columns: Sequence[_Copy]
    sizes: Sequence[int] | None
    """If each of the frame's rows held an episode: their lengths."""

    @staticmethod
    def of(frame: Any, names: Columns, by_episode: bool = False) -> Frame:
        header, columns = _picked(frame, names)
        if len({len(column.values) for column in columns}) > 1:
            lengths = {column.title: len(column.values) for column in columns}
            raise ValueError(f"a log's columns must be equally long, not {brief(lengths)}")
        roles = {column.role: column.values for column in columns}
        if not (len(rewards := roles["reward"]) and _is_list(rewards[0])):
            return Frame(header, columns, None)
        sizes = [len(cell) if _is_list(cell) else 0 for cell in rewards]
        if not by_episode and max(sizes) == 1 and roles.keys() & {"episode", *ENDS}:
            return Frame(header, columns, None)  # Each reward is an array of one number.
        if "episode" not in roles:
            columns.append(_Copy("episode", "episode", np.arange(len(sizes))))
        steps = [each._replace(values=np.fromiter(_steps(each, sizes), object)) for each in columns]
        return Frame(header, steps, sizes)

    def _place(self, row: int) -> str:
        if self.sizes is None:
            return f"row {row} (counting from 0)"
        edges = offsets(list(self.sizes))
        episode = edges.searchsorted(row, "right") - 1
        return f"row {episode}, item {row - edges[episode]} (counting from 0)"

    def raw_table(self, database: Database) -> RawTable:
        arrays, columns = {}, []
        for i, (role, title, values) in enumerate(self.columns):
            if values.dtype != object:
                column = column_of(role, title, f"c{i}", _TYPES[values.dtype.kind])
            elif role in LABELS:  # DuckDB would give 1 and "1" one type.
                values, labels = _numbered(title, values.tolist())
                column = _coded(column_of(role, title, f"nullif(c{i}, -1)", "BIGINT"), labels)
            else:
                values = np.array(list(map(_text, values.tolist())), object)
                column = column_of(role, title, f"nullif(c{i}::VARCHAR, '')", UNTYPED)
            arrays[f"c{i}"] = values
            columns.append(column)
        database.sql.register("frame", arrays)
        return RawTable(
            name="the data frame",
            header=self.header,
            columns=columns,
            rows="frame",
            place=self._place,
            blank=all_null(column.sql for column in columns),
        )
