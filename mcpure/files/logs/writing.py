"""Writing episodes as a log."""

from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from mcpure.atomic import replacing, writable
from mcpure.core.checks import brief
from mcpure.core.episode import Episode
from mcpure.engine.index import Numbering
from mcpure.files.logs.cells import from_cell, plain, to_cell, to_json
from mcpure.files.logs.database import Database, complaint, compression, format_of, opened, quoted
from mcpure.files.logs.rows import header, in_use, rows_of

_OPTIONS = {
    "csv": "FORMAT csv, HEADER true",
    "tsv": "FORMAT csv, HEADER true, DELIMITER '\t'",
    "jsonl": "FORMAT json",
    "parquet": "FORMAT parquet",
}
_SURELY_READ = 300  # Characters. Python parses only so many brackets and digits.
_LONGEST_LABEL = 500_000  # Bytes. DuckDB reads lines of up to 2 MB.


def _spelled(labels: Sequence[Hashable], format: str) -> tuple[NDArray[Any], str]:
    """States or actions as text, and the type to give that in the file."""
    values = {label: plain(label) for label in dict.fromkeys(labels)}
    spell = to_cell if format in ("csv", "tsv") else to_json
    texts, kind = {label: spell(value) for label, value in values.items()}, "VARCHAR"
    for label, text in texts.items():
        if len(text.encode()) > _LONGEST_LABEL:
            raise ValueError(
                f"cannot write {brief(label)} to a log: it takes over {_LONGEST_LABEL:,} bytes"
            )
        if len(text) > _SURELY_READ and from_cell(to_cell(values[label])) != label:
            raise ValueError(f"cannot write {brief(label)} to a log: it is too deep or too long")
    if spell is to_json:
        kinds = {type(value) for value in values.values()}
        kind = "JSON"
        if format == "parquet" and not any(text[0] == "{" for text in texts.values()):
            if kinds == {str}:
                texts, kind = values, "VARCHAR"
            elif len(kinds) == 1:
                kind = {int: "BIGINT", float: "DOUBLE", bool: "BOOLEAN"}.get(kinds.pop(), kind)
    return np.array([texts[label] for label in labels], object), kind


@frozen
class write_episodes:
    """The stage that writes episodes as a log, a row for each step, and returns the path.

    The format is the one that the path ends in: .csv, .tsv, .jsonl or .parquet, the first three
    perhaps with .gz after. If anything fails, a file already there stays as it was.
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
        # Which columns there are, and their types, is known only at the end: so numbers first.
        format, pairs, optional = format_of(self.path, self.format), Numbering(), set[str]()
        for number, rows in enumerate(rows_of(episodes, pairs)):
            if not number:
                _spelled(list(pairs), format)  # A long run with unfit states fails at its start.
            optional |= in_use(rows)
            database.sql.register("chunk", rows)
            database.run(f"{'INSERT INTO steps' if number else 'CREATE TABLE steps AS'} FROM chunk")
        listed: list[Any] = list(pairs)
        states, state_kind = _spelled([state for state, _ in listed], format)
        actions, action_kind = _spelled([action for _, action in listed], format)
        database.sql.register("texts", {"pair": np.arange(len(listed)), "s": states, "a": actions})
        database.run(
            f"CREATE TABLE pairs AS SELECT pair, s::VARCHAR::{state_kind} AS state, "
            f"a::VARCHAR::{action_kind} AS action FROM texts"
        )
        packing = f", COMPRESSION {compression(self.path)}" * (format != "parquet")
        database.run(
            f"COPY (SELECT {', '.join(header(optional))} FROM steps JOIN pairs USING (pair) "
            f"ORDER BY steps.rowid) TO {quoted(draft)} "
            f"({_OPTIONS[format]}{packing}, USE_TMP_FILE false)"
        )
