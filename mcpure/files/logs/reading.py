"""Logged episodes, from files or a data frame."""

import gzip
import os
import warnings
import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import duckdb
from attrs import frozen

from mcpure.core.checks import brief
from mcpure.core.environment import Bounds
from mcpure.core.episode import Provenance
from mcpure.core.record import Record
from mcpure.files.logs.columns import Columns
from mcpure.files.logs.database import Database, complaint, opened
from mcpure.files.logs.formats import is_gzip
from mcpure.files.logs.formats.data_frame import Frame
from mcpure.files.logs.formats.delimited import delimited
from mcpure.files.logs.formats.json_objects import json_objects
from mcpure.files.logs.formats.minari import is_minari_folder, minari_columns, minari_data_set
from mcpure.files.logs.formats.parquet import parquet
from mcpure.files.logs.options import Options
from mcpure.files.logs.parsing import parsed
from mcpure.files.logs.paths import File, files_of
from mcpure.files.logs.raw_table import RawTable
from mcpure.files.logs.step_store import StepStore
from mcpure.files.logs.text_files import LongLineError, plain_copy
from mcpure.tabular.batch import Batch
from mcpure.tabular.source import Source

_MANY_STATES, _NEARLY_ALL = 50, 0.9


@contextmanager
def _blaming(name: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"cannot read {name}: it is not {encoding} text. Save it as UTF-8, or name its "
            'encoding, as in encoding="cp1252" (Windows) or encoding="utf-16"'
        ) from None
    except (duckdb.Error, LongLineError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"cannot read {name}: {complaint(error)}") from None


def _raw_table(database: Database, part: File | Frame, options: Options) -> RawTable:
    if isinstance(part, Frame):
        return part.raw_table(database)
    path, name, format = part
    with _blaming(name, options.encoding):
        if format == "parquet":
            return parquet(database, path, name, options.columns)
        if is_gzip(path) or options.encoding != "utf-8":  # DuckDB would ignore a .gz's checksum.
            path = plain_copy(path, database.scratch, options.encoding)
        read = delimited if format in ("csv", "tsv") else json_objects
        return read(database, path, name, options.columns)


@frozen(repr=False, slots=False)
class Log(Record, Source):
    """Episodes that are read and checked when first asked for, and are the same ever after."""

    name: str
    parts: tuple[File | Frame, ...]
    options: Options

    @cached_property
    def _store(self) -> StepStore:
        with _blaming(self.name, self.options.encoding), opened() as database:
            tables = [_raw_table(database, part, self.options) for part in self.parts]
            store = parsed(database, tables, self.options)
        if not store.episodes:
            dropped = " that was not cut short" if self.options.cut_short == "drop" else ""
            raise ValueError(f"{self.name} is empty: it holds no episode{dropped}")
        states = len(store.index.states)
        if states >= _MANY_STATES and store.most_states_occur_once(_NEARLY_ALL):
            warnings.warn(
                f"nearly all the {states:,} states in {self.name} occur only once, so the value "
                "of each rests on one return. If they are measurements, sort them into a few "
                "buckets with observe=",
                stacklevel=3,
            )
        return store

    @property
    def provenance(self) -> Provenance:
        return Provenance(self.name, "as recorded", None, self._store.identity, self.options.bounds)

    def return_bounds(self, gamma: float) -> Bounds:
        """The user's word is for the returns as they are folded, discounted or not."""
        return self.options.bounds

    def batches(self) -> Iterator[Batch]:
        return self._store.batches()

    def __len__(self) -> int:
        return self._store.episodes

    def __repr__(self) -> str:
        return f"Log({self.name})"


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _log(log: Any, options: Options) -> Log:
    if _is_path(log) and is_minari_folder(Path(log)):
        log = minari_data_set(Path(log))
    if _is_path(log):
        return Log(Path(os.path.abspath(log)).name, files_of([log], options.format), options)
    # Asking a LazyFrame for `columns` would work out its schema, and warn.
    if isinstance(log, Mapping) or hasattr(log, "collect_schema") or hasattr(log, "columns"):
        return Log("data frame", (Frame.of(log, options.columns),), options)
    if hasattr(log, "iterate_episodes"):
        frame = Frame.of(minari_columns(log), options.columns, by_episode=True)
        return Log(log.spec.dataset_id, (frame,), options)
    paths = list(log) if isinstance(log, Sequence | Iterator) else [log]
    if not paths:
        raise ValueError("mc.read_episodes was given no files")
    if not all(map(_is_path, paths)):
        raise TypeError(
            "mc.read_episodes expects a path, a list of paths, a data frame, a dict of columns or "
            f"a Minari data set, not {brief(log)}"
        )
    first, *more = files = files_of(paths, options.format)
    return Log(f"{first.name} and {len(more):,} more" if more else first.name, files, options)


def read_episodes(
    log: Any,
    *,
    episode: str | Sequence[str] | None = "episode",
    state: str | Sequence[str] = "state",
    action: str | Sequence[str] = "action",
    reward: str = "reward",
    step: str | None = "step",
    probability: str | None = "probability",
    done: str | None = "done",
    terminated: str | None = "terminated",
    truncated: str | None = "truncated",
    timed_out: str | None = "timed_out",
    as_text: str | Sequence[str] = (),
    observe: Callable[[Any], Hashable] | None = None,
    bounds: Bounds | None = None,
    cut_short: Literal["keep", "drop"] | None = None,
    across_files: Literal["join", "separate"] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
) -> Log:
    """The episodes in CSV, TSV, JSON or Parquet files, a data frame or a Minari data set.

    `log` may also be a list of paths, a folder or a dict of columns. `episode` to `timed_out` name
    the columns, in any case. Several names make a tuple, and None ignores a column. A log needs
    the state, the action, the reward, and either the episode or a `done` or `terminated` flag.

    `as_text` names columns of states or actions that are to stay as they are spelled. `observe`
    turns each logged state into the one that counts, such as its bucket. `bounds` are the lowest
    and highest return that any state can have. Episodes that lack their end are refused unless
    `cut_short` says to "keep" or to "drop" them. `across_files` says whether to "join" episodes
    that have one name in several files, or to keep them "separate".

    >>> list(read_episodes({"state": "ab", "action": [0, 1], "reward": [0, 1], "done": [0, 1]}))
    [Episode('a' 0 +0, 'b' 1 +1)]
    """
    columns = Columns.of(
        as_text, episode=episode, state=state, action=action, reward=reward, step=step,
        probability=probability, done=done, terminated=terminated, truncated=truncated,
        timed_out=timed_out,
    )  # fmt: skip
    options = Options(
        columns=columns, observe=observe, bounds=bounds, cut_short=cut_short,
        across_files=across_files, decimal=decimal, encoding=encoding, format=format,
    )  # fmt: skip
    return _log(log, options)
