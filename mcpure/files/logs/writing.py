"""Writing episodes as a log."""

from collections.abc import Hashable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from mcpure.atomic import replacing, writable
from mcpure.core.checks import brief
from mcpure.core.episode import Episode
from mcpure.core.record import Ints
from mcpure.files.logs.cells import from_cell, to_cell, to_json, writable_label
from mcpure.files.logs.database import Database, complaint, opened, quoted
from mcpure.files.logs.formats import format_of, is_gzip
from mcpure.files.logs.rows import Labels, header, in_use, rows_of

_OPTIONS = {
    "csv": "FORMAT csv, HEADER true",
    "tsv": "FORMAT csv, HEADER true, DELIMITER '\t'",
    "jsonl": "FORMAT json",
    "json": "FORMAT json, ARRAY true",
    "parquet": "FORMAT parquet",
}
_TYPES = {str: "VARCHAR", int: "BIGINT", float: "DOUBLE", bool: "BOOLEAN"}
_SURELY_READ = 300  # Characters. Python parses only so many brackets and digits.
_LONGEST_LABEL = 500_000  # Bytes. DuckDB reads lines of up to 2 MB.


class _Speller(Labels):
    """Turns one column's states or actions into text, and notes their types."""

    def __init__(self, format: str) -> None:
        super().__init__()
        self._format, self._types, self._texts = format, set[str](), list[str]()
        self._spell = to_cell if format in ("csv", "tsv") else to_json

    def _text(self, label: Hashable) -> str:
        text = self._spell(value := writable_label(label))
        if len(text) > _SURELY_READ:
            if len(text.encode()) > _LONGEST_LABEL:
                raise ValueError(
                    f"cannot write {brief(label)} to a log: it takes over {_LONGEST_LABEL:,} bytes"
                )
            if from_cell(to_cell(value)) != label:
                raise ValueError(
                    f"cannot write {brief(label)} to a log: it is too deep or too long"
                )
        self._types.add("JSON" if text[0] == "{" else _TYPES.get(type(value), "JSON"))
        return text

    def texts(self, numbers: Ints) -> NDArray[Any]:
        self._texts += map(self._text, islice(self.numbers, len(self._texts), None))
        return np.array(self._texts, object)[numbers]

    def typed(self, column: str) -> str:
        """SQL for the texts as the file is to hold them."""
        if self._spell is to_cell:
            return column
        simple = self._format == "parquet" and len(self._types) == 1
        kind = min(self._types) if simple else "JSON"
        return f"({column} ->> '$')" if kind == "VARCHAR" else f"{column}::{kind}"


@frozen
class write_episodes:
    """The stage that writes episodes as a log, a row for each step, and returns the path.

    The format is the one that the path ends in: .csv, .tsv, .jsonl, .json or .parquet, all but
    the last perhaps with .gz after. If anything fails, a file already there stays as it was.
    """

    path: Path = field(converter=writable)
    format: str | None = field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        format_of(self.path, self.format)

    def __call__(self, episodes: Iterable[Episode]) -> Path:
        with replacing(self.path) as draft, opened() as database:
            try:
                self._write(episodes, database, draft)
            except duckdb.Error as error:
                raise OSError(f"cannot write {self.path}: {complaint(error)}") from None
        return self.path

    def _write(self, episodes: Iterable[Episode], database: Database, draft: Path) -> None:
        # Which columns there are, and their types, is known only at the end: so a table first.
        format, optional = format_of(self.path, self.format), set[str]()
        state, action = _Speller(format), _Speller(format)
        database.run(
            "CREATE TABLE steps (episode BIGINT, step BIGINT, state VARCHAR, action VARCHAR, "
            "reward DOUBLE, probability DOUBLE, timed_out BOOLEAN)"
        )
        for rows in rows_of(episodes, state, action):
            optional |= in_use(rows)
            texts = {"state": state.texts(rows["state"]), "action": action.texts(rows["action"])}
            database.sql.register("chunk", rows | texts)
            database.run("INSERT INTO steps BY NAME FROM chunk")
        typed = f"{state.typed('state')} AS state, {action.typed('action')} AS action"
        packing = ", COMPRESSION gzip" if is_gzip(self.path) else ""
        database.run(
            f"COPY (SELECT * REPLACE ({typed}) FROM (SELECT {', '.join(header(optional))} "
            f"FROM steps)) TO {quoted(draft)} ({_OPTIONS[format]}{packing}, USE_TMP_FILE false)"
        )
