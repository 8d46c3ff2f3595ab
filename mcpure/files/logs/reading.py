"""Logged episodes, from a file or a data frame."""

import errno
import gzip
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
from mcpure.files.logs import sheets
from mcpure.files.logs.columns import Columns
from mcpure.files.logs.database import Database, complaint, format_of, opened
from mcpure.files.logs.delimited import delimited
from mcpure.files.logs.framed import Frame
from mcpure.files.logs.sheets import ENCODINGS, Sheet
from mcpure.files.logs.spool import Spool
from mcpure.files.logs.tidying import spooled
from mcpure.tabular.batch import Batch, Source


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

    def _sheet(self, database: Database) -> Sheet:
        if isinstance(self.rows, Frame):
            return self.rows.sheet(database)
        if self.format == "jsonl":
            return sheets.json_lines(database, self.rows, self.names)
        if self.format == "parquet":
            return sheets.parquet(database, self.rows, self.names)
        return delimited(database, self.rows, self.names, self.encoding)

    @cached_property
    def _spool(self) -> Spool:
        try:
            with opened() as database:
                return spooled(database, self._sheet(database), self.cut_short, self.decimal)
        except UnicodeError:
            raise ValueError(
                f"cannot read {self.name}: it is not {self.encoding} text. Save it as UTF-8, or "
                'give encoding="utf-16" or encoding="latin-1" for a CSV or TSV file that is such'
            ) from None
        except (duckdb.Error, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise ValueError(f"cannot read {self.name}: {complaint(error)}") from None

    @property
    def provenance(self) -> Provenance:
        return Provenance(self.name, "as recorded", None, self._spool.identity)

    def batches(self) -> Iterator[Batch]:
        return self._spool.batches()

    def __len__(self) -> int:
        return self._spool.episodes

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
        raise FileNotFoundError(errno.ENOENT, "No such file" + hint * odd, os.fspath(given))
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
    columns = Columns(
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
        encoding=_choice("encoding", encoding, list(ENCODINGS) if format != "jsonl" else ["utf-8"]),
    )
