"""Writing episodes as a log."""

from collections.abc import Hashable, Iterable
from pathlib import Path

import duckdb
from attrs import field, frozen

from mcpure.atomic import replacing, writable
from mcpure.core.checks import brief
from mcpure.core.episode import Episode
from mcpure.files.logs.cells import from_cell, plain, to_cell, to_json
from mcpure.files.logs.database import Database, complaint, compression, format_of, opened, quoted
from mcpure.files.logs.rows import Labels, header, in_use, rows_of

_OPTIONS = {
    "csv": "FORMAT csv, HEADER true",
    "tsv": "FORMAT csv, HEADER true, DELIMITER '\t'",
    "jsonl": "FORMAT json",
    "parquet": "FORMAT parquet",
}
_TYPES = {str: "VARCHAR", int: "BIGINT", float: "DOUBLE", bool: "BOOLEAN"}
_SURELY_READ = 300  # Characters. Python parses only so many brackets and digits.
_LONGEST_LABEL = 500_000  # Bytes. DuckDB reads lines of up to 2 MB.


class _Speller:
    """Turns one column's states or actions into text, and notes their types."""

    def __init__(self, format: str) -> None:
        self._format, self._types = format, set[str]()
        self._spell = to_cell if format in ("csv", "tsv") else to_json

    def __call__(self, label: Hashable) -> str:
        text = self._spell(value := plain(label))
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
        # Which columns there are, and their types, is known only at the end: so a table first.
        format, optional = format_of(self.path, self.format), set[str]()
        state, action = _Speller(format), _Speller(format)
        database.run(
            "CREATE TABLE steps (episode BIGINT, step BIGINT, state VARCHAR, action VARCHAR, "
            "reward DOUBLE, probability DOUBLE, timed_out BOOLEAN)"
        )
        for rows in rows_of(episodes, Labels(state, object), Labels(action, object)):
            optional |= in_use(rows)
            database.sql.register("chunk", rows)
            database.run("INSERT INTO steps BY NAME FROM chunk")
        typed = f"{state.typed('state')} AS state, {action.typed('action')} AS action"
        packing = f", COMPRESSION {compression(self.path)}" * (format != "parquet")
        database.run(
            f"COPY (SELECT * REPLACE ({typed}) FROM (SELECT {', '.join(header(optional))} "
            f"FROM steps)) TO {quoted(draft)} ({_OPTIONS[format]}{packing}, USE_TMP_FILE false)"
        )
