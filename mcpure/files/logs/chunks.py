"""A query's result as NumPy arrays, a chunk at a time.

DuckDB's own ways to do so need pandas or pyarrow, so this reads the Arrow C stream interface:
https://arrow.apache.org/docs/format/CStreamInterface.html
"""

from __future__ import annotations

import ctypes
from collections.abc import Generator
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any, NamedTuple

import duckdb
import numpy as np
from numpy.typing import DTypeLike, NDArray

from mcpure.core.record import Ints


class _Array(ctypes.Structure):
    pass


_Array._fields_ = [
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(_Array))),
    ("dictionary", c_void_p),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
]


class _Stream(ctypes.Structure):
    _fields_ = [
        ("get_schema", c_void_p),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
        ("release", c_void_p),
        ("private_data", c_void_p),
    ]


_address_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_Memory: Any = ctypes.c_char * (1 << 40)  # One type for all sizes, as each takes long to make.
_DTYPES = {"DOUBLE": np.float64, "BIGINT": np.int64, "UTINYINT": np.uint8}


class Texts(NamedTuple):
    """Text `i` is the UTF-8 in `data[edges[i]:edges[i + 1]]`. A null is empty."""

    edges: Ints
    data: NDArray[np.uint8]

    def at(self, rows: Ints) -> list[str]:
        data = self.data.data
        spans = zip(self.edges[rows].tolist(), self.edges[rows + 1].tolist(), strict=True)
        return [str(data[start:end], "utf-8") for start, end in spans]


def _view(address: int | None, count: int, dtype: DTypeLike) -> NDArray[Any]:
    if not count or address is None:
        return np.zeros(0, dtype)
    return np.frombuffer(_Memory.from_address(address), dtype, count)


def _column(array: Any, kind: str) -> Any:
    start, stop = array.offset, array.offset + array.length
    if kind == "VARCHAR":
        edges = _view(array.buffers[1], stop + 1, np.int64)[start:]
        return Texts(edges, _view(array.buffers[2], int(edges[-1]), np.uint8))
    values = _view(array.buffers[1], stop, _DTYPES[kind])[start:]
    if not array.null_count:
        return values
    valid = np.unpackbits(_view(array.buffers[0], (stop + 7) // 8, np.uint8), bitorder="little")
    return np.where(valid[start:stop], values, np.nan)


def chunks_of(
    database: duckdb.DuckDBPyConnection, query: str
) -> Generator[dict[str, Any], None, None]:
    """Columns by name: `Texts`, or numbers with NaN for null. Each lasts until the next chunk."""
    database.execute("SET arrow_large_buffer_size = true")  # So that a text's edges have 64 bits.
    database.execute("SET streaming_buffer_size = '64MB'")  # Else threads wait on each other.
    relation = database.sql(query)
    kinds = dict(zip(relation.columns, map(str, relation.types), strict=True))
    capsule = relation.__arrow_c_stream__()  # Releases the stream when it is collected.
    address = _address_in(capsule, b"arrow_array_stream")
    stream = _Stream.from_address(address)
    while True:
        chunk = _Array()
        if stream.get_next(address, byref(chunk)):
            raise duckdb.InvalidInputException(
                stream.get_last_error(address).decode("utf-8", "replace")
            )
        if not chunk.release:
            return
        try:
            yield {
                name: _column(chunk.children[number].contents, kind)
                for number, (name, kind) in enumerate(kinds.items())
            }
        finally:
            chunk.release(byref(chunk))
