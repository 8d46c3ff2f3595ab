"""A text file as plain UTF-8, which is all that DuckDB is given."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, Any

from mcpure.files.logs.formats import is_gzip

_LONGEST_LINE = 1 << 24  # Characters. DuckDB reads no longer one.


def _line(file: IO[str]) -> str:
    if len(line := file.readline(_LONGEST_LINE)) == _LONGEST_LINE:
        raise OSError(f"it has a line of over {_LONGEST_LINE:,} characters")
    return line


def lines_of(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig") as file:
        while line := _line(file):
            yield line


def plain_copy(path: Path, scratch: Path, encoding: str = "utf-8", skip: int = 0) -> Path:
    """Unpacked, with one kind of line end, and without its first `skip` lines."""
    opener: Any = gzip.open if is_gzip(path) else open
    copy = Path(mkdtemp(dir=scratch), "log")
    with opener(path, "rt", encoding=encoding) as file, copy.open("w", encoding="utf-8") as out:
        for _ in range(skip):
            _line(file)
        while block := file.read(1 << 18):
            out.writelines([block, _line(file)])
    return copy
