"""A text file as plain UTF-8, which is all that DuckDB is given."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, Any

import numpy as np

from mcpure.files.logs.formats import is_gzip
from mcpure.files.logs.hashing import Bytes
from mcpure.jit.compiling import kernel

_LONGEST_LINE = 1 << 24  # Characters. DuckDB reads no longer one.
_WINDOW = 1 << 22  # Bytes.


class LongLineError(Exception):
    """A line is too long for a log."""


def _line(file: IO[str]) -> str:
    if len(line := file.readline(_LONGEST_LINE)) == _LONGEST_LINE:
        raise LongLineError(f"it has a line of over {_LONGEST_LINE:,} characters")
    return line


def lines_of(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig") as file:
        while line := _line(file):
            yield line


def plain_copy(path: Path, scratch: Path, encoding: str = "utf-8", skip: int = 0) -> Path:
    """Unpacked, with one kind of line end, and without its first `skip` lines."""
    opener: Any = gzip.open if is_gzip(path) else open
    copy = Path(mkdtemp(dir=scratch), "log")
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    with opener(path, "rt", encoding=encoding) as file, copy.open("w", encoding="utf-8") as out:
        for _ in range(skip):
            _line(file)
        while block := file.read(1 << 18):
            out.writelines([block, _line(file)])
    return copy


@kernel
def has_false_number(data: Bytes) -> bool:
    """Whether "+-" occurs, or "_" between digits. Without branches, it takes many bytes at once."""
    found = np.uint8(0)
    for i in range(len(data) - 2):
        before, middle, after = data[i], data[i + 1], data[i + 2]
        between_digits = (before >= 48) & (before <= 57) & (after >= 48) & (after <= 57)
        found = np.uint8(
            found | (between_digits & (middle == 95)) | ((before == 43) & (middle == 45))
        )
    return bool(found)


def may_hold_false_numbers(path: Path) -> bool:
    """One look at the bytes costs a tenth of what checking each number would."""
    size = path.stat().st_size
    return any(
        has_false_number(
            np.asarray(np.memmap(path, np.uint8, "r", at, min(_WINDOW + 2, size - at)))
        )
        for at in range(0, size, _WINDOW)
    )
