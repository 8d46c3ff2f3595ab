"""A query's result as NumPy arrays, a chunk at a time. DuckDB's own ways need pandas or pyarrow."""

from collections.abc import Generator
from typing import Any, NamedTuple

import duckdb
import nanoarrow
import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Ints

Chunk = list[Any]
"""Some rows, by column: `Texts`, or numbers with NaN for null."""


class Texts(NamedTuple):
    """Text `i` is the UTF-8 in `data[edges[i]:edges[i + 1]]`. A null is empty."""

    edges: Ints
    data: NDArray[np.uint8]

    def at(self, rows: Ints) -> list[str]:
        data = self.data.data
        spans = zip(self.edges[rows].tolist(), self.edges[rows + 1].tolist(), strict=True)
        return [str(data[start:end], "utf-8") for start, end in spans]


def _column(array: Any) -> Any:
    valid, values, *text = array.buffers
    if text:
        return Texts(np.asarray(values)[array.offset :], np.frombuffer(text[0], np.uint8))
    values = np.asarray(values)[array.offset :]
    if array.null_count:
        return np.where(valid.unpack_bits(array.offset, array.length), values, np.nan)
    return values


def chunks_of(database: duckdb.DuckDBPyConnection, query: str) -> Generator[Chunk, None, None]:
    try:
        with nanoarrow.c_array_stream(database.sql(query)) as stream:
            for chunk in filter(len, stream):
                # A child's own view keeps its memory alive, which a child of the view does not.
                yield [_column(child.view()) for child in chunk.children]
    except RuntimeError as error:  # The stream passes on only the text of DuckDB's error.
        raise duckdb.InvalidInputException(str(error).split("): ", 1)[-1]) from None
