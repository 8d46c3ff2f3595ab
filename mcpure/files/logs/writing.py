"""Writing episodes as a log."""

from collections.abc import Hashable, Iterable
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np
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
_FORETASTE = 1000  # Labels.
_SURELY_READ = 300  # Characters. Python parses only so many brackets and digits.
_LONGEST_LABEL = 500_000  # Bytes. DuckDB reads lines of up to 2 MB.


def _spelled(labels: Iterable[Hashable], format: str) -> tuple[list[str], str]:
    """States or actions as text, and the type to give that in the file."""
    values, delimited = list(map(plain, labels)), format in ("csv", "tsv")
    texts = list(map(to_cell if delimited else to_json, values))
    for value, text in zip(values, texts, strict=True):
        if len(text) > _SURELY_READ:
            if len(text.encode()) > _LONGEST_LABEL:
                raise ValueError(
                    f"cannot write {brief(value)} to a log: it takes over {_LONGEST_LABEL:,} bytes"
                )
            if from_cell(to_cell(value)) != value:
                raise ValueError(
                    f"cannot write {brief(value)} to a log: it is too deep or too long"
                )
    kinds = set(map(type, values))
    if format == "parquet" and len(kinds) == 1 and not any(text[0] == "{" for text in texts):
        kind = _TYPES.get(kinds.pop(), "JSON")
        return values if kind == "VARCHAR" else texts, kind
    return texts, "VARCHAR" if delimited else "JSON"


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
        format, optional = format_of(self.path, self.format), set[str]()
        labels = {"state": Labels(), "action": Labels()}
        for number, rows in enumerate(rows_of(episodes, *labels.values())):
            if not number:  # A long run with unfit states fails at its start.
                for used in labels.values():
                    _spelled(islice(used.numbers, _FORETASTE), format)
            optional |= in_use(rows)
            database.append("steps", rows)
        spelled = []
        for name, used in labels.items():
            texts, kind = _spelled(used.numbers, format)
            database.append(name, {name: np.arange(len(texts)), "text": np.array(texts, object)})
            spelled.append(f"{name}.text::VARCHAR::{kind} AS {name}")
        packing = f", COMPRESSION {compression(self.path)}" * (format != "parquet")
        database.run(
            f"COPY (SELECT {', '.join(header(optional))} FROM ("
            f"SELECT steps.rowid AS n, steps.* REPLACE ({', '.join(spelled)}) FROM steps "
            f"JOIN state USING (state) JOIN action USING (action)) ORDER BY n) TO {quoted(draft)} "
            f"({_OPTIONS[format]}{packing}, USE_TMP_FILE false)"
        )
