"""A data frame, or a dict of columns."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from mcpure.core.checks import brief
from mcpure.core.labels import as_label
from mcpure.files.logs.columns import LABELS, Columns
from mcpure.files.logs.database import Database
from mcpure.files.logs.raw_table import Column, RawTable, all_null, typed
from mcpure.tabular.index import Numbering

_TYPES = {"b": "BOOLEAN", "i": "INTEGER", "u": "INTEGER", "f": "DOUBLE"}


def _is_gap(value: object) -> bool:
    """NaN, or pandas' NA or NaT, even within a tuple."""
    if isinstance(value, tuple):
        return any(map(_is_gap, value))
    return type(value).__name__ in ("NAType", "NaTType") or value != value


def _numbered(title: str, values: list[Any]) -> tuple[NDArray[Any], Callable[[str], Hashable]]:
    """A code for each value, −1 for a gap, and the way back from a code's text."""
    numbers = Numbering()
    try:
        codes = list(map(numbers.__getitem__, values))
    except TypeError:
        try:
            codes = [numbers[as_label(value)] for value in values]
        except TypeError as error:
            raise TypeError(
                f"column {title!r} must hold hashable values, such as tuples: {error}"
            ) from None
    kept = [-1 if _is_gap(value) else code for value, code in numbers.items()]
    labels = list(numbers)
    return np.array(kept, np.int64)[codes], lambda code: labels[int(code)]


def _copied(role: str, column: Any) -> NDArray[Any]:
    """Numbers as DuckDB takes them, and anything else as objects."""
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


def _text(item: object) -> str:
    return item if type(item) is str else "" if item is None or _is_gap(item) else str(item)


@frozen(eq=False, repr=False)
class Frame:
    """A copy of the columns that a log uses, so that later edits to the frame change nothing."""

    columns: tuple[tuple[str, str, NDArray[Any]], ...]
    """Role, title and values."""

    @staticmethod
    def of(frame: Any, columns: Columns) -> Frame:
        if hasattr(frame, "reset_index"):  # pandas may keep the episode and step in its index.
            levels = [name for name in frame.index.names if name and name not in frame.columns]
            frame = frame.reset_index(levels) if levels else frame
        # An Arrow table's `columns` are not their names.
        names = frame.column_names if hasattr(type(frame), "column_names") else None
        keys = list(names or (frame if isinstance(frame, Mapping) else frame.columns))
        header, kept = list(map(str, keys)), []
        for role, i in columns.find(header, "the data frame"):
            if not isinstance(column := frame[keys[i]], Iterable):
                raise TypeError(
                    f"column {header[i]!r} must hold a value for each row, not {brief(column)}"
                )
            kept.append((role, header[i], _copied(role, column)))
        if len({len(values) for *_, values in kept}) > 1:
            sizes = {title: len(values) for _, title, values in kept}
            raise ValueError(f"a log's columns must be equally long, not {brief(sizes)}")
        return Frame(tuple(kept))

    def raw_table(self, database: Database) -> RawTable:
        arrays, columns = {}, []
        for i, (role, title, values) in enumerate(self.columns):
            if values.dtype != object:
                column = typed(role, title, f"c{i}", _TYPES[values.dtype.kind])
            elif role in LABELS:  # DuckDB would give 1 and "1" one type.
                values, read = _numbered(title, values.tolist())
                column = Column(role, title, f"nullif(c{i}, -1)", read)
            else:
                values = np.array(list(map(_text, values.tolist())), object)
                column = Column(role, title, f"nullif(c{i}::VARCHAR, '')")
            arrays[f"c{i}"] = values
            columns.append(column)
        database.sql.register("frame", arrays)
        return RawTable(
            name="the data frame",
            columns=columns,
            rows="frame",
            place=lambda row: f"row {row} (counting from 0)",
            blank=all_null(column.sql for column in columns),
        )
