"""DuckDB, set up to touch nothing but the file in hand and a scratch folder."""

import glob
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb

_MOST_THREADS = 8
_MEGABYTES_A_THREAD = 256  # Beyond these, a table spills to the scratch folder.


class Database(NamedTuple):
    sql: duckdb.DuckDBPyConnection
    scratch: Path
    thread: ThreadPoolExecutor

    def run(self, query: str) -> list[Any]:
        """The query's rows. It runs on another thread, as DuckDB can miss Ctrl-C for seconds."""
        rows = self.thread.submit(lambda: self.sql.execute(query).fetchall())
        try:
            while not wait([rows], 0.2).done:  # Windows cannot interrupt a plain wait.
                pass
        finally:
            while not rows.done():
                self.sql.interrupt()
                wait([rows], 0.02)
        return rows.result()


@contextmanager
def opened() -> Iterator[Database]:
    """A database of its own, gone without trace afterwards."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    with TemporaryDirectory(prefix="mcpure-") as scratch:
        connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "enable_external_file_cache": False,
                "temp_directory": scratch,
                "threads": threads,
                "arrow_large_buffer_size": True,  # So that a text's edges have 64 bits.
                "memory_limit": f"{_MEGABYTES_A_THREAD * (threads + 1)}MB",
            }
        )
        with closing(connection), ThreadPoolExecutor(1) as thread:
            connection.execute("SET enable_progress_bar = false")
            connection.execute("SET streaming_buffer_size = '64MB'")  # Else threads wait in turn.
            with suppress(duckdb.CatalogException):  # Older releases never read ahead.
                connection.execute("SET async_threads = 0")  # It gains nothing on a local file.
            try:
                yield Database(connection, Path(scratch), thread)
            except RuntimeError as error:
                if error.args == ("Query interrupted",):  # What DuckDB makes of Ctrl-C.
                    raise KeyboardInterrupt from None
                raise


def quoted(text: object) -> str:
    """As a string in SQL. Unlike a bound parameter, it does not make DuckDB import pandas."""
    return "'" + str(text).replace("'", "''") + "'"


def only(path: Path) -> str:
    """The SQL for just this file, which DuckDB would else take for a pattern or a URL."""
    name = str(path.absolute())
    if os.sep == "/" and "\\" in name and glob.escape(name) != name:
        raise ValueError(f"cannot read {name}: a path may hold a backslash or [*?, but not both")
    return quoted(glob.escape(name))


def complaint(error: Exception) -> str:
    """What DuckDB found wrong, without its advice on options that our users cannot set."""
    said = re.sub(r' in file ".*?"', "", str(error))  # It may be our own copy.
    for advice in ("\nPossible", "\nTry ", "\n\n"):
        said = said.split(advice)[0]
    return "; ".join(line[:300] for line in said.strip().splitlines())
