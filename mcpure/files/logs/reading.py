"""Logged episodes, from a file or a data frame."""

import codecs
import errno
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import duckdb
from attrs import frozen

from mcpure.core.checks import brief
from mcpure.core.episode import Provenance
from mcpure.core.record import Record
from mcpure.files.logs.columns import Columns
from mcpure.files.logs.database import Database, complaint, opened
from mcpure.files.logs.formats import format_of, is_gzip
from mcpure.files.logs.formats.data_frame import Frame
from mcpure.files.logs.formats.delimited import delimited
from mcpure.files.logs.formats.json_lines import json_lines
from mcpure.files.logs.formats.parquet import parquet
from mcpure.files.logs.parsing import parsed
from mcpure.files.logs.raw_table import RawTable
from mcpure.files.logs.step_store import StepStore
from mcpure.files.logs.text_files import plain_copy
from mcpure.tabular.batch import Batch
from mcpure.tabular.source import Source


@frozen(repr=False, slots=False, kw_only=True)
class Log(Record, Source):
    """Episodes that are read and checked when first asked for, and are the same ever after."""

    rows: Path | Frame
    format: str | None
    names: Columns
    cut_short: str | None
    decimal: str | None
    encoding: str

    @property
    def name(self) -> str:
        return self.rows.name if isinstance(self.rows, Path) else "data frame"

    def _raw_table(self, database: Database) -> RawTable:
        if isinstance(self.rows, Frame):
            return self.rows.raw_table(database)
        if self.format == "parquet":
            return parquet(database, self.rows, self.name, self.names)
        path = self.rows
        if is_gzip(path) or self.encoding != "utf-8":  # DuckDB would ignore a .gz's checksum.
            path = plain_copy(path, database.scratch, self.encoding)
        read = json_lines if self.format == "jsonl" else delimited
        return read(database, path, self.name, self.names)

    @cached_property
    def _store(self) -> StepStore:
        try:
            with opened() as database:
                return parsed(database, self._raw_table(database), self.cut_short, self.decimal)
        except UnicodeError:
            raise ValueError(
                f"cannot read {self.name}: it is not {self.encoding} text. Save it as UTF-8, or "
                'name its encoding, as in encoding="cp1252" (Windows) or encoding="utf-16"'
            ) from None
        except (duckdb.Error, OSError, zlib.error, EOFError) as error:
            raise ValueError(f"cannot read {self.name}: {complaint(error)}") from None

    @property
    def provenance(self) -> Provenance:
        return Provenance(self.name, "as recorded", None, self._store.identity)

    def batches(self) -> Iterator[Batch]:
        return self._store.batches()

    def __len__(self) -> int:
        return self._store.episodes

    def __repr__(self) -> str:
        return f"Log({self.name})"


def _choice(name: str, value: Any, allowed: Sequence[object]) -> Any:
    if value not in allowed:
        raise ValueError(f"{name} must be one of {tuple(allowed)}, not {brief(value)}")
    return value


def _file(given: str | os.PathLike[str]) -> Path:
    path = Path(given).expanduser().absolute()
    if not path.exists():
        hint = "; a log is one local file, not a pattern or a URL"
        odd = any(mark in os.fspath(given) for mark in ("*", "://"))
        raise FileNotFoundError(
            errno.ENOENT, "No such file" + (hint if odd else ""), os.fspath(given)
        )
    if not path.is_file():
        raise OSError(f"cannot read {os.fspath(given)}: a log is one ordinary file")
    return path


def read_episodes(
    log: str | os.PathLike[str] | Any,
    *,
    episode: str | Sequence[str] = "episode",
    state: str | Sequence[str] = "state",
    action: str | Sequence[str] = "action",
    reward: str = "reward",
    step: str | None = "step",
    probability: str | None = "probability",
    truncated: str | None = "truncated",
    timed_out: str | None = "timed_out",
    cut_short: Literal["keep", "drop"] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
) -> Log:
    """The episodes in a CSV, TSV, JSON Lines or Parquet file, a data frame or a dict of columns.

    There is a row for each step. `episode` to `timed_out` name the columns, in any case; several
    names make a tuple. The last four columns are optional, and None ignores one. Episodes marked
    `truncated` are refused unless `cut_short` says to "keep" them as they are or to "drop" them.

    >>> list(read_episodes({"episode": [7, 7], "state": "ab", "action": [0, 1], "reward": [0, 1]}))
    [Episode('a' 0 +0, 'b' 1 +1)]
    """
    columns = Columns.of(
        episode=episode, state=state, action=action, reward=reward, step=step,
        probability=probability, truncated=truncated, timed_out=timed_out,
    )  # fmt: skip
    rows: Path | Frame
    if isinstance(log, str | os.PathLike):
        rows = _file(log)
        format = format_of(rows, format)
    elif isinstance(log, Mapping) or hasattr(log, "columns"):
        rows = Frame.of(log, columns)
    else:
        raise TypeError(
            f"mc.read_episodes expects a path, a data frame or a dict of columns, not {brief(log)}"
        )
    return Log(
        rows=rows,
        format=format,
        names=columns,
        cut_short=_choice("cut_short", cut_short, (None, "keep", "drop")),
        decimal=_choice("decimal", decimal, (None, ".", ",")),
        encoding=codecs.lookup(encoding).name,
    )
